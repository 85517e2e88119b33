"""The commands `similar`, `trending`, `categories` and `itinerary`."""

from typing import Annotated, Any

import typer

from placewalk.cli.console import note
from placewalk.cli.output import Format, FormatOption, show
from placewalk.cli.parsing import ModelArgument, NearOption, listed, position, takes_query_parts
from placewalk.discovery.parts import FILTERS, ITINERARY_PARTS, MOST_STOPS
from placewalk.errors import InputError


@takes_query_parts("user", "k", *FILTERS)
def similar(
    model_path: ModelArgument,
    venue: Annotated[str, typer.Option("--venue", metavar="ID", help="The venue to compare with.", show_default=False)],
    near: NearOption = None,
    time: Annotated[str | None, typer.Option("--time", metavar="TIME", help="Leave out places shut then.")] = None,
    *,
    parts: dict[str, Any],
    format: FormatOption = Format.table,
) -> None:
    """List the places most like a venue. Visited places are included unless --visited says otherwise."""
    from placewalk.regions.model import open_model

    show(open_model(model_path).similar(venue, near=position(near), time=time, **parts), format)


@takes_query_parts("user", "k", *FILTERS)
def trending(
    model_path: ModelArgument,
    near: NearOption = None,
    time: Annotated[
        str | None,
        typer.Option("--time", metavar="TIME", help="The end of the three hours.", show_default="the latest check-in"),
    ] = None,
    *,
    parts: dict[str, Any],
    format: FormatOption = Format.table,
) -> None:
    """List the places that were busier than usual in the last three hours."""
    from placewalk.regions.model import open_model

    places = open_model(model_path).trending(position(near), time=time, **parts)
    if places.is_empty():
        note("Nothing is trending. A place needs three people, and twice its usual crowd. Try another --time.")
    show(places, format)


@takes_query_parts("radius_m", "bbox")
def categories(
    model_path: ModelArgument, near: NearOption = None, *, parts: dict[str, Any], format: FormatOption = Format.table
) -> None:
    """List what --category can filter by, with counts of public venues."""
    from placewalk.regions.model import open_model

    if format == Format.geojson:
        raise InputError("Categories have no positions, so they cannot be GeoJSON. Choose another --format.")
    show(open_model(model_path).categories(position(near), **parts), format)


@takes_query_parts("user", "at", *ITINERARY_PARTS)
def itinerary(
    model_path: ModelArgument,
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="The start, unless --at gives it.")] = None,
    end: Annotated[str | None, typer.Option(metavar="VENUE", help="The venue at which to finish.")] = None,
    end_near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="The position at which to finish.")] = None,
    time: Annotated[str | None, typer.Option("--time", metavar="TIME", help="When it starts.")] = None,
    stops: Annotated[int | None, typer.Option(metavar="N", help=f"Exactly so many stops, up to {MOST_STOPS}.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Walks and stays fit in this.")] = None,
    kinds: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="A category for each stop, such as food,bar,any.")
    ] = None,
    *,
    parts: dict[str, Any],
    format: FormatOption = Format.table,
) -> None:
    """Plan an outing. Give a start, and --stops, --minutes or --kinds. Here --destinations-only is on by default."""
    from pydantic_core import to_json

    from placewalk.regions.model import open_model

    if end is not None and end_near is not None:
        raise InputError("Give --end or --end-near, not both.")
    parts |= {"near": position(near), "end": position(end_near) or end, "time": time}
    parts |= {"stops": stops, "minutes": minutes, "kinds": (kinds and listed(kinds)) or None}
    trip = open_model(model_path).itinerary(**parts)
    if trip.unknown_user:
        note(f"The user {parts['user']!r} is unknown, and is answered as a newcomer.")
    if format == Format.table:
        print(trip)
    elif format == Format.geojson:
        typer.echo(to_json(trip.to_geojson()))
    else:
        show(trip.to_polars(), format)
