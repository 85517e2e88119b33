"""The names of all signals, in the order in which the network takes them."""

import numpy as np

from placewalk.methods.blend.signals import crowd, habit, hours, kinds, people, place, query, retrieval, sequence
from placewalk.methods.blend.stats import record
from placewalk.methods.reasons import Reason

FAMILIES = {
    "place": place,
    "crowd": crowd,
    "habit": habit,
    "hours": hours,
    "kinds": kinds,
    "sequence": sequence,
    "people": people,
}
_MODULES = (*FAMILIES.values(), retrieval)
_WIDTH_STEP = 32  # The matrix product works on this many columns at a time.


def _padded(names: list[str]) -> tuple[str, ...]:
    return (*names, *(f"unused_{i}" for i in range(-len(names) % _WIDTH_STEP)))


_REASON_OF = {name: reason for module in _MODULES for name, reason in module.SIGNALS.items()}
SIGNAL_NAMES = _padded([name for module in _MODULES for name in module.SIGNALS])
# The constant gives the network its biases. The next two mark augmented training examples, and are 0 when serving.
CONTEXT_NAMES = ("constant", "is_quick_pair", "is_slow_pair", *(name for m in (query, *_MODULES) for name in m.CONTEXT))
SIGNAL_COUNT, CONTEXT_COUNT = len(SIGNAL_NAMES), len(CONTEXT_NAMES)
SIGNAL_RECORD, CONTEXT_RECORD = (record(**dict.fromkeys(names, "f4")) for names in (SIGNAL_NAMES, CONTEXT_NAMES))
REASON_OF_SIGNAL = np.array([_REASON_OF.get(name) or Reason.PLAIN for name in SIGNAL_NAMES])
