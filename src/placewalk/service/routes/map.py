"""What the map draws around the recommendations. It shows a private venue only among its visitor's own."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response

from placewalk.live.catalogue import Catalogue
from placewalk.live.schemas import IdText, Latitude, Longitude
from placewalk.query.eligibility import CLOSED, PRIVATE
from placewalk.query.options import options_of
from placewalk.service.manager import ModelManager
from placewalk.service.responses import json_response

_MOST_DOTS = 20_000
_MOST_ROWS = 2_000
_SUGGESTIONS = 12


def console_routes(manager: ModelManager, tiles: str | None, tiles_credit: str) -> APIRouter:
    routes = APIRouter(prefix="/v1/map", tags=["The map"])

    @routes.get("/overview")
    def overview() -> Response:
        """The methods, categories and defaults, and a lively place to begin."""
        version = manager.version
        model, catalogue = version.model, version.model.live.catalogue
        shown, dataset = _shown(catalogue), model.dataset
        used = np.bincount(catalogue.category[shown] + 1, minlength=len(catalogue.cold_venues.categories) + 1)[1:]
        segments: Counter[str] = Counter()
        for path, count in zip(catalogue.cold_venues.categories.series, used.tolist(), strict=True):
            segments.update({segment.strip(): count for segment in path.split(":") if count and segment.strip()})
        defaults = options_of(model.defaults, {})
        return json_response(
            {
                "name": manager.path.stem,
                "methods": list(version.models),
                "categories": sorted(name for name, _ in segments.most_common(200)),
                "centre": _liveliest(catalogue, shown),
                "defaults": defaults.model_dump(include={"radius_m", "visited", "surprise"}),
                "timezone": dataset.timezone,
                "users": dataset.user_count,
                "venues": dataset.venue_count,
                "checkins": dataset.checkin_count,
                "tiles": tiles and {"url": tiles, "credit": tiles_credit},
            }
        )

    @routes.get("/dots")
    def dots(south: Latitude = -90, west: Longitude = -180, north: Latitude = 90, east: Longitude = 180) -> Response:
        """The most visited of the public venues in a box, each as [lat, lon, visitors]."""
        catalogue = manager.live.catalogue
        shown = _shown(catalogue)
        lat, lon = catalogue.lat[shown], catalogue.lon[shown]
        shown = shown[(south <= lat) & (lat <= north) & (west <= lon) & (lon <= east)]
        visitors = np.r_[catalogue.fitted.visitor_counts, catalogue.cold_venues.visitor_counts]
        shown = shown[np.argsort(-visitors[shown], kind="stable")[:_MOST_DOTS]]
        columns = (catalogue.lat[shown].round(5), catalogue.lon[shown].round(5), visitors[shown])
        return json_response({"dots": list(zip(*(column.tolist() for column in columns), strict=True))})

    @routes.get("/users")
    def users(prefix: Annotated[str, Query(max_length=256)] = "") -> Response:
        """Fitted users whose id begins so, those with the most venues first."""
        live = manager.live
        table = pl.DataFrame({"user": live.dataset.user_ids.series, "venues": np.diff(live.dataset.visits.offsets)})
        table = table.filter(~live.erased, pl.col("user").str.starts_with(prefix))
        table = table.sort(pl.col("user") == prefix, "venues", descending=True, maintain_order=True)
        return json_response({"users": table.head(_SUGGESTIONS).to_dicts()})

    @routes.get("/visits")
    def visits(user: IdText) -> Response:
        """A person's venues, fitted and recorded, the most visited first."""
        live = manager.live
        profile = live.known_of(user)
        table = live.catalogue.listings(profile.venues).with_columns(checkins=profile.counts)
        rows = table.sort("checkins", "venue", descending=[True, False]).head(_MOST_ROWS).to_dicts()
        totals = {"venues": len(table), "checkins": int(profile.counts.sum())}
        return json_response({"visits": rows, **totals, "friends": int((~live.erased[profile.friends]).sum())})

    @routes.get("/subgraph")
    def subgraph(lat: Latitude, lon: Longitude, user: IdText | None = None, radius_m: float | None = None) -> Response:
        """The venues of a person's subgraph, and how many friends, experts and trusted users link each (from 3 up)."""
        table = manager.version.model.subgraph(user, (lat, lon), radius_m)
        return json_response({"venues": table.sort("own", descending=True).head(_MOST_ROWS).to_dicts()})

    return routes


def _shown(catalogue: Catalogue) -> np.ndarray:
    return np.flatnonzero(catalogue.flags & (PRIVATE | CLOSED) == 0)


def _liveliest(catalogue: Catalogue, shown: np.ndarray) -> Any:
    """The middle of the square, about two kilometres wide, that has the most public venues."""
    venues = pl.DataFrame({"lat": catalogue.lat[shown], "lon": catalogue.lon[shown]})
    squares = venues.group_by(row=pl.col("lat") // 0.02, column=pl.col("lon") // 0.02)
    best = squares.agg(pl.col("lat", "lon").median(), pl.len()).sort("len", "row", "column").select("lat", "lon")
    return best.row(-1) if len(best) else (0, 0)
