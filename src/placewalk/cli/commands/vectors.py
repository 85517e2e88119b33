"""The command `vectors`."""

from pathlib import Path
from typing import Annotated

import typer

from placewalk.cli.output import check_output
from placewalk.cli.parsing import ModelArgument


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
