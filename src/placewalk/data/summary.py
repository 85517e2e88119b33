"""A Dataset in figures."""

from typing import Any

import numpy as np

from placewalk.data.dataset import Dataset, datetimes


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Returns the figures by name. Friendships count only between users; a revisit is any but a first check-in."""
    users, venues = dataset.user_count, dataset.venues
    checkins, visited = dataset.checkin_count, len(dataset.visits.venues)
    times = dataset.checkins.time
    first, last = datetimes(np.array([extreme.reduce(times, initial=np.nan) for extreme in (np.fmin, np.fmax)]))
    cold = dataset.cold_venues
    placed = venues if len(venues) else cold  # A new city has no others to describe.
    return {
        "users": users,
        "venues": len(venues),
        "checkins": checkins,
        "friendships": len(dataset.friends.targets) // 2,
        "checkins_per_user": checkins / max(users, 1),
        "venues_per_user": visited / max(users, 1),
        "friends_per_user": len(dataset.friends.targets) / max(users, 1),
        "revisit_share": (checkins - visited) / max(checkins, 1),
        "private_venues": int(placed.private.sum()),
        "sensitive_venues": int(placed.sensitive.sum()),
        "closed_venues": int(placed.closed.sum()),
        "unvisited_venues": len(cold),
        "venues_with_hours": sum(int(np.count_nonzero(np.diff(part.hours.offsets))) for part in (venues, cold)),
        "feedback": len(dataset.feedback.user),
        "south": float(placed.lat.min()),
        "west": float(placed.lon.min()),
        "north": float(placed.lat.max()),
        "east": float(placed.lon.max()),
        "first_time": first and first.isoformat(),
        "last_time": last and last.isoformat(),
        "timezone": dataset.timezone,
    }
