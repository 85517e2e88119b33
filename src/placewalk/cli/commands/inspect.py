"""`placewalk inspect`: how the data was understood, and what it holds."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from placewalk.cli.data_options import DataSource, reads_data
from placewalk.cli.output import PlainFormatOption
from placewalk.errors import InputError
from placewalk.terminal import aligned, printable

if TYPE_CHECKING:
    from placewalk.data.loading.report import LoadReport


@reads_data
def inspect(data: DataSource, format: PlainFormatOption = "table") -> None:
    """Show how check-ins are understood and what they hold, or what a model file holds."""
    from placewalk.data.loading.checkins import read
    from placewalk.data.summary import summarise
    from placewalk.model.file import is_model_file

    account = None
    if is_model_file(data.checkins):
        from placewalk.model.model import open_model

        if data != DataSource(data.checkins):
            raise InputError("A model file holds its own data. Leave out the options for reading and cutting.")
        model = open_model(data.checkins)
        figures = model.describe() | summarise(model.dataset)
    else:
        dataset, account = read(**data.arguments())
        account.tell()
        figures = summarise(dataset)

    if format == "json":
        print(json.dumps([figures | (_as_json(account) if account else {})], indent=2))
        return
    for table in account.tables() if account else ():
        print(printable(f"{table.source} ({table.form})"))
        rows = [[name, role or "(ignored)"] for name, role in table.columns]
        print(*aligned([["column", "read as"], *rows]), "", sep="\n")
    print(*aligned([[name.replace("_", " "), _text(value)] for name, value in figures.items()]), sep="\n")


def _as_json(account: "LoadReport") -> dict[str, Any]:
    tables = [asdict(table) | {"rows_kept": table.rows_kept} for table in account.tables()]
    return {"tables": tables, "cuts": [cut._asdict() for cut in account.cuts]}


def _text(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{round(value, 4):,}"
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)
