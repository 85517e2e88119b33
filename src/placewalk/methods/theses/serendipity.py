"""The method `serendipity`."""

from typing import Any, Literal

import numpy as np

from placewalk.arrays import CSR, Arrays, Floats, Indices, Mask, Offsets, Scores, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernels.compiling import kernel
from placewalk.kernels.search import find_sorted
from placewalk.learning.sparse import Row, product
from placewalk.methods.base import Method, Scored, State, parameter
from placewalk.methods.mixins.collaborative import user_zeros
from placewalk.methods.reasons import Reason, Reasons
from placewalk.parallel.context import Context
from placewalk.query.block import Block


class Serendipity(Method):
    """Lists little-known venues whose regulars share the user's places (Nadeem, 2021).

    A venue's score is the sum, over those people, of the venues that they have in common with the user.
    """

    shared_venues: int = parameter(5, "Venues in common that make two people similar", ge=1, le=10**6, search=(1, 12))
    mean_of: Literal["user", "everyone"] = parameter(
        "user", "A regular venue has more check-ins than the mean visit of...", search=["user", "everyone"]
    )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Finds each user's serendipitous venues: little known, and visited more than their mean."""
        visits = dataset.visits
        users = row_numbers(visits.offsets)
        means = np.bincount(users, visits.counts) / np.diff(visits.offsets)
        is_regular = visits.counts > (means[users] if self.mean_of == "user" else visits.counts.mean())
        is_serendipitous = is_regular & dataset.venues.little_known()[visits.venues]
        finds = CSR.between(users[is_serendipitous], visits.venues[is_serendipitous], dataset.user_count)
        return {"offsets": finds.offsets, "finds": finds.targets}

    def admits(self, state: State) -> Mask:
        """Admits only little-known venues."""
        return state.dataset.venues.little_known()

    def score(self, state: State, block: Block) -> Scored:
        """Scores each pair, and keeps the number of regulars behind it for `explain`."""
        finds = CSR(state["offsets"], state["finds"])
        return Scored(*_score(block, state.dataset.visitors, finds, self.shared_venues, state.scratch(user_zeros)))

    def explain(self, state: State, block: Block, pairs: Offsets, evidence: Any) -> Reasons:
        """Gives the number of regulars, unless they are too few to mention."""
        regulars = evidence[pairs]
        return Reasons(np.where(regulars >= SMALLEST_GROUP, Reason.FIND, Reason.LONE_FIND).astype(np.int32), regulars)


@kernel
def _score(block: Block, visitors: CSR, finds: CSR, fewest_shared: int, scratch: Floats) -> tuple[Scores, Indices]:
    """Returns the scores, and for each pair the number of people behind it."""
    scores, regulars = np.full(len(block.venues), np.nan, np.float32), np.zeros(len(block.venues), np.int32)
    for q in range(len(block.user)):
        own = block.visits.venues[block.visits.offsets[q] : block.visits.offsets[q + 1]]
        if len(own) < fewest_shared:
            continue
        people, shared = product(Row(own, np.ones(len(own))), visitors, None, scratch)
        for i, person in enumerate(people):
            if shared[i] < fewest_shared or person == block.user[q]:
                continue
            for venue in finds.targets[finds.offsets[person] : finds.offsets[person + 1]]:
                pair = find_sorted(block.venues, block.offsets[q], block.offsets[q + 1], venue)
                if pair >= 0:
                    scores[pair] = scores[pair] + shared[i] if regulars[pair] else shared[i]
                    regulars[pair] += 1
    return scores, regulars
