"""How far an account's history makes it a person whose visits count, so that fake accounts achieve little.

An account's experience is the smaller of its distinct venues and its distinct days; with no dates it is the former.
It is judged against the typical experience, sum(experience²) / sum(experience) over all accounts. That average is
weighted toward active people, so a flood of new accounts hardly lowers it, and in a young city it is low.
"""

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask

DAY_S = 86_400
ENOUGH_EXPERIENCE = 3  # However active a city's people are, so many venues on so many days make one established.
SHARE_OF_TYPICAL = 0.25


def established(user: Indices, venue: Indices, time: Floats, user_count: int) -> Mask:
    """Returns which users are established, from the columns of their check-ins."""
    rows = pl.DataFrame({"user": user, "venue": venue, "day": np.floor(time / DAY_S)})
    venues, days = pl.col("venue").n_unique(), pl.col("day").fill_nan(None)
    found = rows.group_by("user").agg(
        experience=pl.min_horizontal(venues, days.drop_nulls().n_unique() + days.null_count())
    )
    experience = np.zeros(user_count)
    experience[found["user"].to_numpy()] = found["experience"].to_numpy()
    typical = (experience**2).sum() / max(experience.sum(), 1)
    return experience >= min(ENOUGH_EXPERIENCE, SHARE_OF_TYPICAL * typical)
