"""The `placewalk` command. Commands import what they need when they run, so that --help is instant."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

import placewalk
from placewalk.cli import console
from placewalk.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for path in [
    "demo.demo",
    "inspect.inspect",
    "fit.fit",
    "recommend.recommend",
    "insight.trust",
    "insight.locals_",
    "vectors.similar",
    "vectors.vectors",
    "methods.methods",
    "evaluate.evaluate",
    "evaluate.tune",
    "serve.serve",
    "serve.refit",
    "datasets.datasets",
]:
    module, name = path.split(".")
    with suppress(ModuleNotFoundError):
        command = getattr(import_module(f"placewalk.cli.{module}"), name)
        app.add_typer(command, name=name) if name == "datasets" else app.command(name.rstrip("_"))(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"placewalk {placewalk.__version__}")
        raise typer.Exit


@app.callback()
def _placewalk(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Which places near here should this person go to? Start with `placewalk demo`."""


def main(arguments: list[str] | None = None) -> None:
    with console.showing_notes():
        try:
            app(arguments, prog_name="placewalk")
        except (InputError, OSError) as error:
            console.note(f"Error: {error}")
            sys.exit(2)
