"""`placewalk inspect`: how the data was understood, and what it holds."""

import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from placewalk.cli.console import note
from placewalk.cli.data_options import DataSource, reads_data
from placewalk.cli.output import PlainFormatOption
from placewalk.errors import InputError
from placewalk.terminal import aligned, printable

if TYPE_CHECKING:
    from placewalk.data.loading.diagnostics.report import LoadReport
    from placewalk.data.loading.loader import Loaded

_MAX_COLUMNS_SHOWN = 60  # An export of OpenStreetMap has a thousand tags.


@reads_data
def inspect(data: DataSource, format: PlainFormatOption = "table") -> None:
    """Show how check-ins or venues are understood and what they hold, or what a model file holds."""
    from placewalk.data.summary import summarise
    from placewalk.model.file import is_model_file

    report = None
    if data.checkins and is_model_file(data.checkins):
        from placewalk.regions.model import RegionalModel, open_model

        if data != DataSource(data.checkins):
            raise InputError("A model file holds its own data. Leave out the options for reading and cutting.")
        model = open_model(data.checkins)
        figures = model.describe() | ({} if isinstance(model, RegionalModel) else summarise(model.dataset))
    else:
        dataset, report = _read(data)
        report.log()
        figures = summarise(dataset)

    if format == "json":
        print(json.dumps([figures | (_as_json(report) if report else {})], indent=2))
        return
    for table in report.tables() if report else ():
        print(printable(f"{table.source} ({table.form})"))
        rows = [[name, role or "(ignored)"] for name, role in table.columns]
        if len(rows) > _MAX_COLUMNS_SHOWN:
            used = [[name, role] for name, role in table.columns if role]
            rows = [*used, [f"{len(rows) - len(used):,} others", "(ignored)"]]
        print(*aligned([["column", "read as"], *rows]), "", sep="\n")
    print(*aligned([[name.replace("_", " "), _text(value)] for name, value in figures.items()]), sep="\n")


def _read(data: DataSource) -> "Loaded":
    """Reads the data. A venue table may stand in the place of the check-ins, since nothing is fitted on it here."""
    from placewalk.data.io.headers import CatalogueError
    from placewalk.data.loading import read

    try:
        return read(**data.arguments())
    except CatalogueError:
        if data.venues:
            raise
    note("It has no user column and no times, so it is read as a table of venues. Other commands take it as --venues.")
    return read(**replace(data, checkins=None, venues=data.checkins).arguments())


def _as_json(report: "LoadReport") -> dict[str, Any]:
    tables = [asdict(table) | {"rows_kept": table.rows_kept} for table in report.tables()]
    return {"tables": tables, "cuts": [cut._asdict() for cut in report.cuts]}


def _text(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{round(value, 4):,}"
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)
