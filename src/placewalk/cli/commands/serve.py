"""The commands `serve` and `refit`."""

import os
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.parsing import ModelArgument
from placewalk.errors import require_extra

Database = Annotated[
    str | None,
    typer.Option(
        help="Where writes are kept: postgresql://… or an SQLite file. By default MODEL.sqlite.",
        metavar="URL",
        envvar="PLACEWALK_DATABASE",
    ),
]


def serve(
    model: ModelArgument,
    host: Annotated[str, typer.Option(help="Any but loopback needs PLACEWALK_API_KEY to be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    database: Database = None,
    compare: Annotated[str, typer.Option(help="Further methods to fit on the same data.", metavar="A,B")] = "",
    tiles: Annotated[
        str | None,
        typer.Option(
            help="Base tiles for the map, with {z}, {x} and {y}. Their host sees where you look.", metavar="URL"
        ),
    ] = None,
    tiles_credit: Annotated[str, typer.Option(help="The credit that the tiles' owner asks for.", metavar="TEXT")] = "",
    log_reads: Annotated[
        bool, typer.Option("--log-reads", help="Log every request, not only writes and errors.")
    ] = False,
    open_map: Annotated[bool, typer.Option("--open", help="Open the map in a browser once ready.")] = False,
) -> None:
    """Serve recommendations, live writes and the map over HTTP."""
    for module in ("fastapi", "uvicorn", "sqlalchemy", "prometheus_client"):
        require_extra("serve", module, "The service")
    from placewalk.service.app import Settings
    from placewalk.service.server import run

    # The key has no option, since every user of a machine can read a command line.
    settings = Settings(os.environ.get("PLACEWALK_API_KEY", "").strip() or None, tiles, tiles_credit, log_reads)
    methods = compare.replace(",", " ").split()
    run(model, host, port, database, methods, settings, lambda url: open_map and webbrowser.open(url))


def refit(
    model: ModelArgument,
    out: Annotated[Path | None, typer.Option(help="By default MODEL itself, which a running service takes up.")] = None,
    database: Database = None,
) -> None:
    """Fold the service's recorded writes into a new model file."""
    require_extra("serve", "sqlalchemy", "Refitting")
    from placewalk.service.refitting import refit_file

    dataset = refit_file(model, out or model, database, progress_bars).dataset
    counts = f"{dataset.checkin_count:,} check-ins by {dataset.user_count:,} users"
    note(f"Wrote {out or model}: {counts} at {dataset.venue_count:,} venues.")
