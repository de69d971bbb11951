"""Tell a second header row, such as units or a survey's "Response", from data."""

import re
from collections.abc import Sequence

import polars as pl

from treegen.model.values import MISSING_MARKERS
from treegen.tables.formats.header import NUMBER
from treegen.tables.names import fold

# Qualtrics writes two rows under the names.
_MOST_ROWS = 2
_FEWEST_NUMBERS = 3
_FEWEST_CATEGORY_ROWS = 10
_SURVEY_WORDS = {"response", "open-ended response"}
# Alone in its row, such a cell is no typing error.
_UNIT = re.compile(r"\(.+\)|\[.+\]|[$€£¥₩%]|°[cf]?")
_SPREADSHEET_ERROR = re.compile(r"#[\w/]+[!?]?")


def count_subheaders(frame: pl.DataFrame, missing: Sequence[str], scoring: bool) -> int:
    """How many of the first rows describe the columns, and are not data."""
    if frame.width < 2 or frame.height <= _MOST_ROWS:
        return 0
    markers = {*MISSING_MARKERS, *map(fold, missing)}
    rows = range(_MOST_ROWS)
    data = (n for n in rows if not _is_subheader(frame, n, markers, scoring))
    return next(data, _MOST_ROWS)


def _is_subheader(
    frame: pl.DataFrame, row: int, markers: set[str], scoring: bool
) -> bool:
    """No cell may fit its column, and two must stand out. One is a typing error."""
    cells = {
        name: text
        for name, cell in frame.row(row, named=True).items()
        if (text := fold(cell or "")) not in markers
        and not _SPREADSHEET_ERROR.fullmatch(text)
    }
    if not cells or any(re.match(r"\W*\d", text) for text in cells.values()):
        return False
    # Rare categories are weak evidence, and none in scoring, where new ones are usual.
    by_category = not scoring and len(cells) == frame.width
    odd = 0
    for name, text in cells.items():
        below = frame[name][row + 1 :]
        if (below == frame[name][row]).any():
            return False
        counts = below[_MOST_ROWS - row - 1 :].drop_nulls().rename("cell")
        values = [
            (fold(cell), rows)
            for cell, rows in counts.value_counts(sort=True).head(1000).iter_rows()
            if fold(cell) not in markers
        ]
        if any(value == text for value, _ in values):
            return False
        odd += (
            text in _SURVEY_WORDS
            or _are_numbers(values)
            or (by_category and _are_categories(values))
        )
    return odd >= 2 or (odd == len(cells) == 1 and bool(_UNIT.fullmatch(text)))


def _are_numbers(values: list[tuple[str, int]]) -> bool:
    enough = sum(rows for _, rows in values) >= _FEWEST_NUMBERS
    return enough and all(NUMBER.fullmatch(value) for value, _ in values)


def _are_categories(values: list[tuple[str, int]]) -> bool:
    enough = sum(rows for _, rows in values) >= _FEWEST_CATEGORY_ROWS
    return enough and all(rows > 2 for _, rows in values)
