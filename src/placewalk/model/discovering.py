"""The part of a model that answers questions about places."""

from datetime import datetime
from os import PathLike
from typing import Any

import polars as pl

from placewalk.discovery import details, trending
from placewalk.discovery.itineraries.planning import TravelTimes, outing_of, plan_itinerary
from placewalk.discovery.itineraries.shape import Shape
from placewalk.discovery.itineraries.trip import Itinerary
from placewalk.discovery.similar import similar_places
from placewalk.errors import validating
from placewalk.model import vectors
from placewalk.model.recommending import Recommending
from placewalk.query.inputs import Id, Position, id_text


class Discovering(Recommending):
    """Holds a model's operations that are built on its rankings and its venues."""

    def venue(self, venue: Id, user: Id | None = None, *, time: datetime | str | None = None) -> details.VenueDetails:
        """Returns what is known of one venue.

        Args:
            venue: Its id.
            user: Who asks. A private venue exists only for its own visitors.
            time: When to say whether it is open.

        Returns:
            Its name, category, kind, position, hours and attributes.

        Raises:
            InputError: There is no such venue.
        """
        return details.venue_details(self, venue, _id(user), time)

    def similar(
        self,
        venue: Id,
        k: int = 10,
        user: Id | None = None,
        *,
        near: Position | None = None,
        time: datetime | str | None = None,
        **filters: Any,
    ) -> pl.DataFrame:
        """Returns the places most like a venue.

        Where the method has a vector for the venue, that is by cosine. Otherwise it is by kind, category, name,
        attributes, hours and shared visitors.

        Args:
            venue: The id of the venue to compare with.
            k: How many places.
            user: Who asks. Their own private venues count, and those that they dismissed do not.
            near: Look only within `radius_m` of this (latitude, longitude).
            time: Leave out places that are known to be shut then.
            **filters: Those of `recommend`, such as `categories`. Visited places are included unless you say not.

        Returns:
            A row for each place, with its `rank`, its `similarity`, and `distance_m` from `near` or else the venue.
            `attributes` is JSON text, and `open_until` is in UTC and needs a `time`.

        Raises:
            InputError: There is no such venue, or a filter is unknown or has a bad value.
        """
        return similar_places(self.planner, venue, _id(user), near, time, filters | {"k": k})

    def trending(
        self,
        near: Position | None = None,
        *,
        time: datetime | str | None = None,
        user: Id | None = None,
        **filters: Any,
    ) -> pl.DataFrame:
        """Returns the places that are busier than is usual for them at this hour. Live check-ins count at once.

        Args:
            near: Look only within `radius_m` of this (latitude, longitude).
            time: The end of the three hours that count. By default it is the time of the latest check-in.
            user: Who asks. The places that they dismissed are left out.
            **filters: `k` and the filters of `recommend`, such as `radius_m` and `categories`.

        Returns:
            A row for each place, with its `rank`, how many `people` came (never under three), and the `usual` number.
            `attributes` is JSON text, and `open_until` is in UTC.

        Raises:
            InputError: A filter is unknown or has a bad value.
        """
        return trending.trending(self.planner, _id(user), near, time, filters)

    def categories(
        self, near: Position | None = None, *, radius_m: float | None = None, bbox: Any = None
    ) -> pl.DataFrame:
        """Returns what a list can be filtered by, the commonest first.

        Args:
            near: Count only within `radius_m` of this (latitude, longitude).
            radius_m: The radius around `near`.
            bbox: Count only in this box of south, west, north and east.

        Returns:
            A row for each `category`, with its `level` (family, kind or label), its `family`, and the number of public
            `venues` that it matches.

        Raises:
            InputError: The position, radius or box is bad.
        """
        return details.category_counts(self.planner, near, {"radius_m": radius_m, "bbox": bbox})

    def itinerary(
        self,
        user: Id | None = None,
        near: Position | None = None,
        *,
        at: Id | None = None,
        end: Id | Position | None = None,
        time: datetime | str | None = None,
        stops: int | None = None,
        minutes: float | None = None,
        kinds: list[str | None] | None = None,
        travel_times: TravelTimes | None = None,
        **options: Any,
    ) -> Itinerary:
        """Plans an outing of several stops. Give a start, and at least one of `stops`, `minutes` and `kinds`.

        Args:
            user: Who goes. An unknown or absent user is answered as a newcomer.
            near: The start, as (latitude, longitude).
            at: The start, as a venue's id.
            end: Where to finish, as a venue's id or a position.
            time: When it starts. With one, each stop is open for its whole stay and suits its hour.
            stops: Exactly so many stops, up to 24.
            minutes: The time available for all the walks and stays. Without `stops` or `kinds`, it is filled.
            kinds: A category or None for each stop, in order.
            travel_times: Takes a list of (latitude, longitude), and returns the minutes from each to each as rows.
                By default people walk 1.3 times the straight line, at 80 m a minute.
            **options: Those of `recommend`, apart from `k` and `after`. Here `destinations_only` is on by default.

        Returns:
            The stops in order, without the start and the end.

        Raises:
            InputError: An argument is bad, or no plan meets all the conditions. The message names the one at fault.
        """
        with validating("part", Shape.model_fields):
            shape = Shape(stops=stops, minutes=minutes, kinds=kinds)
        return plan_itinerary(outing_of(self.planner, _id(user), near, at, end, time, options), shape, travel_times)

    def export_vectors(self, path: str | PathLike[str]) -> None:
        """Writes the vectors of users and of ordinary venues.

        Args:
            path: Its name ends in .parquet, or in .txt or .vec for word2vec text.

        Raises:
            InputError: The method learns no vectors, or the name tells no format.
        """
        vectors.export_vectors(self, path)


def _id(user: Id | None) -> str | None:
    return None if user is None else id_text(user)
