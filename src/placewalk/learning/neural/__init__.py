"""Neural networks in JAX, which need the extra `neural`."""
