"""Read Weka's ARFF, with the types that its header declares."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import polars as pl

from treegen.errors import TreegenError
from treegen.tables.batch import Batch
from treegen.tables.formats.decoding import TextBlocks
from treegen.tables.formats.uniform import uniform_batches
from treegen.tables.names import check_names, check_width

ARFF_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{|\w+)", re.I)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,\t%]*+) *+(\t*,|\t+|%|$)""")
_SPECIAL = re.compile(r"""['"%\t]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")

Lines = list[tuple[int, str]]


def arff_batches(text: TextBlocks) -> Iterator[Batch]:
    def read() -> Iterator[Batch]:
        text.rewind()
        blocks = map(_without_comments, iter(text.numbered_lines, []))
        attributes, first = _header(blocks, text.origin)
        for lines in chain([first], blocks):
            yield _batch(lines, attributes, text.origin)

    return uniform_batches(read)


def _without_comments(lines: Lines) -> Lines:
    stripped = ((number, line.strip()) for number, line in lines)
    return [(number, line) for number, line in stripped if line and line[0] != "%"]


def _header(blocks: Iterator[Lines], origin: str) -> tuple[dict[str, str], Lines]:
    """Each attribute's type, and the lines of data in the header's last block."""
    attributes: list[tuple[str, str]] = []
    for lines in blocks:
        for position, (number, line) in enumerate(lines):
            if found := _ATTRIBUTE.match(line):
                name, kind = _unquoted(found[1]), found[2].lower()
                if kind not in (*_NUMERIC, "{", "string", "date"):
                    raise TreegenError(
                        f"{origin}, line {number}: cannot read the {kind} attribute"
                        f" {name!r:.60}; use numeric, nominal, string or date ones"
                    )
                attributes.append((name, kind))
                check_width(len(attributes), origin)
            elif line.lower().startswith("@data") and attributes:
                check_names([name for name, _ in attributes], origin)
                return dict(attributes), lines[position + 1 :]
            # Any other line continues a long list of nominal values.
            elif line[0] == "@" and not line.lower().startswith("@relation"):
                raise TreegenError(
                    f"{origin}, line {number} is not an ARFF attribute: {line!r:.60};"
                    " write @attribute NAME TYPE"
                )
    raise TreegenError(f"{origin} has no @data line; check that it is not cut short")


def _batch(lines: Lines, attributes: dict[str, str], origin: str) -> Batch:
    rows = [_row(line, len(attributes), origin, number) for number, line in lines]
    frame = pl.DataFrame(rows, dict.fromkeys(attributes, pl.String), orient="row")
    batch = Batch(frame, "typed", origin, [number for number, _ in lines], "line")
    batch.check_cell_sizes()
    # Nominal values stay text, even if they are digits.
    numbers = [_numbers(batch, n) for n, kind in attributes.items() if kind in _NUMERIC]
    return replace(batch, frame=frame.with_columns(numbers))


def _numbers(batch: Batch, name: str) -> pl.Series:
    cells = batch.frame[name]
    for dtype in (pl.Int64, pl.Float64):
        numbers = cells.cast(dtype, strict=False)
        if not (unread := numbers.is_null() & cells.is_not_null()).any():
            return numbers
    problem = "is not a number, as its attribute declares; correct it, or write ?"
    raise batch.cell_error(unread.arg_true()[0], name, problem)


def _row(line: str, width: int, origin: str, number: int) -> list[str | None]:
    if line[0] == "{":
        raise TreegenError(
            f"{origin}, line {number} is a sparse ARFF row, which treegen does not"
            " read; convert the file with Weka's SparseToNonSparse filter"
        )
    cells = _cells(line, width) if _SPECIAL.search(line) else line.split(",", width)
    cells = [cell.strip() for cell in cells]
    if len(cells) < width or any(cells[width:]):
        raise TreegenError(
            f"{origin}, line {number} does not have one value for each of the {width}"
            f" attributes: {line!r:.60}; check its commas and quotes"
        )
    return [None if cell in ("?", "") else _unquoted(cell) for cell in cells[:width]]


def _cells(line: str, width: int) -> list[str]:
    """No cells if a quote is not closed."""
    cells: list[str] = []
    position = 0
    while found := _CELL.match(line, position):
        cells.append(found[1])
        if found[2] in ("", "%"):
            return cells
        position = found.end()
        if len(cells) > width:
            break
    return []


def _unquoted(text: str) -> str:
    if text[0] not in "'\"":
        return text
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
