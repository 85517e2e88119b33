"""The command `placewalk recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.output import Format, FormatOption, check_output, show
from placewalk.cli.parsing import ModelArgument, NearOption, position, takes_query_parts
from placewalk.errors import InputError
from placewalk.query.parts import PARTS, SITUATION_NAMES

if TYPE_CHECKING:
    from placewalk.model.model import Model
    from placewalk.ranking.places import Places


def _batch(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Many queries")


@takes_query_parts()
def recommend(
    model_path: ModelArgument,
    near: NearOption = None,
    *,
    parts: dict[str, Any],
    queries: Annotated[
        Path | None, _batch("A table with any of the columns user, lat, lon, at, time and arrive.", "FILE")
    ] = None,
    out: Annotated[
        Path | None, _batch("Write to a .csv, .tsv, .json, .jsonl, .geojson or .parquet file.", "FILE")
    ] = None,
    cluster: Annotated[str | None, _batch("Answer them on this Dask scheduler's workers.", "ADDRESS")] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the places that a person should go to. Repeat a flag, or use commas, to give a list."""
    from placewalk.data.io.export import format_of, write_parts
    from placewalk.regions.model import RegionalModel, open_model

    where = position(near)
    if out:
        format_of(out)
        check_output(out, model_path, queries)
    if queries and (where or parts.keys() & SITUATION_NAMES):
        raise InputError(
            "With --queries, the user, position, venue and times are columns of that file, and there are no pages."
            " Drop those options."
        )
    if cluster is not None and not queries:
        raise InputError("--cluster is for a file of queries. Give --queries, or drop it.")
    model = open_model(model_path)
    if queries:
        parts |= {"reasons": True, "cluster": cluster, "progress": progress_bars}
        if out:
            note(f"Wrote {model.recommend_to_file(queries, out, **parts):,} places to {out}.")
            return
        answers = model.recommend_many(queries, **parts)
    else:
        places = model.recommend(near=where, **parts)
        _add_notes(places, model.defaults, None if isinstance(model, RegionalModel) else model, parts)
        if format == Format.table and not out:
            print(places)
            return
        answers = places.to_polars()
    if out:
        write_parts([answers], out)
        note(f"Wrote {len(answers):,} places to {out}.")
    else:
        show(answers, format)


def _add_notes(places: "Places", defaults: dict[str, Any], model: "Model | None", parts: dict[str, Any]) -> None:
    if places.unknown_user:
        note(f"The user {parts['user']!r} is unknown, and is answered as a newcomer.")
    if places.cursor:
        note(f"For more, add: --after {places.cursor}")
    is_short = len(places) < (defaults | parts).get("k", PARTS["k"].default)
    if is_short and not parts.keys() & {"after", "text", "among"}:
        # These are the same words wherever one asks, since a count of private venues would show where the homes are.
        note(f"Only {len(places)} places are eligible. Try a larger --radius, fewer filters or --visited include.")
        if model and (hidden := model.privacy_note()):
            note(hidden)
