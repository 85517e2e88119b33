"""The argument and options of every command that reads check-ins, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from placewalk.data.dataset import Dataset


def _reading(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading", show_default=False)


@dataclass(frozen=True)
class DataSource:
    """What the user said about the data. Each field is an argument or option of the command line."""

    checkins: Annotated[str, typer.Argument(help="A file of check-ins, or a database URL.", show_default=False)]
    friends: Annotated[str | None, _reading("Pairs of friends.", "FILE")] = None
    venues: Annotated[str | None, _reading("Venues: names, categories, positions.", "FILE")] = None
    timezone: Annotated[str | None, _reading("The zone of times that name none; else UTC.", "ZONE")] = None

    def load(self, checkins: str | None = None) -> "Dataset":
        """With `checkins`, that file takes the place of the one given, and all else stays."""
        from placewalk.data.loading import load

        return load(**asdict(self) | {"checkins": checkins or self.checkins})


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the fields of DataSource in place of its parameter `data`, and hands it the DataSource."""
    shared = inspect.signature(DataSource).parameters
    own = [each for each in inspect.signature(command, eval_str=True).parameters.values() if each.name != "data"]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared.values(), *own)]

    @wraps(command)
    def with_data(**given: Any) -> None:
        command(data=DataSource(**{name: given.pop(name) for name in shared}), **given)

    with_data.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_data.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_data
