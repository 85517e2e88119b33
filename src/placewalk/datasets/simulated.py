"""A simulated city: venues along streets, circles of friends, and their outings.

Positions are complex numbers until the end: kilometres east + 1j * kilometres north of the centre.
"""

from datetime import date, time, timedelta
from numbers import Integral
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from placewalk.arrays import CSR, Floats, Mask
from placewalk.data.dataset import datetimes, seconds
from placewalk.datasets.simulated_constants import (
    CATEGORIES,
    DISTRICTS,
    HOME,
    NEXT_STOPS,
    PLACES,
    SCENES,
    SIGNS,
    TIMEZONE,
)
from placewalk.datasets.simulated_details import with_details
from placewalk.errors import InputError
from placewalk.geo import EARTH_M

CENTRE = (40.742, -73.989)

_FIRST_DAY = date(2024, 4, 1)  # a Monday
_LIMITS = {"users": (1, 20_000), "venues": (10, 10_000), "days": (1, 1000), "seed": (0, 2**64 - 1)}
_BLOCK_KM = 0.27
_LONGEST_WALK_KM = 1.9
_CIRCLE_SIZE = 8
_MOST_STOPS = 5
_POOL = 256  # venues drawn in advance around each venue, so that no choice has to weigh the whole city
_SHORTLIST = 16  # of which a person considers this many at a time

_SCENE = np.array([SCENES.index(category.scene) for category in CATEGORIES])
_SHARE, _DRAW, _PEAK_HOUR, _SPREAD_HOURS, _WEEKEND, _STAY_MINUTES = (
    np.array([getattr(category, field) for category in CATEGORIES], float)
    for field in ("share", "draw", "peak_hour", "spread_hours", "weekend", "stay_minutes")
)
_GROUPS = [category.path.partition(":")[0] for category in CATEGORIES]
_FOLLOWS = np.array([[NEXT_STOPS.get((last, following), 1.0) for following in _GROUPS] for last in _GROUPS])


class SimulatedCity(NamedTuple):
    """Holds the tables of a simulated city, in the order that `placewalk.load` takes them."""

    checkins: pl.DataFrame
    friends: pl.DataFrame
    venues: pl.DataFrame


class _City(NamedTuple):
    """Holds a row for each venue. The last three are pools of public venues around it, in which likelier ones recur."""

    position: np.ndarray
    category: np.ndarray
    outings: np.ndarray  # where someone who lives here might go
    next_stops: np.ndarray
    corners: np.ndarray  # close by, however little known


class _Residents(NamedTuple):
    base: np.ndarray  # the venue that each lives next to
    taste: Floats  # (users, categories)
    favourites: np.ndarray  # (users, a few venues)
    friendships: np.ndarray  # (pairs, 2)


def simulate_city(users: int = 1200, venues: int = 1500, days: int = 180, seed: int = 0) -> SimulatedCity:
    """Simulates a city around `CENTRE`, for trying placewalk without data of your own.

    Every user checks in, and the first, u0001, is a regular with several friends. Some venues get no visit. Most have
    opening hours and attributes, and a few are homes or sensitive. `simulate_feedback` adds ratings and the like.

    Args:
        users: How many people, up to 20,000.
        venues: How many venues, from 10 to 10,000.
        days: How many days the check-ins span, from 1 April 2024, up to 1,000.
        seed: The same seed always gives the same city.

    Returns:
        The tables of check-ins, friendships and venues, as in `placewalk.load(*simulate_city())`.

    Raises:
        InputError: If an argument is not a whole number within its limits.
    """
    for name, value in {"users": users, "venues": venues, "days": days, "seed": seed}.items():
        least, most = _LIMITS[name]
        if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
            raise InputError(f"Cannot simulate {name}={value!r}. Give a whole number from {least:,} to {most:,}.")
    rng = np.random.default_rng(seed)
    city = _build_city(rng, venues)
    people = _settle(rng, city, users)
    user, day, hour, venue = _go_out(rng, city, people, *_days_out(rng, users, days))

    user_ids, venue_ids = _ids("u", users), _ids("v", venues)
    degrees = city.position * np.degrees(1000 / EARTH_M)
    lat = np.round(CENTRE[0] + degrees.imag, 6)
    lon = np.round(CENTRE[1] + degrees.real / np.cos(np.radians(CENTRE[0])), 6)
    times = datetimes(np.round(_noons(days)[day] + (hour - 12) * 3600))
    checkins = {"user": user_ids[user], "venue": venue_ids[venue], "time": times, "lat": lat[venue], "lon": lon[venue]}
    names, paths = _names(rng, city.category), [CATEGORIES[category].path for category in city.category]
    log = pl.DataFrame(checkins).sort("time", "user", "venue")
    friends = pl.DataFrame({"user": user_ids[people.friendships[:, 0]], "friend": user_ids[people.friendships[:, 1]]})
    listed = pl.DataFrame({"venue": venue_ids, "lat": lat, "lon": lon, "name": names, "category": paths})
    return SimulatedCity(log, friends, with_details(rng, listed, log))


