"""A random walk with restart on a subgraph: each venue's share of its visits."""

import numpy as np

from placewalk.arrays import CSR, Floats
from placewalk.graph.local import spread
from placewalk.graph.subgraph import Subgraph, venues_by_person
from placewalk.kernels.compiling import kernel, signed
from placewalk.kernels.randomness import below, uniform

_MOST_ROUNDS = 1000


@kernel
def limit_shares(graph: Subgraph, first: Floats, restart: float, tolerance: float) -> Floats:
    """Solves x = restart × start + (1 - restart) P x, where the walk starts from person p with chance `first[p]`.

    With E the people-by-venues edges and Dp, Dv the degrees, x = E'w where
    (Dp - (1 - restart) E Dv⁻¹ E') w = restart × first. That matrix is symmetric, so conjugate gradients apply.
    """
    size, row_count, degrees = len(first), len(graph.slots), graph.degrees
    weights, shares = np.empty(row_count), np.empty(row_count)
    for row in range(row_count):
        weights[row] = (1 - restart) / (graph.offsets[row + 1] - graph.offsets[row])
    solution, direction, residual, image = np.zeros(size), np.zeros(size), np.empty(size), np.empty(size)
    scale = np.empty(size)
    for person in range(size):
        residual[person], scale[person] = restart * first[person], 1 / max(degrees[person], 1)
    # Unvisited venues are scored from the other people's share, however small the user leaves it.
    enough = tolerance * restart * max(1 - first[0], 1e-3)
    previous = 1.0
    for _ in range(_MOST_ROUNDS):
        energy = error = 0.0
        for person in range(size):
            energy += residual[person] ** 2 * scale[person]
            error += abs(residual[person])
        if error <= enough:
            break
        for person in range(size):
            direction[person] = residual[person] * scale[person] + energy / previous * direction[person]
        spread(graph.offsets, graph.people, weights, direction, shares, image)
        curvature = 0.0
        for person in range(size):
            image[person] = degrees[person] * direction[person] - image[person]
            curvature += direction[person] * image[person]
        for person in range(size):
            solution[person] += energy / curvature * direction[person]
            residual[person] -= energy / curvature * image[person]
        previous = energy
    spread(graph.offsets, graph.people, weights, solution, shares, image)
    return shares


@kernel
def simulated_shares(graph: Subgraph, first: Floats, restart: float, steps: int, rng: np.ndarray) -> Floats:
    """Returns each row's share of the visits of one simulated walk of so many `steps`."""
    shares = np.zeros(len(graph.slots))
    venues = venues_by_person(graph)
    row = -1
    for _ in range(steps):
        person = first_person(first, rng) if row < 0 or uniform(rng) < restart else any_visitor(graph, row, rng)
        row = any_venue(venues, person, rng)
        shares[row] += 1 / steps
    return shares


@kernel
def first_person(first: Floats, rng: np.ndarray) -> int:
    """Draws a person from `start_shares`, in which all but the user are equally likely."""
    return 0 if len(first) == 1 or uniform(rng) < first[0] else 1 + below(rng, len(first) - 1)


@kernel(inline="always")
def any_visitor(graph: Subgraph, row: int, rng: np.ndarray) -> int:
    """Draws one of the people linked to a row, uniformly."""
    return signed(graph.people[graph.offsets[row] + below(rng, graph.offsets[row + 1] - graph.offsets[row])])


@kernel(inline="always")
def any_venue(venues: CSR, person: int, rng: np.ndarray) -> int:
    """Draws one of a person's rows, uniformly."""
    return venues.targets[venues.offsets[person] + below(rng, venues.offsets[person + 1] - venues.offsets[person])]
