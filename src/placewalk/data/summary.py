"""A Dataset in figures."""

from typing import Any

import numpy as np

from placewalk.data.dataset import Dataset, datetimes


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Friendships count only between users, and a revisit is any check-in but a person's first at a venue."""
    users, venues = dataset.user_count, dataset.venues
    checkins, visited = dataset.checkin_count, len(dataset.visits.venues)
    times = dataset.checkins.time
    first, last = datetimes(np.array([np.fmin.reduce(times), np.fmax.reduce(times)]))
    return {
        "users": users,
        "venues": len(venues),
        "checkins": checkins,
        "friendships": len(dataset.friends.targets) // 2,
        "checkins_per_user": checkins / users,
        "venues_per_user": visited / users,
        "friends_per_user": len(dataset.friends.targets) / users,
        "revisit_share": 1 - visited / checkins,
        "private_venues": int(venues.private.sum()),
        "closed_venues": int(venues.closed.sum()),
        "unvisited_venues": len(dataset.cold_venues),
        "south": float(venues.lat.min()),
        "west": float(venues.lon.min()),
        "north": float(venues.lat.max()),
        "east": float(venues.lon.max()),
        "first_time": first and first.isoformat(),
        "last_time": last and last.isoformat(),
        "timezone": dataset.timezone,
    }
