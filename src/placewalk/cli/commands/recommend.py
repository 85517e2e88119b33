import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.output import Format, FormatOption, check_output, show
from placewalk.cli.parsing import ModelArgument, NearOption, RadiusOption, metres, position
from placewalk.errors import InputError

if TYPE_CHECKING:
    from placewalk.model.model import Model


def _filter(help: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Filters", **details)


def _batch(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Many queries")


def recommend(
    model_path: ModelArgument,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Who asks. Without one: a newcomer.")] = None,
    near: NearOption = None,
    at: Annotated[str | None, typer.Option(metavar="VENUE", help="The venue that the person stands in.")] = None,
    radius: RadiusOption = None,
    time: Annotated[str | None, typer.Option(help="Such as 2010-10-19T18:30:00-04:00.")] = None,
    k: Annotated[int | None, typer.Option("-k", "--k", help="How many places.", show_default="10")] = None,
    history: Annotated[list[str] | None, typer.Option(metavar="VENUES", help="Count these as visited: A,B,C.")] = None,
    surprise: Annotated[float | None, typer.Option(help="From 0 to 1: favour little-known places.")] = None,
    distance_decay: Annotated[float | None, typer.Option(help="Divide scores by (metres + 100) to this power.")] = None,
    fallback: Annotated[
        bool | None, typer.Option(help="Fill a short list by the `nearby` rule.", show_default="on")
    ] = None,
    visited: Annotated[
        Literal["exclude", "include", "only"] | None, _filter("What to do with visited venues.", show_default="exclude")
    ] = None,
    categories: Annotated[list[str] | None, _filter("Only these: A,B,C.", "--category", "--categories")] = None,
    exclude_categories: Annotated[
        list[str] | None, _filter("None of these.", "--exclude-category", "--exclude-categories")
    ] = None,
    exclude: Annotated[list[str] | None, _filter("Never these venues.", metavar="VENUES")] = None,
    named_only: Annotated[bool | None, _filter("No nameless venues.")] = None,
    max_per_category: Annotated[int | None, _filter("A varied list.")] = None,
    queries: Annotated[Path | None, _batch("A table with any of the columns user, lat, lon, at, time.", "FILE")] = None,
    out: Annotated[
        Path | None, _batch("Write to a .csv, .tsv, .json, .jsonl, .geojson or .parquet file.", "FILE")
    ] = None,
    cluster: Annotated[str | None, _batch("Answer them on this Dask scheduler's workers.", "ADDRESS")] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the places that a person should go to."""
    from placewalk.data.io.export import format_of, write_parts
    from placewalk.model.model import open_model

    where, radius_m = position(near), metres(radius)
    if out:
        format_of(out)
        check_output(out, model_path, queries)
    if queries and any(part is not None for part in (user, near, at, time)):
        raise InputError(
            "With --queries, the user, position, venue and time are columns of that file. Drop those options."
        )
    if cluster is not None and not queries:
        raise InputError("--cluster is for a file of queries. Give --queries, or drop it.")
    model = open_model(model_path)
    options: dict[str, Any] = {
        "k": k,
        "radius_m": radius_m,
        "history": _listed(history),
        "surprise": surprise,
        "distance_decay": distance_decay,
        "fallback": fallback,
        "visited": visited,
        "categories": _listed(categories),
        "exclude_categories": _listed(exclude_categories),
        "exclude": _listed(exclude),
        "named_only": named_only,
        "max_per_category": max_per_category,
    }
    if queries:
        options |= {"reasons": True, "cluster": cluster, "progress": progress_bars}
        if out:
            note(f"Wrote {model.recommend_to_file(queries, out, **options):,} places to {out}.")
            return
        answers = model.recommend_many(queries, **options)
    else:
        places = model.recommend(user, where, at=at, time=time, **options)
        if places.unknown_user:
            note(f"The user {user!r} is unknown, and is answered as a newcomer.")
        if len(places) < (k or model.defaults.get("k", 10)):
            _explain_short_list(model, len(places))
        if format == Format.table and not out:
            print(places)
            return
        answers = places.to_polars()
    if out:
        write_parts([answers], out)
        note(f"Wrote {len(answers):,} places to {out}.")
    else:
        show(answers, format)


def _listed(values: list[str] | None) -> list[str] | None:
    """Repeated or comma-separated; double quotes keep a comma, as in CSV."""
    lines = io.StringIO("\n".join(values or []), newline="")
    return [item for row in csv.reader(lines, skipinitialspace=True) for item in row] or None


def _explain_short_list(model: "Model", length: int) -> None:
    # The same words wherever one asks: a count of the private venues nearby would show where the homes are.
    note(f"Only {length} places are eligible. Try a larger --radius, fewer filters or --visited include.")
    if hidden := model.privacy_note():
        note(hidden)
