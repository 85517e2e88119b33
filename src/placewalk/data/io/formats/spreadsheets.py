"""Reads spreadsheets: xlsx, xls and ods."""

import re
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import polars as pl

from placewalk.data.io.compression import check_growth, choose_part
from placewalk.data.io.headers import HEAD_ROWS, ColumnSpec
from placewalk.data.io.tables import RawTable, by_role, header_from, numbered
from placewalk.errors import InputError

MAX_CELLS = 20_000_000


def is_workbook(archive: ZipFile) -> bool:
    """Returns whether a zip archive is a spreadsheet."""
    return bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()))


def check_size(archive: ZipFile) -> None:
    """Refuses too large a sheet. It is held as a rectangle, so one cell in a far corner could take all the memory."""
    members = archive.infolist()
    check_growth(sum(member.file_size for member in members), sum(member.compress_size for member in members))
    for member in members:
        with archive.open(member) as content:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', content.read(4096))
        if corner:
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            if width * int(corner[2]) > MAX_CELLS:
                raise InputError(f"a sheet spans over {MAX_CELLS:,} cells, which is the limit. Save the data as CSV.")


def read_workbook(path: Path, part: str | None, spec: ColumnSpec) -> RawTable:
    """Returns the table on the sheet that `part` names, or else on the only sheet that is likely to hold it."""
    import fastexcel

    def cells(sheet: str, **options: Any) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(sheet, header_row=None, **options))

    def head(sheet: str) -> list[tuple[str, ...]]:
        return cells(sheet, skip_rows=0, dtypes="string").head(HEAD_ROWS).fill_null("").rows()

    try:
        book = fastexcel.read_excel(path.read_bytes())
        heads = {sheet: head(sheet) for sheet in book.sheet_names if part in (None, sheet)}
        likely = [sheet for sheet in heads if any(map(spec.is_header, heads[sheet]))]
        filled = [sheet for sheet in heads if heads[sheet]]
        sheet = choose_part(likely or filled or book.sheet_names, part, spec.schema, "sheet")
        row = spec.find_header(heads[sheet])
        has_rows = len(heads[sheet]) > row.first_row
        body = numbered(cells(sheet, skip_rows=row.first_row, schema_sample_rows=None) if has_rows else pl.DataFrame())
    except fastexcel.FastExcelError:
        raise InputError("it is damaged, or locked with a password. Save it again as xlsx or CSV.") from None
    header = header_from(body, row.names, spec, row)
    batches = by_role([body.with_row_index("line", row.first_row + 1)], header, spec)
    return RawTable(f"sheet {sheet!r}", header, batches, has_header_row=row.first_row > 0)
