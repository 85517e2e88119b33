"""The commands `serve` and `refit`."""

import os
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.parsing import ModelArgument
from placewalk.errors import InputError, require_extra


def _option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **settings)


_MODEL, _FOLLOWING, _MEASURING, _MAP = "The model", "Following the app's tables", "Measuring", "The map"

Database = Annotated[
    str | None,
    typer.Option(
        help="Where writes are kept: postgresql://… or an SQLite file. By default MODEL.sqlite.",
        metavar="URL",
        envvar="PLACEWALK_DATABASE",
    ),
]
AllowNoPrivacy = Annotated[
    bool, _option(_MODEL, "Allow a model that shows people's homes to anyone.", "--allow-no-privacy")
]
DropCheckins = Annotated[
    bool, _option(_MODEL, "After a refit, delete the old check-ins that it holds from the database.", "--drop-checkins")
]
Follow = Annotated[
    str | None,
    _option(_FOLLOWING, "The app's table of check-ins.", metavar="URL#TABLE", envvar="PLACEWALK_FOLLOW"),
]
FollowFeedback = Annotated[str | None, _option(_FOLLOWING, "Its table of feedback.", metavar="TABLE")]
FollowVenues = Annotated[str | None, _option(_FOLLOWING, "Its table of venues.", metavar="TABLE")]
Columns = Annotated[
    list[str] | None, _option(_FOLLOWING, "A column's name, as in user=who or venues.name=title.", metavar="ROLE=NAME")
]
Attributes = Annotated[list[str] | None, _option(_FOLLOWING, "A further column of the venues to keep.", metavar="NAME")]


def serve(
    model: ModelArgument,
    host: Annotated[str, typer.Option(help="Any but loopback needs PLACEWALK_API_KEY to be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="How many processes answer; each uses a core.")] = 1,
    database: Database = None,
    log_reads: Annotated[
        bool, typer.Option("--log-reads", help="Log every request, not only writes and errors.")
    ] = False,
    compare: Annotated[str, _option(_MODEL, "Further methods to fit on the same data.", metavar="A,B")] = "",
    refit_every: Annotated[str | None, _option(_MODEL, "Refit when the file is this old.", metavar="6h")] = None,
    drop_checkins: DropCheckins = False,
    gate: Annotated[bool, _option(_MODEL, "Refuse a new file that looks broken. On by default.")] = True,
    allow_no_privacy: AllowNoPrivacy = False,
    start_afresh: Annotated[
        bool, _option(_MODEL, "Forget the database that the model was served with, erasures too.", "--start-afresh")
    ] = False,
    open_regions: Annotated[
        int, typer.Option(min=1, help="The most regions of a folder that a worker keeps open.", rich_help_panel=_MODEL)
    ] = 4,
    follow: Follow = None,
    follow_feedback: FollowFeedback = None,
    follow_venues: FollowVenues = None,
    column: Columns = None,
    attribute: Attributes = None,
    measure: Annotated[
        str | None, _option(_MEASURING, "Keep each list this long, to see what it led to.", metavar="30d")
    ] = None,
    variant: Annotated[
        list[str] | None,
        _option(_MEASURING, "Answer a share of the users with another model.", metavar="NAME=FILE_OR_METHOD:10%"),
    ] = None,
    tiles: Annotated[
        str | None,
        _option(
            _MAP,
            "Streets: a PMTiles file, or a URL with {z}, {x} and {y}. Without it the map offers OpenStreetMap.",
            metavar="FILE|URL",
        ),
    ] = None,
    tiles_credit: Annotated[str, _option(_MAP, "The credit that the tiles' owner asks for.", metavar="TEXT")] = "",
    open_map: Annotated[bool, _option(_MAP, "Open the map in a browser once ready.", "--open")] = False,
) -> None:
    """Serve recommendations, live writes and the map over HTTP."""
    require_service("The service")
    from placewalk.service.app import Settings
    from placewalk.service.following.tables import FollowedTables
    from placewalk.service.policy import Policy, duration_s
    from placewalk.service.quality.experiment import Experiment
    from placewalk.service.server import Service, run

    _refuse_for_folder(model, compare=compare, refit_every=refit_every, drop_checkins=drop_checkins, follow=follow)
    _refuse_for_folder(model, measure=measure, variant=variant, tiles=tiles, open=open_map)
    if drop_checkins and not refit_every:
        raise InputError("--drop-checkins acts after a refit. Add --refit-every, or pass it to `placewalk refit`.")
    policy = Policy(
        gate=gate,
        allow_no_privacy=allow_no_privacy,
        start_afresh=start_afresh,
        follow=FollowedTables.parse(follow, follow_feedback, follow_venues, column or [], attribute or []),
        refit_every_s=duration_s(refit_every, "--refit-every"),
        drop_checkins=drop_checkins,
        measure_s=duration_s(measure, "--measure"),
        experiment=Experiment.parse(variant) if variant else None,
        open_regions=open_regions,
    )
    # The key has no option, since every user of a machine can read a command line.
    settings = Settings(os.environ.get("PLACEWALK_API_KEY", "").strip() or None, tiles, tiles_credit, log_reads)
    service = Service(model, host, port, database, compare.replace(",", " ").split(), policy, settings)
    run(service, workers, lambda url: open_map and webbrowser.open(url))


def refit(
    model: ModelArgument,
    out: Annotated[Path | None, typer.Option(help="By default MODEL itself, which a running service takes up.")] = None,
    database: Database = None,
    drop_checkins: DropCheckins = False,
    follow: Follow = None,
    follow_feedback: FollowFeedback = None,
    follow_venues: FollowVenues = None,
    column: Columns = None,
    attribute: Attributes = None,
) -> None:
    """Merge the service's recorded writes into a new model file."""
    require_service("Refitting")
    from placewalk.service.following.tables import FollowedTables
    from placewalk.service.policy import Policy
    from placewalk.service.refitting import refit_file
    from placewalk.service.regional import refit_folder

    _refuse_for_folder(model, drop_checkins=drop_checkins, follow=follow)
    tables = FollowedTables.parse(follow, follow_feedback, follow_venues, column or [], attribute or [])
    if model.is_dir():
        described = refit_folder(model, out or model, database, progress_bars)
        counts = [described[name] for name in ("checkins", "users", "venues")]
    else:
        policy = Policy(follow=tables, drop_checkins=drop_checkins)
        dataset = refit_file(model, out or model, database, progress_bars, policy=policy).dataset
        counts = [dataset.checkin_count, dataset.user_count, dataset.venue_count]
    note("Wrote {}: {:,} check-ins by {:,} users at {:,} venues.".format(out or model, *counts))


def _refuse_for_folder(model: Path, **options: Any) -> None:
    for name, value in options.items():
        if value and model.is_dir():
            raise InputError(f"--{name.replace('_', '-')} needs a single model, and {model} is a folder. Leave it out.")


def require_service(feature: str) -> None:
    """Raises InputError unless the libraries of the extra "serve" are installed."""
    for module in ("fastapi", "uvicorn", "sqlalchemy", "prometheus_client"):
        require_extra("serve", module, feature)