def _build_city(rng: Generator, count: int) -> _City:
    position, district = _street_addresses(rng, count)
    scene = np.array([SCENES.index(district.scene) for district in DISTRICTS])[district]
    category = _pick(rng, _SHARE * np.where(scene[:, None] == _SCENE, 2.5, 1))
    public = category != CATEGORIES.index(HOME)
    popularity = _DRAW[category] * rng.lognormal(0, 1.15, count)

    pools = np.empty((3, count, _POOL), np.int32)
    for venue in range(count):
        km = np.abs(position - position[venue])
        walkable = _FOLLOWS[category[venue], category] * (km < _LONGEST_WALK_KM)
        weights = np.stack(
            [popularity / (1 + km**3), popularity * walkable / (0.4 + km) ** 3, public / (0.3 + km) ** 4]
        )
        weights[1, venue] = 1e-9  # with nothing in walking distance, the outing ends here
        for pool, totals in zip(pools, weights.cumsum(axis=1), strict=True):
            pool[venue] = totals.searchsorted((np.arange(_POOL) + rng.random()) / _POOL * totals[-1], "right")
    return _City(position, category, *pools)


def _street_addresses(rng: Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns positions on the districts' street grids, and the district of each."""
    east, north, spread, degrees, share = np.array([district[:5] for district in DISTRICTS]).T
    middles = east + 1j * north
    tries = 4 * count + 100  # about three in four are on free ground
    district = rng.choice(len(DISTRICTS), tries, p=share / share.sum())
    along, across = rng.normal(0, spread[district] * [[1.15], [0.85]])
    across = np.round(across / _BLOCK_KM) * _BLOCK_KM + rng.choice([-0.01, 0.01], tries)  # either pavement
    heading = np.exp(1j * np.radians(degrees[district] + rng.choice([0, 90], tries, p=[0.35, 0.65])))
    position = middles[district] + (along + 1j * across) * heading
    in_own_district = np.abs(position[:, None] - middles).argmin(axis=1) == district
    kept = np.flatnonzero(in_own_district & _is_built_up(position))[:count]
    return position[kept], district[kept]


def _is_built_up(position: np.ndarray) -> Mask:
    river_east_km = 1.3 + 0.22 * position.imag + 0.2 * np.sin(1.3 * position.imag)
    from_park = (position - (-0.55 + 1.5j)) * np.exp(1j * np.radians(29))
    in_park = (np.abs(from_park.real) < 0.35) & (np.abs(from_park.imag) < 0.7)
    return (np.abs(position.real - river_east_km) > 0.25) & ~in_park & (np.abs(position) < 3.7)


def _settle(rng: Generator, city: _City, count: int) -> _Residents:
    """Returns the people. They come in circles, which share a part of town, a scene and some favourites."""
    circle_count = -(-count // _CIRCLE_SIZE)
    circle = rng.integers(circle_count, size=count)
    circle[:_CIRCLE_SIZE] = 0
    circle_base = rng.integers(len(city.category), size=circle_count)
    in_scene = rng.integers(len(SCENES), size=(circle_count, 1)) == _SCENE
    circle_taste = np.where(in_scene, 20, 1) * rng.lognormal(0, 0.5, in_scene.shape)
    base = _sample(rng, city.corners, circle_base[circle], 1)[:, 0]
    taste = circle_taste[circle] * rng.lognormal(0, 0.5, (count, len(CATEGORIES)))

    def draw_favourites(pools: np.ndarray, bases: np.ndarray, tastes: Floats, each: int) -> np.ndarray:
        shortlists = [_sample(rng, pools, bases, _SHORTLIST) for _ in range(each)]
        liking = (np.take_along_axis(tastes, city.category[venues], axis=1) for venues in shortlists)
        return np.column_stack([_choose(rng, *choice) for choice in zip(shortlists, liking, strict=True)])

    shared = [draw_favourites(pools, circle_base, circle_taste, 2)[circle] for pools in (city.outings, city.corners)]
    favourites = np.hstack(
        [*shared, draw_favourites(city.outings, base, taste, 2), draw_favourites(city.corners, base, taste, 1)]
    )
    for home in np.flatnonzero(city.category == CATEGORIES.index(HOME)):
        resident = np.abs(city.position[base] - city.position[home]).argmin()
        favourites[resident, -1], taste[resident, city.category[home]] = home, 2 * np.sort(taste[resident])[-2]
    return _Residents(base, taste, favourites, _befriend(rng, circle))


def _befriend(rng: Generator, circle: np.ndarray) -> np.ndarray:
    """Returns pairs of friends, mostly within a circle. Outgoing people make the rest, and one in eight makes none."""
    count = len(circle)
    sociable = rng.random(count) > 1 / 8
    sociable[:_CIRCLE_SIZE] = True
    outgoing = rng.lognormal(0, 1, count)
    pairs = [np.sort(rng.choice(count, (count // 2, 2), p=outgoing / outgoing.sum()))]
    for number in np.unique(circle):
        members = np.flatnonzero(circle == number)
        within = members[np.column_stack(np.triu_indices(len(members), 1))]
        pairs.append(within[(rng.random(len(within)) < 0.6) | (within[:, 0] == 0)])
    distinct = np.unique(np.vstack(pairs), axis=0)
    return distinct[sociable[distinct].all(axis=1) & (distinct[:, 0] != distinct[:, 1])]


def _days_out(rng: Generator, users: int, days: int) -> tuple[np.ndarray, ...]:
    """Returns the user and the day of each outing."""
    daily_chance = rng.lognormal(0, 0.8, users) * 2 / days**0.6  # a short history is a denser one
    first_day = np.where(rng.random(users) < 0.2, rng.integers(days, size=users), 0)
    daily_chance[0], first_day[0] = max(0.6, np.quantile(daily_chance, 0.97)), 0
    out = rng.random((users, days)) < np.minimum(daily_chance, 0.9)[:, None]
    out &= np.arange(days) >= first_day[:, None]
    out[np.arange(users), rng.integers(first_day, days)] = True
    return np.nonzero(out)


def _go_out(rng: Generator, city: _City, people: _Residents, user: np.ndarray, day: np.ndarray) -> list[np.ndarray]:
    """Returns the user, day, local hour and venue of each check-in. All outings advance together, a stop at a time."""

    def appeal(venues: np.ndarray, user: np.ndarray, day: np.ndarray) -> Floats:
        category = city.category[venues]
        return people.taste[user[:, None], category] * np.where(day[:, None] % 7 >= 5, _WEEKEND[category], 1)

    shortlist = _first_stops(rng, city, people, user)
    venue = _choose(rng, shortlist, appeal(shortlist, user, day))
    lateness = rng.normal(size=len(user)).clip(-2, 2)
    hour = _PEAK_HOUR[city.category[venue]] + _SPREAD_HOURS[city.category[venue]] * lateness
    stops = [(user, day, hour, venue)]
    for _ in range(_MOST_STOPS - 1):
        hour = hour + (8 + _STAY_MINUTES[city.category[venue]] * rng.uniform(0.5, 1.6, len(user))) / 60
        shortlist = _sample(rng, city.next_stops, venue, _SHORTLIST)
        category = city.category[shortlist]
        busy = np.exp(-0.5 * ((hour[:, None] - _PEAK_HOUR[category]) / (1.2 * _SPREAD_HOURS[category])) ** 2)
        familiar = (shortlist[:, :, None] == people.favourites[user][:, None]).any(axis=2)
        weights = appeal(shortlist, user, day) * busy * (busy > 0.05) * np.where(familiar, 3, 1)
        weights *= shortlist != venue[:, None]
        going_on = (rng.random(len(user)) < 0.55) & weights.any(axis=1)
        user, day, hour = user[going_on], day[going_on], hour[going_on]
        venue = _choose(rng, shortlist[going_on], weights[going_on])
        stops.append((user, day, hour, venue))
    return [np.concatenate(column) for column in zip(*stops, strict=True)]


def _first_stops(rng: Generator, city: _City, people: _Residents, user: np.ndarray) -> np.ndarray:
    """Returns a shortlist for each outing: the user's own favourites, a friend's, or places near the user's home."""
    count, (one, other) = len(people.base), people.friendships.T
    alone = np.setdiff1d(np.arange(count), people.friendships)  # they take their own advice
    advisers = CSR.between(np.r_[one, other, alone], np.r_[other, one, alone], count)
    adviser = advisers.targets[rng.integers(advisers.offsets[user], advisers.offsets[user + 1])]
    curious = rng.random(len(user)) < rng.beta(4, 4, count)[user]
    whose = np.where(rng.random(len(user)) < 0.3, adviser, user)
    favourites = _sample(rng, people.favourites, whose, _SHORTLIST)
    return np.where(curious[:, None], _sample(rng, city.outings, people.base[user], _SHORTLIST), favourites)


def _sample(rng: Generator, pools: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Draws `count` entries from each of these rows, with replacement."""
    return pools[rows[:, None], rng.integers(pools.shape[1], size=(len(rows), count))]


def _pick(rng: Generator, weights: Floats) -> np.ndarray:
    """Draws a column for each row, in proportion to the weights."""
    totals = weights.cumsum(axis=1)
    return (totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)


def _choose(rng: Generator, shortlists: np.ndarray, weights: Floats) -> np.ndarray:
    return shortlists[np.arange(len(shortlists)), _pick(rng, weights)]


def _names(rng: Generator, categories: np.ndarray) -> list[str]:
    """Returns a name for each venue. All are distinct, since no two categories share a pattern."""
    names: dict[int, str] = {}
    for category in np.unique(categories):
        patterns = CATEGORIES[category].names.split("|")
        choices = [(pattern, word) for pattern in patterns for word in (SIGNS if "{sign}" in pattern else PLACES)]
        venues = np.flatnonzero(categories == category)
        for venue, choice in zip(venues, rng.choice(len(choices), len(venues), replace=False), strict=True):
            pattern, word = choices[choice]
            names[int(venue)] = pattern.format(sign=word, place=word)
    return [names[venue] for venue in range(len(categories))]


def _noons(days: int) -> Floats:
    """Returns local noon of each day, in seconds since 1970. Unlike the small hours, it is never skipped."""
    dates = pl.date_range(_FIRST_DAY, _FIRST_DAY + timedelta(int(days) - 1), eager=True)
    return seconds(dates.dt.combine(time(12)).dt.replace_time_zone(TIMEZONE))


def _ids(letter: str, count: int) -> pl.Series:
    return pl.Series([f"{letter}{number:04}" for number in range(1, count + 1)])
