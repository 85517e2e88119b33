"""The parameters of the user subgraph, for the methods that walk on it."""

from typing import Literal

from placewalk.arrays import Floats, Indices
from placewalk.data.dataset import Dataset
from placewalk.data.sorting import inverse
from placewalk.graph.hits import ROUNDS, TOLERANCE
from placewalk.graph.local import user_scratch
from placewalk.graph.subgraph import SubgraphConfig
from placewalk.graph.trust import TrustScores, trust_scores
from placewalk.methods.base import Method, State, parameter


class OnSubgraph(Method):
    """Declares who and what is in the user subgraph."""

    experts: bool = parameter(True, "Link the user to the local experts")
    trusted: bool = parameter(True, "Link the user to the local trusted users")
    expert_share: float = parameter(
        0.05, "Share of local users who are experts", ge=0, le=1, search=(0.005, 0.3), log=True
    )
    trusted_share: float = parameter(
        0.05, "Share of local users who are trusted", ge=0, le=1, search=(0.005, 0.3), log=True
    )
    popular_share: float = parameter(
        0.05, "Share of the vicinity that is popular", ge=0, le=1, search=(0.01, 0.5), log=True
    )
    hits_rounds: int = parameter(ROUNDS, "Most rounds of HITS", ge=1, le=10_000)
    hits_tolerance: float = parameter(TOLERANCE, "HITS stops once no expertise changes by this much", ge=0)

    def trust_scores(self, dataset: Dataset) -> TrustScores:
        """Computes trust, expertise and popularity over the whole dataset."""
        return trust_scores(dataset, self.hits_rounds, self.hits_tolerance)

    def config(self, dataset: Dataset, trust: Floats) -> SubgraphConfig:
        """Returns the parameters and data as the kernels of the subgraph take them."""
        shares = (self.expert_share * self.experts, self.trusted_share * self.trusted, self.popular_share)
        id_rank = inverse(dataset.venues.ids.order)
        return SubgraphConfig(dataset.visitors, id_rank, trust, *shares, self.hits_rounds, self.hits_tolerance)

    def fitted_config(self, state: State) -> SubgraphConfig:
        """Returns `config` for `state.derived`, with the array `user_trust` if the method fitted one."""
        trust = state["user_trust"] if "user_trust" in state.arrays else self.trust_scores(state.dataset).trust
        return self.config(state.dataset, trust)


class WalksOnSubgraph(OnSubgraph):
    """Declares where a walk on the user subgraph starts."""

    social: float = parameter(
        0.1, "Chance that a walk starts from a linked person", ge=0, le=1, search=(0.01, 0.9), log=True
    )
    start: Literal["social", "edges"] = parameter(
        "social", "'edges' makes all of the user's edges equally likely instead"
    )


def subgraph_scratch(state: State) -> Indices:
    """Returns the work space for building subgraphs, for `state.scratch`."""
    return user_scratch(state.dataset.user_count)
