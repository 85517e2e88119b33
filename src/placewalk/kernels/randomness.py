"""Random streams for kernels (SplitMix64). A stream depends on the seed and its job, never on its thread."""

import numpy as np

from placewalk.kernels.compiling import kernel, signed

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def scramble(bits: np.uint64) -> np.uint64:
    """Mixes the bits, so that neighbouring inputs give unrelated outputs."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def stream(seed: int, job: int) -> np.ndarray:
    """The stream of one job, such as a walk. Draws advance it in place."""
    return np.full(1, scramble(scramble(np.uint64(seed) + _GOLDEN) + np.uint64(job)))


@kernel(inline="always")
def random_bits(rng: np.ndarray) -> np.uint64:
    """Advances the stream, and returns its next 64 bits."""
    rng[0] += _GOLDEN
    return scramble(rng[0])


@kernel(inline="always")
def below(rng: np.ndarray, count: int) -> int:
    """A uniform integer from 0 to count - 1, for a count under 2**32."""
    return signed(((random_bits(rng) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@kernel(inline="always")
def uniform(rng: np.ndarray) -> float:
    """Returns a uniform number from 0 up to 1."""
    return float(random_bits(rng) >> np.uint64(11)) * 2.0**-53
