"""MAGNN's network (Fu et al., 2020). Importing this imports JAX.

Axes: s, the side (users or venues); b, a node of the batch; p, a metapath; i, an instance of it; n, a place in
the instance, from the encoded node outwards; h, a head; d, a dimension; r, a relation.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.learning.neural.repeatable_jax import jax, jnp, optax

_TABLE_ROWS_STEP = 1024  # datasets of about the same size then share one compiled program


class MAGNNWeights(NamedTuple):
    """Holds all that the network learns."""

    nodes: Any  # (node, d): the real parts, then the imaginary ones
    angles: Any  # (r, d / 2): each relation's rotation
    attention: Any  # (s, p, h, d)
    vote_layer: Any  # (s, h × d, votes)
    vote_bias: Any
    vote: Any
    output_layer: Any  # (s, h × d, d)
    output_bias: Any

    @classmethod
    def random(
        cls, node_count: int, turns: np.ndarray, size: int, heads: int, votes: int, rng: np.random.Generator
    ) -> Self:
        """Returns random starting weights."""
        sides, metapaths, _, relations = turns.shape

        def normal(deviation: float, *shape: int) -> np.ndarray:
            return rng.standard_normal(shape, np.float32) * deviation

        return cls(
            normal(size**-0.5, -(-node_count // _TABLE_ROWS_STEP) * _TABLE_ROWS_STEP, size),
            normal(np.pi, relations, size // 2),
            normal(size**-0.5, sides, metapaths, heads, size),
            normal((heads * size) ** -0.5, sides, heads * size, votes),
            normal(0, sides, votes),
            normal(votes**-0.5, sides, votes),
            normal((heads * size) ** -0.5, sides, heads * size, size),
            normal(0, sides, size),
        )


class Instances(NamedTuple):
    """Holds sampled walks along each metapath from each node of a batch."""

    nodes: Any  # (s, b, p, i, n); -1 past the end of a short metapath
    usable: Any  # (s, b, p, i)
    turns: Any  # (s, p, n, r): how often each relation's rotation applies on the way to place n; negative in reverse


class Dropout(NamedTuple):
    """Holds the masks of dropout, whose factors are 0 or 1 / (1 - rate)."""

    nodes: Any = 1.0
    attention: Any = 1.0


def codes(table: Any, angles: Any, instances: Instances) -> Any:
    """Returns, as (s, b, p, i, d), the mean of each instance's nodes, rotated by the relations from its first."""
    angle = (instances.turns @ angles)[:, None, :, None]
    present = (instances.nodes >= 0)[..., None]
    real, imaginary = jnp.split(jnp.asarray(table)[instances.nodes] * present, 2, axis=-1)
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    places = range(instances.nodes.shape[-1])  # written out, because XLA fuses these sums and not a reduction
    parts = (real * cos - imaginary * sin, real * sin + imaginary * cos)
    return jnp.concatenate([sum(part[..., n, :] for n in places) for part in parts], axis=-1) / present.sum(axis=-2)


def instance_shares(attention: Any, coded: Any, usable: Any) -> Any:
    """Returns, as (s, b, p, i, h), a softmax over the usable instances, or zeros if there is none."""
    logits = jax.nn.leaky_relu(jnp.einsum("sbpid,sphd->sbpih", coded, attention), 0.01)
    return jax.nn.softmax(jnp.where(usable[..., None], logits, -1e9), axis=3) * usable[..., None]


def metapath_shares(votes: np.ndarray) -> Any:
    """Turns votes (..., b, p) into one softmax over the metapaths (..., 1, p, 1), shared by a side's nodes."""
    return jax.nn.softmax(votes.mean(axis=-2))[..., None, :, None]


def _summaries(weights: MAGNNWeights, instances: Instances, dropout: Dropout) -> tuple[Any, Any]:
    """Returns each metapath's summary of each node, (s, b, p, h × d), and the node's vote for that metapath."""
    coded = codes(weights.nodes * dropout.nodes, weights.angles, instances)
    shares = instance_shares(weights.attention, coded, instances.usable) * dropout.attention
    summaries = jax.nn.elu(jnp.einsum("sbpih,sbpid->sbphd", shares, coded)).reshape(*coded.shape[:3], -1)
    hidden = jnp.tanh(jnp.einsum("sbpk,skv->sbpv", summaries, weights.vote_layer) + weights.vote_bias[:, None, None])
    return summaries, jnp.einsum("sbpv,sv->sbp", hidden, weights.vote)


def _output(weights: MAGNNWeights, summaries: Any) -> Any:
    return jnp.einsum("sbpk,skd->sbpd", summaries, weights.output_layer) + weights.output_bias[:, None, None]


@jax.jit
def encode(weights: MAGNNWeights, instances: Instances) -> tuple[Any, Any]:
    """Returns an output for each metapath, and the votes. The last layer is linear, so `mixed` may come after it."""
    summaries, votes = _summaries(weights, instances, Dropout())
    return _output(weights, summaries), votes


def mixed(by_metapath: Any, votes: Any) -> Any:
    """Returns the mean over metapaths, weighted by the votes."""
    return (by_metapath * metapath_shares(votes)).sum(axis=-2)


def link_loss(outputs: Any, signs: Any) -> Any:
    """Returns the logistic loss of the pairs. A pair's sign is 1 for a visit, -1 for none, and 0 to leave it out."""
    return (jax.nn.softplus(-signs * (outputs[0] * outputs[1]).sum(axis=-1)) * abs(signs)).mean()


def optimiser_state(weights: MAGNNWeights) -> Any:
    """Returns AdamW's starting state."""
    return optax.adamw(0.0).init(weights)


@jax.jit
def train_step(
    weights: MAGNNWeights, state: Any, instances: Instances, signs: Any, dropout: Dropout, rate: float, decay: float
) -> tuple[MAGNNWeights, Any]:
    """Takes one step of AdamW, and returns the new weights and state."""

    def loss(weights: MAGNNWeights) -> Any:
        summaries = mixed(*_summaries(weights, instances, dropout))
        return link_loss(_output(weights, summaries[:, :, None])[:, :, 0], signs)

    updates, state = optax.adamw(rate, weight_decay=decay).update(jax.grad(loss)(weights), state, weights)
    return optax.apply_updates(weights, updates), state


def validation_loss(weights: MAGNNWeights, instances: Instances, signs: Any) -> float:
    """Returns the loss without dropout."""
    return float(_mixed_loss(*encode(weights, instances), signs))


@jax.jit
def _mixed_loss(by_metapath: Any, votes: Any, signs: Any) -> Any:
    return link_loss(mixed(by_metapath, votes), signs)
