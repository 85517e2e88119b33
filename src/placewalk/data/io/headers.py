"""Finds a table's header, and checks that its columns fill the roles that the table needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from placewalk.data.io import roles as column_roles
from placewalk.data.io.layouts import LAYOUTS, PersonalExport, fits, layouts_of, personal_export, roles_in
from placewalk.data.io.nested import Column
from placewalk.data.io.schemas import CHECKINS, FRIENDS, SCHEMAS, VENUES, TableSchema, plain
from placewalk.errors import InputError, suggest

MAX_COLUMNS = 1000
HEAD_ROWS = 100  # A header is looked for among these.

Rows = Sequence[Sequence[str]]


class MissingColumnError(InputError):
    """Says that a table lacks a column that it needs."""


class CatalogueError(InputError):
    """Says that a source given as check-ins is a table of venues."""


@dataclass
class Header:
    """Holds a table's columns and their roles. Both may grow while a table is read, as more keys come to light."""

    columns: list[Column]
    roles: dict[str, Column]
    layout: str | None = None
    export: PersonalExport | None = None


@dataclass(frozen=True)
class HeaderRow:
    """Says where the data begins in rows of text, and what its columns are called."""

    names: list[str]
    first_row: int
    numbered: dict[str, int] | None = None  # The column of each role, where the rows have no names.
    layout: str | None = None


