"""`placewalk fit`: learns from the data, and writes a model file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.data_options import DataSource, reads_data
from placewalk.cli.output import check_output
from placewalk.cli.parsing import metres, settings
from placewalk.errors import InputError


def _regions(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Too many check-ins for one model", **more)


@reads_data
def fit(
    data: DataSource,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write, or folder.", show_default=False)],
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
    regions: Annotated[bool, _regions("Write a folder, with a model for each region.", "--regions")] = False,
    region_checkins: Annotated[
        int | None, _regions("The most check-ins in one region.", metavar="N", show_default="5,000,000")
    ] = None,
    margin: Annotated[
        str | None, _regions("How far a region sees past its borders.", metavar="DISTANCE", show_default="5km")
    ] = None,
    cluster: Annotated[str | None, _regions("Fit them on this Dask scheduler's workers.", metavar="ADDRESS")] = None,
) -> None:
    """Learn from check-ins or a table of venues, and write a model file."""
    from placewalk.methods.registry import DEFAULT_METHOD, make_method
    from placewalk.model.model import fit

    chosen, kept = make_method(method or DEFAULT_METHOD, settings(parameters)), settings(defaults)
    sizes = {"most_checkins": region_checkins, "margin_m": metres(margin), "cluster": cluster}
    given: dict[str, Any] = {name: value for name, value in sizes.items() if value is not None}
    if regions:
        from placewalk.regions.fitting import fit_regions

        given |= {"checkins": None, "seed": seed, "privacy": privacy, "defaults": kept, "threads": threads}
        count = len(fit_regions(**given | data.arguments(), out=out, method=chosen, progress=progress_bars).regions())
        where = f"{count:,} region{'s' * (count > 1)}"
        note(f"Fitted {chosen.name} in {where} and wrote {out}. It holds the check-ins, so treat it as personal data.")
        return
    if given:
        raise InputError("--region-checkins, --margin and --cluster are for regions. Add --regions, or drop them.")
    check_output(out, *data.sources())
    model = fit(data.load(), chosen, seed=seed, privacy=privacy, defaults=kept, threads=threads, progress=progress_bars)
    model.save(out)
    caution = " It holds the check-ins, so treat it as personal data." if data.sources() != [data.venues] else ""
    note(f"Fitted {chosen.name} and wrote {out}.{caution}")
