from pathlib import Path
from typing import Annotated

import typer

from placewalk.cli.output import Format, FormatOption, check_output, show
from placewalk.cli.parsing import ModelArgument


def similar(
    model_path: ModelArgument,
    venue: Annotated[str, typer.Option(metavar="ID", help="The venue to compare with.", show_default=False)],
    k: Annotated[int, typer.Option("-k", help="How many places.")] = 10,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Who asks: their own private venues count.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the places most like a venue, by a method that learns vectors."""
    from placewalk.model.model import open_model

    show(open_model(model_path).similar(venue, k, user), format)


def vectors(
    model_path: ModelArgument,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Ends in .parquet, or .txt or .vec for word2vec.", show_default=False)
    ],
) -> None:
    """Export the vectors of users and public venues."""
    from placewalk.model.model import open_model

    check_output(out, model_path)
    open_model(model_path).export_vectors(out)
