"""The parameters that the graph embeddings share, each beside the code that reads it."""

from typing import Any, Literal

from placewalk.arrays import Arrays, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.graph.positions import PositionIndex, usual_positions
from placewalk.graph.roles import Edges, TypedGraph, role_edges
from placewalk.learning.embedding.edge_sampling import WeightedEdges, embed_edges
from placewalk.learning.embedding.negative_sampling import SGDConfig
from placewalk.learning.embedding.skipgram import Embedding, skipgram
from placewalk.methods.base import Method, parameter
from placewalk.methods.mixins.factors import Factors
from placewalk.methods.mixins.subgraph import OnSubgraph
from placewalk.parallel.context import Context


# Parameters whose default differs from method to method
def dimensions_of(default: int) -> Any:
    """Declares the parameter `dimensions`."""
    return parameter(default, "Length of a vector", ge=1, le=1024, search=(32, 256), log=True)


def window_of(default: int) -> Any:
    """Declares the parameter `window`."""
    return parameter(default, "How many nodes to each side of a node are its context", ge=1, le=100, search=(1, 10))


def sharing_of(default: int) -> Any:
    """Declares the parameter `sharing`."""
    return parameter(default, "Contexts that share a set of negatives: more is quicker, 1 is word2vec", ge=1, le=200)


def passes_of(default: int) -> Any:
    """Declares the parameter `passes`."""
    return parameter(default, "Times that training goes through the walks", ge=1, le=1000, search=(1, 8))


def venue_table_of(default: str) -> Any:
    """Declares the parameter `venue_table`."""
    return parameter(default, "Which of a venue's two vectors meets the user's", search=["input", "output"])


class NegativeSampling(Method):
    """Declares the parameters of training by negative sampling."""

    dimensions: int = dimensions_of(100)
    negatives: int = parameter(5, "Nodes drawn as noise for each true pair", ge=1, le=100, search=(2, 15))
    rate: float = parameter(
        0.025, "Learning rate at the start; it falls linearly", gt=0, le=10, search=(0.005, 0.1), log=True
    )
    noise_power: float = parameter(0.75, "Noise is drawn by frequency to this power", ge=0, le=2, search=(0.0, 1.0))

    @property
    def sgd(self) -> SGDConfig:
        """Returns the parameters as the kernels take them."""
        return SGDConfig(self.dimensions, self.negatives, self.rate, self.noise_power)


class EdgeSampling(NegativeSampling, Factors):
    """Trains vectors by sampling the edges of several graphs."""

    samples: int = parameter(
        100_000_000, "Edges drawn in training", ge=1, le=10**12, search=(1_000_000, 200_000_000), log=True
    )

    def embed(self, graphs: list[WeightedEdges], node_count: int, context: Context) -> Scores:
        """Trains and returns a vector for each node."""
        return embed_edges(graphs, node_count, self.sgd, context, samples=self.samples)


class OnWalks(NegativeSampling):
    """Declares the parameters of training on random walks."""

    walks: int = parameter(10, "Walks from each start", ge=1, le=1000, search=(2, 30), log=True)
    walk_length: int = parameter(40, "Nodes in a walk", ge=2, le=1000)
    passes: int = passes_of(1)

    @property
    def walk_shape(self) -> tuple[int, int]:
        """Returns the number of walks from each start, and their length."""
        return self.walks, self.walk_length


class SkipGram(OnWalks):
    """Trains vectors by skip-gram on walks."""

    window: int = window_of(10)
    sharing: int = sharing_of(2)
    hierarchical: bool = parameter(False, "Train a hierarchical softmax as well as the negatives")

    def embed(self, walks: Indices, node_count: int, context: Context) -> Embedding:
        """Trains and returns the two vectors of each node."""
        settings = self.model_dump(include={"window", "sharing", "passes", "hierarchical"})
        return skipgram(walks, node_count, self.sgd, context, **settings)


class SkipGramFactors(SkipGram, Factors):
    """Scores by skip-gram's vectors, for walks whose nodes are the users and then the venues."""

    venue_table: Literal["input", "output"] = venue_table_of("input")

    def factors(self, embedding: Embedding, user_count: int) -> Arrays:
        """Splits the embedding into the arrays that `Factors` scores by."""
        venues = embedding.inputs if self.venue_table == "input" else embedding.outputs
        return {"users": embedding.inputs[:user_count], "venues": venues[user_count:]}


class AtPositions(OnSubgraph):
    """Builds each user's subgraphs at the positions where they usually are."""

    cluster_radius_m: float = parameter(2000.0, "DBSCAN's radius, in finding where a user usually is", ge=1)
    cluster_points: int = parameter(3, "DBSCAN's least number of check-ins within that radius", ge=1, le=10**6)
    vicinity_m: float = parameter(2000.0, "Radius of the subgraph at such a place", ge=1, search=(300, 5000), log=True)

    def position_index(self, dataset: Dataset) -> PositionIndex:
        """Finds the positions, and returns them with all that building their subgraphs needs."""
        positions = usual_positions(dataset, self.cluster_radius_m, self.cluster_points)
        config = self.config(dataset, self.trust_scores(dataset).trust)
        return PositionIndex(
            positions, self.vicinity_m, config, dataset.venues.spatial, dataset.visits.links, dataset.friends
        )


class OnRoleGraph(AtPositions):
    """Learns from the role graph, which joins all users' subgraphs."""

    def role_edges(self, dataset: Dataset, context: Context) -> list[Edges]:
        """Returns the edges of each relation."""
        return role_edges(dataset, self.position_index(dataset), context)

    def role_graph(self, dataset: Dataset, context: Context) -> TypedGraph:
        """Returns the role graph, ready for walks."""
        return TypedGraph.of(self.role_edges(dataset, context), dataset.user_count + dataset.venue_count)
