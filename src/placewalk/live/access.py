"""Which recorded check-ins make someone a visitor of a private venue, at the next refit."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask, pair_keys
from placewalk.geo import distance_m
from placewalk.live.events import digest
from placewalk.live.overlay import Overlay

NEAR_M = 200.0


class Presence(NamedTuple):
    """Says whether each of some recorded check-ins shows that the person was there."""

    is_believed: Mask  # The person was the venue's first visitor, or has checked in within NEAR_M of it.
    is_far: Mask  # It came with a position, and that is not near the venue.
    lat: Floats  # the venue's; if it is unknown, that of the first check-in to give one, or NaN
    lon: Floats


def presence_of(live: Overlay, rows: np.ndarray) -> Presence:
    """Judges recorded rows. They must be all those of their venues, void ones too, in the order of the log."""
    stands, is_known = ~rows["is_void"], rows["venue"] >= 0
    is_placed = stands & ~np.isnan(rows["lat"])
    venue = np.unique(rows["venue_id"], return_inverse=True)[1]

    def first_of_its_venue(column: str, among: Mask, default: float) -> Floats:
        venues, first = np.unique(venue[among], return_index=True)
        values = np.full(len(rows), default, float)
        values[venues] = rows[column][among][first]
        return values[venue]

    lat = np.where(is_known, live.catalogue.lat[rows["venue"]], first_of_its_venue("lat", is_placed, np.nan))
    lon = np.where(is_known, live.catalogue.lon[rows["venue"]], first_of_its_venue("lon", is_placed, np.nan))
    is_near = is_placed & (distance_m(rows["lat"], rows["lon"], lat, lon) <= NEAR_M)
    had_no_visitor = ~is_known | (rows["venue"] >= live.dataset.venue_count)
    is_first = stands & had_no_visitor & (rows["user"] == first_of_its_venue("user", ~rows["is_later"], -1))
    visits = pair_keys(rows["user"], venue)
    return Presence(stands & np.isin(visits, visits[is_near | is_first]), is_placed & ~is_near, lat, lon)


def comes_later(live: Overlay, user_id: str, venue_id: str) -> bool:
    """Returns whether someone else was first at a venue where that decides who has access."""
    venue = live.catalogue.find(venue_id)
    if venue >= 0 and not live.catalogue.private[venue]:
        return False
    user = live.people.find(user_id)
    if 0 <= venue < live.dataset.venue_count:
        return not live.may_see(user, venue)
    if (former := live.people.former_visitors.get(digest(venue_id))) and digest(user_id) not in former:
        return True
    return live.recorded.first_visitor(venue_id) not in (-1, user)


def visitors_of(live: Overlay, venue: int) -> set[int]:
    """Returns the people who would have access to the venue after a refit, were it private."""
    visitors = set(_fitted_visitors(live, venue).tolist())
    if recorded := live.recorded.by_venue_id.get(live.catalogue.listing(venue)[0]):
        rows = live.recorded.rows.take(recorded)
        visitors.update(rows["user"][presence_of(live, rows).is_believed].tolist())
    return visitors


def private_venues_of(live: Overlay, user: int) -> list[int]:
    """Returns the private venues of which the person is a visitor, or was until they removed their check-ins."""
    if user < 0:
        return []
    catalogue = live.catalogue
    fitted = live.dataset.checkins.venue[live.fitted.rows_of(user)]
    recorded = live.recorded.rows.take(live.recorded.by_user.get(user, []))
    recorded = recorded[recorded["venue"] >= 0]
    own_digest = digest(live.user_id(user))
    former = (
        catalogue.find_digest(venue) for venue, users in live.people.former_visitors.items() if own_digest in users
    )
    was_visitor = {*fitted.tolist(), *recorded["venue"][recorded["is_void"] & ~recorded["is_later"]].tolist(), *former}
    venues = np.union1d(np.fromiter(was_visitor - {-1}, np.int32), recorded["venue"])
    return [
        venue
        for venue in venues[catalogue.private[venues]].tolist()
        if venue not in catalogue.forgotten and (venue in was_visitor or user in visitors_of(live, venue))
    ]


def _fitted_visitors(live: Overlay, venue: int) -> Indices:
    if not 0 <= venue < live.dataset.venue_count:
        return np.empty(0, np.int32)
    visitors = live.dataset.visitors.row(venue)
    changed = live.fitted.changed_users.intersection(visitors.tolist())
    gone = [user for user in changed if venue not in live.fitted.of(user).venue]
    return visitors[~np.isin(visitors, gone)] if gone else visitors
