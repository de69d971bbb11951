"""Refuse a workbook that is too large, before calamine tries to hold it.

calamine makes room for every cell up to the farthest one with a value, and ends the
process if it cannot. One stray cell in the far corner of a sheet is enough. The size
that a sheet declares may be wrong, so its cells are measured.
"""

import io
import zipfile
from functools import lru_cache
from string import ascii_uppercase, digits
from typing import IO
from xml.parsers import expat

import polars as pl

from treegen.errors import TreegenError
from treegen.limits import MAX_SHEET_CELLS, is_too_sparse

_CHUNK_BYTES = 1 << 20
_CELL_TAG = r"[<:]c[ \t\r\n/>]"
_USUAL_CELL_TAG = r'<c r="[A-Z]{1,3}[0-9]{1,7}"(?: (?:s|t|cm)="[0-9a-zA-Z]*")* ?/?>'


def check_sheet_sizes(content: bytes, origin: str) -> None:
    if not content.startswith(b"PK"):  # the older format has small sheets
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if "worksheets/" in name.lower() and name.lower().endswith(".xml"):
                with archive.open(name) as sheet:
                    if not _is_clearly_small(sheet):
                        sheet.seek(0)
                        _check(sheet, origin)


def _is_clearly_small(sheet: IO[bytes]) -> bool:
    """A quick check of the cells' addresses, which spares most sheets the XML parser."""
    rows = columns = 0
    rest = b""
    while chunk := sheet.read(_CHUNK_BYTES):
        # The last tag may be cut short, so it waits for the next chunk.
        whole, bracket, last = (rest + chunk).rpartition(b"<")
        rest, text = bracket + last, pl.Series([whole.decode("latin-1")]).str
        tags = text.extract_all(_USUAL_CELL_TAG)[0]
        if not whole or len(tags) != text.count_matches(_CELL_TAG)[0]:
            return False
        places = tags.str.slice(len('<c r="')).str.split_exact('"', 1).struct[0].str
        numbers = places.strip_chars_start(ascii_uppercase).cast(pl.Int64)
        rows = max([rows, *numbers.top_k(1)])
        columns = max([columns, *map(_column, places.strip_chars_end(digits).unique())])
    cells = rows * columns
    is_small = 0 < cells <= MAX_SHEET_CELLS and not is_too_sparse(cells, 0)
    return is_small and rest.startswith(b"</")


def _check(sheet: IO[bytes], origin: str) -> None:
    rows, columns, values = _measure(sheet)
    if rows * columns > MAX_SHEET_CELLS:
        problem = f"and the limit is {MAX_SHEET_CELLS:,} cells"
    elif is_too_sparse(rows * columns, values):
        problem = f"but holds only {values:,} values"
    else:
        return
    raise TreegenError(
        f"{origin} has a sheet that reaches row {rows:,} and column {columns:,},"
        f" {problem}; clear any stray cell, or save the table as CSV"
    )


def _measure(sheet: IO[bytes]) -> tuple[int, int, int]:
    """The farthest row and column with a value, and how many values there are."""
    row = column = rows = columns = values = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, rows, columns, values
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        # A row or a cell that does not give its place follows the one before.
        if tag == "c":
            if place := attributes.get("r"):
                letters = place.rstrip(digits)
                column, row = _column(letters), int(place[len(letters) :])
            else:
                column += 1
        elif tag in ("v", "is"):
            values += 1
            if row > rows:
                rows = row
            if column > columns:
                columns = column
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    try:
        while rows * columns <= MAX_SHEET_CELLS and (chunk := sheet.read(_CHUNK_BYTES)):
            parser.Parse(chunk)
    except (expat.ExpatError, ValueError) as error:
        raise zipfile.BadZipFile from error
    return rows, columns, values


@lru_cache(maxsize=1 << 14)
def _column(letters: str) -> int:
    backwards = reversed(letters.upper()[:7])
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(backwards))
