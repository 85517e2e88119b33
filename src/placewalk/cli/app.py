"""The `placewalk` command. Commands import what they need when they run, so that --help is instant."""

import sys
from typing import Annotated

import typer

import placewalk
from placewalk.cli import console
from placewalk.cli.commands import (
    datasets,
    demo,
    discovery,
    evaluate,
    fit,
    inspect,
    methods,
    operate,
    recommend,
    serve,
    trust,
    vectors,
)
from placewalk.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.command()(demo.demo)
app.command()(inspect.inspect)
app.command()(fit.fit)
app.command()(recommend.recommend)
app.command()(trust.trust)
app.command("locals")(trust.locals_)
app.command()(discovery.similar)
app.command()(discovery.trending)
app.command()(discovery.categories)
app.command()(discovery.itinerary)
app.command()(vectors.vectors)
app.command()(methods.methods)
app.command()(evaluate.evaluate)
app.command()(evaluate.tune)
app.command()(serve.serve)
app.command()(serve.refit)
app.command()(operate.check)
app.command()(operate.accept)
app.command()(operate.experiments)
app.add_typer(datasets.datasets, name="datasets")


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
    """Runs the command line. Bad input ends in one line of explanation and the exit status 2."""
    with console.showing_notes():
        try:
            app(arguments, prog_name="placewalk")
        except (InputError, OSError) as error:
            console.note(f"Error: {error}")
            sys.exit(2)
