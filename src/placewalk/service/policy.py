"""How a service looks after its model."""

import re
from dataclasses import dataclass

from placewalk.errors import InputError
from placewalk.regions.router import OPEN_REGIONS
from placewalk.service.following.tables import FollowedTables
from placewalk.service.quality.experiment import Experiment

EXPERIMENT_MEASURE_S = 30 * 86_400.0
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True)
class Policy:
    """Holds the options of `placewalk serve` that concern the model and its data.

    Attributes:
        gate: Whether to refuse a new model file that looks broken.
        allow_no_privacy: Whether to serve a model that was fitted with `privacy=False`.
        start_afresh: Whether to use a database other than the one that the model was served with.
        follow: The app's own tables, which are read for new rows and reread at each refit.
        refit_every_s: The age at which the model file is refitted, or None for never.
        drop_checkins: Whether a refit deletes from the database the old check-ins that the new model holds.
        measure_s: How long served lists are kept, or None to keep none.
        experiment: The variants that answer some of the users.
        open_regions: The most regions of a folder that each worker keeps open.
    """

    gate: bool = True
    allow_no_privacy: bool = False
    start_afresh: bool = False
    follow: FollowedTables | None = None
    refit_every_s: float | None = None
    drop_checkins: bool = False
    measure_s: float | None = None
    experiment: Experiment | None = None
    open_regions: int = OPEN_REGIONS

    @property
    def keep_lists_s(self) -> float | None:
        """Returns how long served lists are kept. An experiment turns measuring on."""
        return self.measure_s or (EXPERIMENT_MEASURE_S if self.experiment else None)


def duration_s(text: str | None, option: str) -> float | None:
    """Returns the seconds in an option's value.

    >>> duration_s("1.5h", "--refit-every")
    5400.0
    """
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd])", text.strip())
    if not found or not float(found[1]):
        raise InputError(f"{option} cannot be {text!r}. Give a number with the unit s, m, h or d, as in 6h.")
    return float(found[1]) * _UNITS_S[found[2]]
