"""Refuse a workbook that is too large, before calamine tries to hold it.

calamine makes room for every cell up to the farthest one with a value, and ends the
process if it cannot. One stray cell in the far corner of a sheet is enough. The size
that a sheet declares may be wrong, so its cells are counted.
"""

import io
import zipfile
from functools import lru_cache
from typing import IO
from xml.parsers import expat

from treegen.errors import TreegenError
from treegen.limits import MAX_SHEET_CELLS, is_too_sparse

_CHUNK_BYTES = 1 << 20
_DIGITS = "0123456789"


def check_sheet_sizes(content: bytes, origin: str) -> None:
    if not content.startswith(b"PK"):  # the older format has small sheets
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if "worksheets/" in name.lower() and name.lower().endswith(".xml"):
                with archive.open(name) as sheet:
                    _check(sheet, origin)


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
                letters = place.rstrip(_DIGITS)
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
    digits = reversed(letters.upper()[:7])
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(digits))
