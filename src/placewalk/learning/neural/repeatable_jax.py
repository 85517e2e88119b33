"""JAX, set up so that its results do not depend on the number of cores."""

import os

import jax
import jax.numpy as jnp
import optax

__all__ = ["jax", "jnp", "optax"]

# XLA splits sums among its threads, so their number decides the rounding. It reads this at JAX's first computation.
os.environ.setdefault("PJRT_NPROC", "2")
