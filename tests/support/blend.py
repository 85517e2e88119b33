"""A way to read the signals that `blend` computes for a query."""

import numpy as np
import polars as pl

import placewalk
from placewalk.kernels.ref import unwrap
from placewalk.methods.blend.method import Blend
from placewalk.methods.blend.signals.columns import CONTEXT_NAMES, SIGNAL_NAMES

_SEEN = []


class Observed(Blend):
    def score(self, state, block):
        scored = super().score(state, block)
        _SEEN[:] = unwrap(block), unwrap(scored.evidence)
        return scored


def observed(dataset, **settings):
    return placewalk.fit(dataset, Observed, lessons=0, **settings)


def signals_of(model, *query, **parts):
    """Returns a row of signals for each venue in order of id, and the context, all as log(1 + value)."""
    model.recommend(*query, **{"k": 1000, "visited": "include", "open": "any"} | parts)
    block, found = _SEEN
    size = found.sizes[0]
    venues = model.live.catalogue.listings(block.venues[found.pairs[:size]])["venue"]
    table = pl.DataFrame(found.signals[:size], list(SIGNAL_NAMES), orient="row").with_columns(venue=venues)
    return table.sort("venue"), dict(zip(CONTEXT_NAMES, found.context[0].tolist(), strict=True))


def differences(one, other, tolerance=0.002):
    """Returns the names of the signals that differ between two results of `signals_of`."""
    assert one[0]["venue"].to_list() == other[0]["venue"].to_list()
    signals = [name for name in SIGNAL_NAMES if not np.allclose(one[0][name], other[0][name], 0, tolerance)]
    return signals + [name for name in CONTEXT_NAMES if not abs(one[1][name] - other[1][name]) <= tolerance]
