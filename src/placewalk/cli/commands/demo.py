"""The command `demo`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.errors import InputError
from placewalk.parallel.threads import core_count

_REGULAR = "u0001"
_NEWCOMER = "newcomer"
_FRIDAY_EVENING = "2024-09-27T19:00:00"
_AFTER_MIDNIGHT = "2024-09-28T00:30:00"
_MARKER = "SIMULATED.txt"


def demo(
    folder: Annotated[Path, typer.Option("--out", help="Where to leave the files.")] = Path("placewalk-demo"),
    serve: Annotated[bool, typer.Option("--serve", help="Then open the map in a browser.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --serve; 0 takes a free one.")] = 8000,
) -> None:
    """Simulate a city, fit it and ask it. Nothing is downloaded."""
    import placewalk
    from placewalk.data.io.export import write_parts
    from placewalk.datasets.simulated import CENTRE, TIMEZONE

    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise InputError(f"{folder} holds files that the demo did not make. Name a new folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_text("Simulated by `placewalk demo`, which writes these files anew each time.\n")
    paths = _table_paths(folder)
    note("Simulating a city. Its people and places are made up.")
    city = placewalk.simulate_city()
    for table, path in zip((*city, placewalk.simulate_feedback(city.checkins)), paths, strict=True):
        write_parts([table], path)
    with _compiling_ahead(folder):
        model = placewalk.fit(placewalk.load(*paths, timezone=TIMEZONE), progress=progress_bars)
        model.save(model_path := folder / "city.placewalk")
        _ask(model)
    checkins, friends, venues, _, saved = (quote(str(path)) for path in (*paths, model_path))
    near = f"--near {CENTRE[0]},{CENTRE[1]}"
    print(
        f"\nThe files are in {folder}. Try:\n",
        f"  placewalk recommend {saved} --user {_REGULAR} {near} --category food --surprise 0.5",
        f"  placewalk recommend {saved} --user {_REGULAR} {near} --text coffee",
        f"  placewalk locals {saved} {near}",
        f"  placewalk evaluate {checkins} --friends {friends} --venues {venues} --out report",
        f"  placewalk serve {saved}",
        sep="\n",
    )
    if serve:
        from placewalk.cli.commands.serve import serve as start_serving

        start_serving(model_path, port=port, open_map=True, compare="tlorw")


def _table_paths(folder: Path) -> list[Path]:
    return [folder / f"{name}.csv" for name in ("checkins", "friends", "venues", "feedback")]


def _ask(model: Any) -> None:
    from placewalk.datasets.simulated import CENTRE

    for title, user in ((f"New places for a regular, {_REGULAR}", _REGULAR), ("For a newcomer", _NEWCOMER)):
        print(f"\n{title}, in the centre on a Friday evening:\n")
        print(places := model.recommend(user, CENTRE, time=_FRIDAY_EVENING, destinations_only=True, k=5))
    dismissed = places[0]
    model.feedback(_NEWCOMER, dismissed.venue, "dismiss")
    print(
        f"\nThe newcomer dismisses {dismissed.name}, and later asks what is known to be open at half past midnight:\n"
    )
    print(model.recommend(_NEWCOMER, CENTRE, time=_AFTER_MIDNIGHT, open="known", destinations_only=True, k=5))


@contextmanager
def _compiling_ahead(folder: Path) -> Iterator[None]:
    """Asks an untrained model the same questions on another core, so that their code is compiled during the fit."""
    if core_count() == 1:
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, str(folder.resolve())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    import placewalk
    from placewalk.datasets.simulated import TIMEZONE

    _ask(placewalk.fit(placewalk.load(*_table_paths(Path(sys.argv[1])), timezone=TIMEZONE), lessons=0))
