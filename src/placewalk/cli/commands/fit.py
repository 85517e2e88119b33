"""`placewalk fit`: learns from the data, and writes a model file."""

from pathlib import Path
from typing import Annotated

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.data_options import DataSource, reads_data
from placewalk.cli.output import check_output
from placewalk.cli.parsing import settings


@reads_data
def fit(
    data: DataSource,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.", show_default=False)],
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="See `placewalk methods`.", show_default="blend")
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A parameter of the method.")
    ] = None,
    defaults: Annotated[
        list[str] | None,
        typer.Option(
            "--default", metavar="KEY=VALUE", help="A query option that the model keeps, such as radius_m=500."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same data and seed give the same lists.")] = 0,
    privacy: Annotated[bool, typer.Option(help="Show likely homes only to their own visitors.")] = True,
    threads: Annotated[int | None, typer.Option(help="How many cores to use.", show_default="all")] = None,
) -> None:
    """Learn from check-ins or a table of venues, and write a model file."""
    from placewalk.methods.registry import DEFAULT_METHOD, make_method
    from placewalk.model.model import fit

    chosen, kept = make_method(method or DEFAULT_METHOD, settings(parameters)), settings(defaults)
    check_output(out, *data.sources())
    model = fit(data.load(), chosen, seed=seed, privacy=privacy, defaults=kept, threads=threads, progress=progress_bars)
    model.save(out)
    caution = " It holds the check-ins, so treat it as personal data." if data.sources() != [data.venues] else ""
    note(f"Fitted {chosen.name} and wrote {out}.{caution}")
