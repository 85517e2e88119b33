"""Which column is which: by the user's word, by a header, or by a publisher's layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from placewalk.data.io.columns import KINDS, TableSchema, plain
from placewalk.data.io.layouts import LAYOUTS, fits, layouts_of, roles_in
from placewalk.errors import InputError, suggest

MOST_COLUMNS = 1000
HEAD_ROWS = 100  # a header is looked for among these

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    names: list[str]
    roles: dict[str, int]  # the number of each role's column
    first_row: int = 0  # of the data
    layout: str | None = None


@dataclass(frozen=True)
class ColumnSpec:
    """A kind of table, with what the user said about the files."""

    kind: TableSchema
    columns: Mapping[str, str | int | None] = field(default_factory=dict)  # `role` or `kind.role` -> name or number
    layout: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.layout is not None and self.layout not in LAYOUTS:
            raise InputError(f"There is no layout {self.layout!r}. {suggest(self.layout, LAYOUTS)}")
        try:
            b"?".decode(self.encoding or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise InputError(f"There is no encoding {self.encoding!r}. Give one such as cp1251 or shift_jis.") from None
        for key in self.columns:
            known = {name: None for kind in KINDS.values() for role in kind.roles for name in _keys(kind, role)}
            if key not in known:
                raise InputError(f"No column can have the role {key!r}. {suggest(key, known)}")

    def chosen(self) -> dict[str, str]:
        """The user's choice of a column for each role; empty text is none."""
        keys = ((role, key) for role in self.kind.roles for key in _keys(self.kind, role))
        return {role: str(self.columns[key] or "") for role, key in keys if key in self.columns}

    def among(self, names: Sequence[str]) -> Header:
        """The header of a table whose columns have names."""
        _check_width(len(names))
        roles = self._recognised(names)
        if self.kind.name == "friends" and len(names) == 2 and not roles:
            roles = {"user": 0, "friend": 1}
        return self._checked(Header(list(names), roles))

    def above(self, rows: Rows) -> Header:
        """The header of a table that begins with these rows, which may hold titles, column names or only data."""
        rows = [[cell.strip() for cell in row] for row in rows]
        if not any(map(any, rows)):
            raise InputError("it is empty. Check that it was saved or exported whole.")
        _check_width(max(map(len, rows)))
        best = max(range(len(rows)), key=lambda row: self.likeness(rows[row]))
        roles = self._recognised(rows[best])
        by_name = {role for role in roles if not self.chosen().get(role, "").isdecimal()}
        if by_name and not self._lacking(roles) and not self._is_a_pair(rows[best], rows):
            return self._checked(Header(list(rows[best]), roles, best + 1))
        if len(by_name) < 2 or self._is_a_pair(rows[best], rows):
            if header := self._headerless(rows):
                return self._checked(header)
            best = best if by_name else max(range(len(rows)), key=lambda row: sum(map(bool, rows[row])))
        return self._checked(Header(list(rows[best]), roles, best + 1))

    def likeness(self, row: Sequence[str]) -> int:
        """How much a row looks like this table's header."""
        return len(self._recognised(row[: MOST_COLUMNS + 1]))

    def is_header(self, row: Sequence[str]) -> bool:
        roles = self._recognised(row[: MOST_COLUMNS + 1])
        return bool(roles) and not self._lacking(roles)

    def _recognised(self, names: Sequence[str]) -> dict[str, int]:
        names, chosen, roles = [name[:200].strip() for name in names], self.chosen(), dict[str, int]()
        plains = list(map(plain, names))
        for role, choice in chosen.items():
            if choice.isdecimal():
                roles |= {role: int(choice) - 1} if 0 < int(choice) <= len(names) else {}
            elif choice and (choice in names or plain(choice) in filter(None, plains)):
                roles[role] = names.index(choice) if choice in names else plains.index(plain(choice))
        free = {name: number for number, name in enumerate(plains) if number not in roles.values()}
        for role, spellings in self.kind.roles.items():
            if role not in chosen and (name := next((name for name in spellings if name in free), None)):
                roles[role] = free[name]
        return roles

    def _is_a_pair(self, row: Sequence[str], rows: Rows) -> bool:
        """`user1, user2` is a pair of friends, not a header, if these people have other friends too."""
        return self.kind.name == "friends" and any(other != row and {*other} & {*row} - {""} for other in rows)

    def _headerless(self, rows: Rows) -> Header | None:
        first_row = next((number for number, row in enumerate(rows) if any(row) and row[0][:1] != "#"), 0)
        filled = [row for row in rows[first_row:] if any(row)]
        width = sorted(map(_filled_width, filled))[len(filled) // 2]
        filled = [row[:width] for row in filled]
        numbered = {role: int(choice) - 1 for role, choice in self.chosen().items() if choice.isdecimal()}
        if numbered and not self._lacking(numbered):
            width = max(map(len, rows))
            return Header(_numbers(width), {role: at for role, at in numbered.items() if 0 <= at < width}, first_row)
        layouts = layouts_of(self.kind)
        for name in [self.layout] if self.layout in layouts else layouts:
            columns = layouts[name]
            fitting = [fits(columns, row) for row in filled if _filled_width(row) == width]
            # A first row that does not fit may be a header of unknown names, in another order.
            if name == self.layout or (fitting and fitting[0] and 2 * sum(fitting) > len(fitting)):
                roles = {role: at for role, at in roles_in(columns).items() if role not in self.chosen()}
                return Header(_numbers(len(columns)), roles | numbered, first_row, name)
        return None

    def _lacking(self, roles: Mapping[str, int]) -> list[str]:
        return [role for role in self.kind.required if role not in roles and f"{role}s" not in roles]

    def _checked(self, header: Header) -> Header:
        names, roles = header.names, header.roles
        seen = f"Its columns are {', '.join(f'{name!r:.40}' for name in names[:20])}."
        for role, choice in self.chosen().items():
            if choice and role not in roles:
                raise InputError(f"it has no column {choice!r} to use as {role}. {seen} Name one of them.")
        if {"businessid", "date"} == set(map(plain, names)):
            raise InputError("Yelp's check-in file names no users. Give its reviews or tips as the check-ins.")
        if lacking := self._lacking(roles) or ([] if roles else list(self.kind.roles)[:1]):
            key = _keys(self.kind, lacking[0])[0]
            cure = f"Name it with --column {key}=NAME. If there is no header, give column numbers, or a --layout."
            raise InputError(f"it has no {lacking[0]} column. {seen} {cure if self.kind.name in KINDS else 'Add it.'}")
        if ("lat" in roles) != ("lon" in roles):
            key = _keys(self.kind, "lon" if "lat" in roles else "lat")[0]
            raise InputError(f"it has only one of lat and lon. {seen} Name the other with --column {key}=NAME.")
        for role, number in roles.items():
            if role not in self.chosen() and list(map(plain, names)).count(plain(names[number])) > 1:
                raise InputError(f"it has two columns named {names[number]!r}. Rename or remove one.")
        return header


def _keys(kind: TableSchema, role: str) -> list[str]:
    """How the user names a role: bare for the command's main table, and with its kind in front for any."""
    return [role, f"{kind.name}.{role}"] if kind.name in ("checkins", "queries") else [f"{kind.name}.{role}"]


def _numbers(width: int) -> list[str]:
    return [f"column {number + 1}" for number in range(width)]


def _filled_width(row: Sequence[str]) -> int:
    return max((number + 1 for number, cell in enumerate(row) if cell), default=0)


def _check_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"it has over {MOST_COLUMNS:,} columns, which is the limit. Keep only the ones you need.")
