"""The operator's commands: `check`, `accept` and `experiments`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from placewalk.cli.commands.serve import AllowNoPrivacy, Database, require_service
from placewalk.cli.console import note
from placewalk.cli.output import PlainFormatOption
from placewalk.cli.parsing import ModelArgument
from placewalk.errors import InputError
from placewalk.terminal import aligned

if TYPE_CHECKING:
    from placewalk.service.quality.analysis import Estimate


def check(
    new: Annotated[Path, typer.Argument(help="The new model file.", show_default=False)],
    against: Annotated[Path, typer.Option(help="The model that it would replace.", metavar="OLD", show_default=False)],
    database: Database = None,
    allow_no_privacy: AllowNoPrivacy = False,
) -> None:
    """Check a new model as the service does before it swaps. Exits with 1 if the service would refuse it."""
    require_service("Checking a model")
    from placewalk.service.checking import check_files

    checks = check_files(new, against, database, allow_no_privacy)
    rows = [(each.name, _figure(each.old), _figure(each.new), "fails" if each.problem else "passes") for each in checks]
    print(*aligned([("check", "old", "new", ""), *rows], right={1, 2}), sep="\n")
    if problems := [each.problem for each in checks if each.problem]:
        note("\n".join([f"{new} would be refused.", *problems]))
        raise typer.Exit(1)


def accept(model: ModelArgument, database: Database = None, allow_no_privacy: AllowNoPrivacy = False) -> None:
    """Make the service take up a model file that it has refused."""
    require_service("Accepting a model")
    from placewalk.service.checking import accept_file

    accept_file(model, database, allow_no_privacy)
    note(f"{model} is now the last good model. A running service takes it up by itself.")


def experiments(model: ModelArgument, database: Database = None, format: PlainFormatOption = "table") -> None:
    """Report how often each variant's lists led to a check-in or a save."""
    require_service("Reporting on experiments")
    from placewalk.service.quality.reports import experiment_report
    from placewalk.service.swaps.last_good import existing_store

    with existing_store(model, database) as store:
        report = experiment_report(store)
    if report.experiment is None:
        raise InputError("No experiment has run on this database. Start one with `placewalk serve --variant`.")
    if format == "json":
        print(report.model_dump_json(indent=2))
        return
    rows = [("variant", "share", "users", "lists", "rate (95% interval)", "against the control", "verdict")]
    for each in report.variants:
        counts = f"{each.share:.0%}", f"{each.users:,}", f"{each.lists:,}"
        rows.append((each.name, *counts, _percents(each.rate), _percents(each.difference, "+"), each.verdict))
    print(*aligned(rows, right={1, 2, 3}), sep="\n")
    for warning in report.warnings:
        note(warning)


def _figure(value: float | None) -> str:
    if value is None or isinstance(value, bool):
        return {None: "", True: "on", False: "off"}[value]
    return f"{value:.0%}" if isinstance(value, float) else f"{value:,}"


def _percents(estimate: "Estimate | None", sign: str = "") -> str:
    if estimate is None:
        return ""
    return f"{estimate.value:{sign}.1%} ({estimate.low:{sign}.1%} to {estimate.high:{sign}.1%})"
