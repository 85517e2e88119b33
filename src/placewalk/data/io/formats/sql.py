"""Reads the tables and queries of SQL databases, without changing them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from placewalk.data.io.compression import choose_part
from placewalk.data.io.nested import text_of
from placewalk.data.io.schemas import TableSchema
from placewalk.errors import InputError, require_extra

_BATCH_ROWS = 50_000
_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}
# PostGIS and GeoPackage keep their own records in these.
_SPATIAL_TABLES = r"spatial_ref_sys$|(geometry|geography)_columns$|gpkg_|rtree_"


def is_url(source: str) -> bool:
    """Returns whether a source is a URL, as opposed to a path."""
    return re.match(r"[\w+]{2,}://", source) is not None


def without_password(source: str) -> str:
    """Returns a path or URL in a form that is safe to print and store.

    >>> without_password("postgresql://ana:p@ss@db/city?password=secret&port=5")
    'postgresql://ana:***@db/city?password=***&port=5'
    """
    source = re.sub(r"(?i)((?:password|pwd)=)[^&]*", r"\1***", source)
    return re.sub(r"(?s)(:/+[^:/]*:).*@", r"\1***@", source)


def file_of(address: str) -> Path | None:
    """Returns the file of an SQLite URL. Other databases have none."""
    found = re.match(r"sqlite[\w+]*:///([^?]*)", address)
    return Path(unquote(found[1])) if found else None


@contextmanager
def selecting(
    address: str, table: str | None, query: str | None, schema: TableSchema
) -> Iterator[tuple[list[str], Iterator[pl.DataFrame]]]:
    """Yields the columns' names, and batches of their values as text, since SQLite's columns have no one type."""
    if address.startswith(("http", "ftp", "s3", "gs", "file")):
        raise InputError("only files on this machine and databases are read. Download it first.")
    require_extra("database", "sqlalchemy", "Reading a database")
    import sqlalchemy as sql

    try:
        url = _parsed(address)
        with sql.create_engine(url, poolclass=sql.NullPool).connect() as connection:
            if read_only := _READ_ONLY.get(url.get_backend_name()):
                connection.exec_driver_sql(read_only)
            statement: Any = _whole_table(connection, table, schema) if query is None else query
            streaming = connection.execution_options(stream_results=True, no_parameters=query is not None)
            with (streaming.execute if query is None else streaming.exec_driver_sql)(statement) as result:
                yield list(result.keys()), map(_as_text, result.partitions(_BATCH_ROWS))
    except (sql.exc.SQLAlchemyError, ImportError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{without_password(cause)}. Check the URL, and the table or query.") from None


def _parsed(address: str) -> Any:
    import sqlalchemy as sql

    try:
        url = sql.make_url(address)
    except (ValueError, sql.exc.ArgumentError):
        raise InputError("it is not a database URL. Write it as postgresql://user:password@host/name.") from None
    if url.get_backend_name() == "sqlite":
        if not Path(url.database or "").is_file():  # Connecting would create it.
            raise InputError("there is no such file. Check the path; an absolute one has four slashes before it.")
    elif "@" in f"{url.host}{url.database}":  # The rest of the password would be looked up as a host.
        raise InputError("the URL has more than one @. Write an @ in a password as %40.")
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def _whole_table(connection: Any, table: str | None, schema: TableSchema) -> Any:
    import sqlalchemy as sql

    namespace, _, name = (table or "").rpartition(".")
    catalogue = sql.inspect(connection)
    names = catalogue.get_table_names(namespace or None) + catalogue.get_view_names(namespace or None)
    names = [each for each in names if each == name or not re.match(_SPATIAL_TABLES, each)]
    name = choose_part(names, name or None, schema, "table")
    return sql.select(sql.text("*")).select_from(sql.table(name, schema=namespace or None))


def _as_text(rows: Any) -> pl.DataFrame:
    columns = enumerate(zip(*rows, strict=True))
    return pl.DataFrame([pl.Series(str(number), list(map(text_of, values)), pl.String) for number, values in columns])
