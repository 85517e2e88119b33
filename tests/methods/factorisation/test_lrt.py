import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.methods.factorisation.lrt import LRT, by_hour


def hours_of(*hours):
    times = [f"2024-01-01T{hour:02}:30:00Z" for hour in hours]
    return by_hour(placewalk.load(pl.DataFrame({"user": "ann", "venue": "a", "time": times, "lat": 1.0, "lon": 1.0})))


def test_the_first_update_of_one_cell():
    hourly, venues = np.ones((2, 1, 1), np.float32)
    LRT().update_factors(hours_of(9), hourly, venues)
    assert hourly.item() == pytest.approx(0.4082, abs=1e-4)
    assert venues.item() == pytest.approx(np.sqrt(0.5 * 0.4082 / (0.4082**2 + 2)), abs=1e-4)


def test_midnight_follows_eleven():
    hours = hours_of(0, 5, 23)
    assert hours.similarity.tolist() == [1, 0, 0]
    assert hours.previous[0] == 2