@dataclass(frozen=True)
class ColumnSpec:
    """Holds a kind of table, with what the user said about the files."""

    schema: TableSchema
    columns: Mapping[str, str | int | None] = field(default_factory=dict)  # The keys are `role` or `table.role`.
    layout: str | None = None
    encoding: str | None = None
    attributes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.layout is not None and self.layout not in LAYOUTS:
            raise InputError(f"There is no layout {self.layout!r}. {suggest(self.layout, LAYOUTS)}")
        try:
            b"?".decode(self.encoding or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise InputError(f"There is no encoding {self.encoding!r}. Give one such as cp1251 or shift_jis.") from None
        for key in self.columns:
            known = {name: None for each in SCHEMAS.values() for role in each.roles for name in _keys(each, role)}
            if key not in known:
                raise InputError(f"No column can have the role {key!r}. {suggest(key, known)}")

    def chosen(self) -> dict[str, str]:
        """Returns the user's choice of a column for each role, where empty text means no column."""
        keys = ((role, key) for role in self.schema.roles for key in _keys(self.schema, role)) if self.columns else ()
        return {role: str(self.columns[key] or "") for role, key in keys if key in self.columns}

    def option_for(self, role: str) -> str:
        """Returns the start of the option that names a role's column, such as `--column venues.name=`."""
        return f"--column {_keys(self.schema, role)[0]}="

    def header_of(self, columns: list[Column], row: HeaderRow | None = None) -> Header:
        """Returns the checked header of a table with these columns."""
        if row and row.numbered is not None:
            by_path = {column.path: column for column in columns}
            roles = {role: by_path[(str(number),)] for role, number in row.numbered.items()}
            return self._checked(Header(columns, roles, row.layout))
        roles = self._roles(columns)
        if self.schema is FRIENDS and len(columns) == 2 and not roles:
            roles = {"user": columns[0], "friend": columns[1]}
        export = personal_export(columns) if self.schema is CHECKINS and "user" not in roles else None
        return self._checked(Header(columns, roles, export=export))

    def extend(self, header: Header, columns: list[Column]) -> None:
        """Adds the keys that a later part of the table has brought. A role that has a column keeps it."""
        known = {column.path for column in header.columns}
        if new := [column for column in columns if column.path not in known]:
            header.columns += new
            found = self._roles([*{column.path: column for column in header.roles.values()}.values(), *new])
            header.roles |= {
                role: column for role, column in found.items() if column in new and role not in header.roles
            }

    def _roles(self, columns: Sequence[Column]) -> dict[str, Column]:
        chosen = self.chosen()
        roles = column_roles.recognise(columns, self.schema, chosen)
        if "position" in self.schema.roles:
            roles = column_roles.settle_position(roles, columns, chosen)
        return roles | dict(column_roles.details(roles, columns, self.schema, chosen, self.attributes))

    def find_header(self, rows: Rows) -> HeaderRow:
        """Returns the header of a table that begins with these rows, which may hold titles, names or only data."""
        rows = [[cell.strip() for cell in row] for row in rows]
        if not any(map(any, rows)):
            raise InputError("it is empty. Check that it was saved or exported whole.")
        check_width(max(map(len, rows)))
        best = max(range(len(rows)), key=lambda row: self.likeness(rows[row]))
        roles = self._roles_by_name(rows[best])
        by_name = {role for role in roles if not self.chosen().get(role, "").isdecimal()}
        is_data = self._is_a_pair(rows[best], rows)
        if is_data or not by_name or (len(by_name) < 2 and self.lacking(roles)):
            if header := self._headerless(rows):
                return header
            best = best if by_name else max(range(len(rows)), key=lambda row: sum(map(bool, rows[row])))
        return HeaderRow(list(rows[best]), best + 1)

    def likeness(self, row: Sequence[str]) -> int:
        """Returns how many of this table's roles a row's cells name."""
        return len(self._roles_by_name(row))

    def is_header(self, row: Sequence[str]) -> bool:
        """Returns whether a row's cells name every role that this table needs."""
        roles = self._roles_by_name(row)
        return bool(roles) and not self.lacking(roles)

    def _roles_by_name(self, row: Sequence[str]) -> dict[str, Column]:
        names = [name[:200] for name in row[: MAX_COLUMNS + 1]]
        if not self.columns and not column_roles.knows_any(names, self.schema):  # Most rows are data.
            return {}
        columns = [Column(name, (str(number),)) for number, name in enumerate(names)]
        return column_roles.recognise(columns, self.schema, self.chosen())

    def _is_a_pair(self, row: Sequence[str], rows: Rows) -> bool:
        """`user1, user2` is a pair of friends, not a header, if these people have other friends too."""
        return self.schema is FRIENDS and any(other != row and {*other} & {*row} - {""} for other in rows)

    def _headerless(self, rows: Rows) -> HeaderRow | None:
        first_row = next((number for number, row in enumerate(rows) if any(row) and row[0][:1] != "#"), 0)
        filled = [row for row in rows[first_row:] if any(row)]
        width = sorted(map(_filled_width, filled))[len(filled) // 2]
        filled = [row[:width] for row in filled]
        numbered = {role: int(choice) - 1 for role, choice in self.chosen().items() if choice.isdecimal()}
        if numbered and not self.lacking(numbered):
            width = max(map(len, rows))
            return _numbered_header(width, first_row, numbered)
        layouts = layouts_of(self.schema)
        for name in [self.layout] if self.layout in layouts else layouts:
            columns = layouts[name]
            fitting = [fits(columns, row) for row in filled if _filled_width(row) == width]
            # A first row that does not fit may be a header of unknown names, in another order.
            if name == self.layout or (fitting and fitting[0] and 2 * sum(fitting) > len(fitting)):
                roles = {role: at for role, at in roles_in(columns).items() if role not in self.chosen()}
                extra = [at + 1 for at in numbered.values() if at < max(map(len, rows))]
                return _numbered_header(max([len(columns), *extra]), first_row, roles | numbered, name)
        return None

    def lacking(self, roles: Mapping[str, object]) -> list[str]:
        """Returns the required roles that are not among these. A column of `friends` stands in for one of `friend`."""
        return [role for role in self.schema.required if role not in roles and f"{role}s" not in roles]

    def _checked(self, header: Header) -> Header:
        roles, chosen = header.roles, self.chosen()
        seen = f"Its columns are {listed(header.columns)}."
        for role, choice in chosen.items():
            if choice and role not in roles and not (role == "position" and roles.keys() & {"latlon", "lonlat"}):
                raise InputError(f"it has no column {choice!r} to use as {role}. {seen} Name one of them.")
        lacking = self.lacking(roles | {"user": None} if header.export else roles)
        if lacking and self.schema is CHECKINS:
            _refuse_known_mistakes(header)
        if lacking or not roles:
            role = lacking[0] if lacking else next(iter(self.schema.roles))
            cure = (
                f"Name it with {self.option_for(role)}NAME. If there is no header, give column numbers, or a --layout."
            )
            cure = cure if self.schema.name in SCHEMAS else "Add it."
            raise MissingColumnError(f"it has no {role} column. {seen} {cure}")
        if ("lat" in roles) != ("lon" in roles):
            option = self.option_for("lon" if "lat" in roles else "lat")
            raise InputError(f"it has only one of lat and lon. {seen} Name the other with {option}NAME.")
        names = [plain(column.name) for column in header.columns if "." not in column.name]
        for role, column in roles.items():
            # The check-ins decide between two columns that could be a venue's id, unless those have the very same name.
            is_candidate_id = self.schema is VENUES and role == "venue" and plain(column.name) == "id"
            if role not in chosen and "." not in role and not is_candidate_id and names.count(plain(column.name)) > 1:
                raise InputError(f"it has two columns named {column.name!r}. Rename or remove one.")
        return header


def listed(columns: Sequence[Column]) -> str:
    """Returns the names of the first columns that hold plain values, for a message."""
    names = [f"{column.name!r:.60}" for column in columns if not column.is_object]
    return ", ".join(names[:30]) + ", …" * (len(names) > 30)


def _refuse_known_mistakes(header: Header) -> None:
    """Says what a source is, if it is a well-known kind of file that holds no check-ins."""
    names = {plain(column.name) for column in header.columns if column.name}
    if names == {"businessid", "date"}:
        raise InputError("Yelp's check-in file names no users. Give its reviews or tips as the check-ins.")
    if "venue" not in header.roles and ("latitudee7" in names or header.export):
        raise MissingColumnError(
            "it is one person's location history, and names no places. Give a Timeline export with visits."
        )
    ids = column_roles.candidates(header.columns, VENUES).get("venue")
    roles = {role.partition(".")[0] for role in header.roles}
    is_described = roles & {"name", "category", "tag"} and roles & {"lat", *column_roles.POSITION_ROLES}
    if ids and is_described and not roles & {"user", "time", "date"} and len({*ids[0].sample}) == len(ids[0].sample):
        raise CatalogueError(
            "it has no user column and no times, so it seems to be a table of venues. Give it as --venues (venues= in"
            " Python), with or without check-ins. If it does hold check-ins, give --column user=NAME."
        )


def _keys(schema: TableSchema, role: str) -> list[str]:
    """Returns how the user names a role: bare for the command's main table, and with the table in front for any."""
    return [role, f"{schema.name}.{role}"] if schema.name in ("checkins", "queries") else [f"{schema.name}.{role}"]


def _numbered_header(width: int, first_row: int, roles: Mapping[str, int], layout: str | None = None) -> HeaderRow:
    names = [f"column {number + 1}" for number in range(width)]
    return HeaderRow(names, first_row, {role: at for role, at in roles.items() if 0 <= at < width}, layout)


def _filled_width(row: Sequence[str]) -> int:
    return max((number + 1 for number, cell in enumerate(row) if cell), default=0)


def check_width(width: int) -> None:
    """Refuses a table with too many columns."""
    if width > MAX_COLUMNS:
        raise InputError(f"it has over {MAX_COLUMNS:,} columns, which is the limit. Keep only the ones you need.")
