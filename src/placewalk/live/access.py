"""Which recorded check-ins make someone a visitor of a private venue, at the next refit."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Mask
from placewalk.geo import distance_m
from placewalk.live.overlay import Overlay

NEAR_M = 200.0


class Claims(NamedTuple):
    """Judges the recorded check-ins at one venue that the fit does not hold."""

    rows: Indices
    is_entitled: Mask  # The person has shown that they go there, by this check-in or another.
    is_far: Mask  # It came with a position, and that is not near the venue.
    position: tuple[float, float] | None  # the venue's, or else that of the first check-in to give one


def claims_at(live: Overlay, venue_id: str) -> Claims:
    """Returns the claims on a venue. Its first check-in ever is believed, as is one from within NEAR_M of it."""
    venue, rows = live.catalogue.find(venue_id), live.recorded.at_venue(venue_id)
    rows = rows[live.recorded.rows["fitted_row"][rows] < 0]
    records = live.recorded.rows[rows]
    is_placed = ~np.isnan(records["lat"])
    if venue >= 0:
        position = live.catalogue.listing(venue)[3:]
    else:
        position = records[is_placed][0][["lat", "lon"]].item() if is_placed.any() else None

    is_believed = distance_m(records["lat"], records["lon"], *position) <= NEAR_M if is_placed.any() else is_placed
    is_far = is_placed & ~is_believed
    if len(rows) and not 0 <= venue < live.dataset.venue_count:
        is_believed = is_believed | (records["user"] == live.recorded.first_visitor(venue_id))
    visitors = np.r_[records["user"][is_believed], _fitted_visitors(live, venue)]
    return Claims(rows, np.isin(records["user"], visitors), is_far, position)


def comes_later(live: Overlay, user_id: str, venue_id: str) -> bool:
    """Returns whether someone else was first at a venue where that decides who has access."""
    venue = live.catalogue.find(venue_id)
    if venue >= 0 and (venue < live.dataset.venue_count or not live.catalogue.private[venue]):
        return False
    return live.recorded.first_visitor(venue_id) not in (-1, live.people.find(user_id))


def visitors_of(live: Overlay, venue: int) -> set[int]:
    """Returns the people who would have access to the venue after a refit, were it private."""
    claims = claims_at(live, live.catalogue.listing(venue)[0])
    recorded = live.recorded.rows["user"][claims.rows[claims.is_entitled]]
    return {*recorded.tolist(), *_fitted_visitors(live, venue).tolist()}


def private_venues_of(live: Overlay, user: int) -> list[int]:
    """Returns the private venues of which the person is a visitor."""
    recorded = live.recorded.rows["venue"][live.recorded.of_user(user)]
    venues = np.unique(np.r_[live.fitted.of(user).venue, recorded[recorded >= 0]])
    return [venue for venue in venues[live.catalogue.private[venues]].tolist() if user in visitors_of(live, venue)]


def _fitted_visitors(live: Overlay, venue: int) -> Indices:
    if not 0 <= venue < live.dataset.venue_count:
        return np.empty(0, np.int32)
    visitors = live.dataset.visitors.row(venue)
    changed = live.fitted.changed_users.intersection(visitors.tolist()) if live.fitted.changed_users else ()
    gone = [user for user in changed if venue not in live.fitted.of(user).venue]
    return visitors[~np.isin(visitors, gone)] if gone else visitors
