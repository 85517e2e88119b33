"""`placewalk datasets`: the public datasets, and fetching them."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from placewalk.cli import console
from placewalk.cli.output import Format, FormatOption, show

datasets = typer.Typer()


@datasets.callback(invoke_without_command=True)
def _list(context: typer.Context, format: FormatOption = Format.table) -> None:
    """List the public check-in datasets and whom to cite, or fetch one."""
    if context.invoked_subcommand:
        return
    import polars as pl

    from placewalk.data.loading.filters import CITIES
    from placewalk.datasets.public import PUBLIC

    rows = [(name, each.citation, each.how_to_get) for name, each in PUBLIC.items()]
    show(pl.DataFrame(rows, ["dataset", "citation", "how_to_get"], orient="row"), format)
    console.note(f"--city cuts one of these out of any dataset: {', '.join(CITIES)}.")


@datasets.command()
def fetch(
    name: Annotated[str, typer.Argument(help="gowalla or brightkite.")],
    city: Annotated[str | None, typer.Option(help="Also save this city's part.")] = None,
    folder: Annotated[Path | None, typer.Option(help="Where to keep the files.", show_default="your cache")] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Download from here instead of SNAP.")] = None,
) -> None:
    """Download a dataset, and print the paths of its check-ins and friendships."""
    from platformdirs import user_cache_path

    from placewalk.atomic import replacing
    from placewalk.data.loading import load
    from placewalk.data.loading.filters import city_named
    from placewalk.datasets import public

    city = city and city_named(city)
    folder = folder or user_cache_path("placewalk") / "datasets"
    paths = public.fetch(name, folder, mirror or public.SNAP, console.progress_bars)
    if city:
        checkins, friends = load(*paths, city=city).tables()[:2]
        paths = [folder / f"{name}-{city}-{table}.csv" for table in ("checkins", "friends")]
        for path, table in zip(paths, (checkins.drop("count"), friends.drop("time")), strict=True):
            with replacing(path) as draft:
                table.write_csv(draft)
    print(*paths, sep="\n")
    command = shlex.join(["placewalk", "inspect", str(paths[0]), "--friends", str(paths[1])])
    console.note(f"Please cite {public.PUBLIC[name].citation}. Next: {command}")
