"""The argument and options of every command that reads check-ins, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from placewalk.errors import InputError

if TYPE_CHECKING:
    from placewalk.data.dataset import Dataset


def _reading(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading", show_default=False)


def _cut(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Cuts", show_default=False)


@dataclass(frozen=True, repr=False)  # A URL may hold a password.
class DataSource:
    """Holds what the user said about the data. Each field is an argument or option of the command line."""

    checkins: Annotated[
        str | None,
        typer.Argument(
            help="A file of check-ins, or a database URL. With --venues it may be left out.", show_default=False
        ),
    ] = None
    friends: Annotated[str | None, _reading("Pairs of friends.", "FILE")] = None
    venues: Annotated[str | None, _reading("Venues: positions, names, categories, hours.", "FILE")] = None
    feedback: Annotated[str | None, _reading("Dismissals, saves, likes and ratings.", "FILE")] = None
    timezone: Annotated[str | None, _reading("The zone of times that name none; else UTC.", "ZONE")] = None
    date_order: Annotated[str | None, _reading("For dates such as 01/02/2024.", "dmy|mdy")] = None
    column: Annotated[
        list[str] | None, _reading("A column's name or number, as in user=who or venues.name=4.", "ROLE=NAME")
    ] = None
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            "--attribute",
            "--attributes",
            help="A column of the venues to keep. Everyone who gets a list sees it.",
            metavar="NAME",
            rich_help_panel="Reading",
        ),
    ] = None
    layout: Annotated[str | None, _reading("If headerless: snap, tsmc, foursquare, vldb, vldb-split.", "NAME")] = None
    encoding: Annotated[str | None, _reading("Of text that is not UTF-8, UTF-16 or Windows-1252.", "NAME")] = None
    table: Annotated[str | None, _reading("The table, sheet, archived file or key with the check-ins.", "NAME")] = None
    query: Annotated[str | None, _reading("Selects the check-ins from a database.", "SQL")] = None
    city: Annotated[str | None, _cut("Only this city; `placewalk datasets` lists them.", "NAME")] = None
    bbox: Annotated[str | None, _cut("Only this area: south, west, north, east.", "S,W,N,E")] = None
    since: Annotated[str | None, _cut("Only check-ins from this time on.", "TIME")] = None
    until: Annotated[str | None, _cut("Only check-ins before this time.", "TIME")] = None
    min_user_checkins: Annotated[int | None, _cut("Only users with so many check-ins.", "N")] = None
    min_venue_checkins: Annotated[int | None, _cut("Only venues with so many check-ins.", "N")] = None

    def load(self, **instead: Any) -> "Dataset":
        """Returns the Dataset. Any keywords of `load` take the place of the user's."""
        from placewalk.data.loading import load

        return load(**self.arguments() | instead)

    def sources(self) -> list[str]:
        """Returns the files and URLs that were named."""
        return [source for source in (self.checkins, self.friends, self.venues, self.feedback) if source]

    def arguments(self) -> dict[str, Any]:
        """Returns the fields as the keywords that `load` and `read` take."""
        arguments = {name: value for name, value in asdict(self).items() if value is not None}
        pairs = [each.partition("=") for each in arguments.pop("column", [])]
        if malformed := [role for role, equals, _ in pairs if not equals]:
            raise InputError(f"--column cannot be {malformed[0]!r}. Give a role and a name, as in user=who.")
        arguments["columns"] = {role.strip(): name.strip() for role, _, name in pairs}
        arguments["attributes"] = [name for each in arguments.pop("attribute", []) for name in each.split(",")]
        return arguments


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
