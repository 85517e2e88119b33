"""The user subgraph (Cantürk, 2021): the user, their friends, local experts and trusted users, and their venues."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets
from placewalk.graph.hits import hits, top_share
from placewalk.graph.local import LocalGraph, local_graph
from placewalk.kernels.compiling import kernel, unsigned

# The bits of a person's roles
EXPERT, TRUSTED, FRIEND, QUERY_USER = 1, 2, 4, 8


class SubgraphConfig(NamedTuple):
    """Holds everyone's visits and trust, and the rules by which experts and trusted users are chosen."""

    visitors: CSR
    venue_id_rank: Indices
    trust: Floats
    expert_share: float
    trusted_share: float
    popular_share: float
    hits_rounds: int
    hits_tolerance: float


class Locals(NamedTuple):
    """Holds the part of a subgraph that depends on the vicinity and not on the user."""

    graph: LocalGraph
    roles: np.ndarray  # uint8, by person of the graph: EXPERT and TRUSTED
    popular: Mask  # by row of the graph
    expertise: Floats
    popularity: Floats


class Subgraph(NamedTuple):
    """Holds one user's subgraph.

    Row r is the venue `vicinity[slots[r]]`, linked to `people[offsets[r] : offsets[r + 1]]`. Person 0 is the user, who
    alone may have no venue.
    """

    slots: Indices
    offsets: Offsets
    people: np.ndarray  # uint32
    users: Indices  # by person, like the next two
    roles: np.ndarray
    degrees: Indices


@kernel
def find_locals(config: SubgraphConfig, vicinity: Indices, scratch: Indices) -> Locals:
    """Runs HITS on the vicinity, and picks its experts, trusted users and popular venues."""
    graph = local_graph(config.visitors, vicinity, scratch)
    guided = config.expert_share > 0 or config.trusted_share > 0
    expertise, popularity = hits(graph, config.hits_rounds if guided else 1, config.hits_tolerance)
    return choose_locals(config, vicinity, graph, expertise, popularity)


@kernel
def choose_locals(
    config: SubgraphConfig, vicinity: Indices, graph: LocalGraph, expertise: Floats, popularity: Floats
) -> Locals:
    """Picks the experts, trusted users and popular venues, given the scores of HITS."""
    users, no_ranks = graph.users, config.venue_id_rank[:0]
    trust, venues = np.empty(len(users)), np.empty(len(vicinity), np.int32)
    for person, user in enumerate(users):
        trust[person] = config.trust[user]
    for row, slot in enumerate(graph.slots):
        venues[row] = vicinity[slot]
    experts = top_share(expertise, users, no_ranks, config.expert_share)
    trusted = top_share(trust, users, no_ranks, config.trusted_share)
    roles = np.empty(len(users), np.uint8)
    for person in range(len(users)):
        roles[person] = EXPERT * experts[person] | TRUSTED * trusted[person]
    popular = top_share(popularity, venues, config.venue_id_rank, config.popular_share)
    return Locals(graph, roles, popular, expertise, popularity)


@kernel
def subgraph(around: Locals, user: int, own_slots: Offsets, friends: Indices, scratch: Indices) -> Subgraph:
    """Builds the subgraph of one user.

    The user's venues are given as `own_slots` (negative ones are skipped), since the fit may not know them all.
    """
    graph = around.graph
    for friend in friends:
        scratch[friend] = FRIEND
    roles = np.empty(len(graph.users), np.uint8)
    any_role = 0
    for person in range(len(roles)):
        local = np.uint32(graph.users[person])
        roles[person] = (around.roles[person] | max(scratch[local], 0)) * (local != user)
        any_role |= roles[person]
    for friend in friends:
        scratch[friend] = -1
    is_own = np.zeros(len(graph.slots), np.bool_)
    for slot in own_slots:
        if slot >= 0:
            is_own[slot] = True

    # The user stands in as one past the last local until people are renumbered.
    own_number, bounds, visitor = len(roles), graph.offsets, graph.people
    slots, offsets = np.empty(len(graph.slots) + 1, np.int32), np.zeros(len(graph.slots) + 2, np.int64)
    people = np.empty(len(visitor) + len(own_slots) + 1, np.uint32)
    edge_count, row_count = unsigned(0), 0
    for row, slot in enumerate(graph.slots):
        linking = (FRIEND | (EXPERT | TRUSTED) * around.popular[row]) & any_role
        people[edge_count] = own_number
        edge_count += unsigned(is_own[slot])
        for edge in range(unsigned(bounds[row]), unsigned(bounds[row + (linking != 0)])):
            people[edge_count] = visitor[edge]
            edge_count += unsigned(roles[visitor[edge]] & linking != 0)
        slots[row_count], offsets[row_count + 1] = slot, edge_count
        row_count += offsets[row_count + 1] > offsets[row_count]

    number = np.zeros(own_number + 1, np.int32)
    for edge in range(edge_count):
        number[people[edge]] += 1
    users = np.empty(own_number + 1, np.int32)
    kept_roles = np.empty(own_number + 1, np.uint8)
    degrees = np.empty(own_number + 1, np.int32)
    users[0], kept_roles[0], degrees[0] = user, QUERY_USER, number[own_number]
    number[own_number] = 0
    count = 1
    for person in range(own_number):
        users[count], kept_roles[count], degrees[count] = graph.users[person], roles[person], number[person]
        number[person] = count
        count += degrees[count] > 0
    for edge in range(edge_count):
        people[edge] = number[people[edge]]
    return Subgraph(
        slots[:row_count],
        offsets[: row_count + 1],
        people[:edge_count],
        users[:count],
        kept_roles[:count],
        degrees[:count],
    )


@kernel
def start_shares(graph: Subgraph, social: float, by_edges: bool) -> Floats:
    """Returns, for each person, the chance that a walk's first venue is drawn from their venues.

    The linked people share `social`; or, `by_edges`, each of the user's edges is as likely as any other.
    """
    others, own = len(graph.users) - 1, graph.degrees[0]
    if by_edges or not own or not others:
        social = others / max(others + own, 1)
    shares = np.full(others + 1, social / max(others, 1))
    shares[0] = 1 - social if own else 0
    return shares


@kernel
def venues_by_person(graph: Subgraph) -> CSR:
    """Returns each person's rows."""
    offsets = np.zeros(len(graph.users) + 2, np.int64)
    for person, degree in enumerate(graph.degrees):
        offsets[person + 2] = offsets[person + 1] + degree
    rows = np.empty(len(graph.people), np.int32)
    for row in range(len(graph.slots)):
        for person in graph.people[graph.offsets[row] : graph.offsets[row + 1]]:
            rows[offsets[person + 1]] = row
            offsets[person + 1] += 1
    return CSR(offsets[:-1], rows)
