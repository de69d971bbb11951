"""Drop the rows that people put in a table, but that are not data, and count them."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from treegen.tables.batch import Batch
from treegen.tables.formats.subheader import count_subheaders
from treegen.tables.names import SPACES, fold
from treegen.tables.options import ReadOptions

EMPTY_ROW = "empty row"
REPEATED_HEADER = "repeated header or title row"

_TOTAL_WORDS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "합계"}


@dataclass(frozen=True)
class Purpose:
    """What a table is read for."""

    # Columns that should be there, which helps to find the sheet and the header.
    wanted: Sequence[str]
    # Whether a row that may be data is kept, as it is better scored than lost.
    scoring: bool = False


def repeats_header(row: Sequence[str], headings: Sequence[str]) -> bool:
    return list(map(_text, row[: len(headings)])) == list(map(_text, headings))


def data_rows(
    batch: Batch, reading: ReadOptions, purpose: Purpose, is_first: bool
) -> Batch:
    """Without empty rows, further header rows with their titles, and a totals row."""
    batch = _without_filler(batch)
    if is_first and not reading.columns:
        for _ in range(count_subheaders(batch.frame, reading.missing, purpose.scoring)):
            batch = _without_row(batch, 0, "second header row")
    if not purpose.scoring and _ends_in_totals(batch.frame, purpose.wanted):
        batch = _without_row(batch, -1, "totals row")
    return batch


def _text(cell: str) -> str:
    """A cell that has spaces before its opening quote still has its quotes."""
    return fold(fold(cell).strip('"'))


def _without_row(batch: Batch, end: int, kind: str) -> Batch:
    """Without the first row or the last. That is a judgement, so it gets a note."""
    rest = slice(1, None) if end == 0 else slice(-1)
    shown = ", ".join(filter(None, batch.frame.row(end)))
    # Notes go into the model file, which must not depend on the data's folder.
    place = f"{os.path.basename(batch.origin)}, {batch.unit} {batch.positions[end]}"
    return replace(
        batch,
        frame=batch.frame[rest],
        positions=batch.positions[rest],
        skipped=batch.skipped + Counter([kind]),
        notes=(*batch.notes, f"{place} is left out as a {kind}: {shown!r:.60}"),
    )


def _without_filler(batch: Batch) -> Batch:
    names = [heading.strip(SPACES).lower() for heading in batch.headings.values()]
    texts = (
        pl.all()
        .str.replace(r'^ +"(.*)" *$', "$1")
        .str.strip_chars(SPACES)
        .str.to_lowercase()
        .fill_null("")
    )
    # Each such row shows in the first column, and most batches have none.
    if not batch.frame[:, :1].select(texts.is_in(["", names[0]]).any()).item():
        return batch
    frame = batch.frame.select(texts)
    filled = frame.select(pl.sum_horizontal(pl.all() != "")).to_series()
    named = pl.DataFrame([c == name for c, name in zip(frame, names, strict=True)])
    repeats = named.select(pl.all_horizontal(pl.all())).to_series()
    keep = filled > 0
    empty = frame.height - int(keep.sum())
    # Where every name is also a value, as with a,b,c, such a row is data.
    if frame.width > 1 and not all(column.any() for column in named.filter(~repeats)):
        titles = (filled == 1) & repeats.shift(-1, fill_value=False)
        keep &= ~repeats & ~titles
    headers = frame.height - empty - int(keep.sum())
    return replace(
        batch,
        frame=batch.frame.filter(keep),
        positions=pl.Series(batch.positions).filter(keep),
        skipped=batch.skipped + Counter({EMPTY_ROW: empty, REPEATED_HEADER: headers}),
    )


def _ends_in_totals(frame: pl.DataFrame, wanted: Sequence[str]) -> bool:
    """Whether the last row says that it is a total, and holds a column's sum."""
    if frame.height < 3:
        return False
    if _text(next(filter(None, frame.row(-1)), "")) not in _TOTAL_WORDS:
        return False
    # A company named Total has a label like the others'.
    sought = set(map(fold, wanted))
    for column in (column for column in frame if fold(column.name) in sought):
        label = _text(column[-1] or "")
        if any(map(str.isalpha, label)) and (column[:-1] == column[-1]).any():
            return False
    return any(_ends_in_sum(column, mark) for column in frame for mark in ".,")


def _ends_in_sum(column: pl.Series, mark: str) -> bool:
    groups = "," if mark == "." else "."
    digits = column.str.replace_all(rf"""[\s'’"\p{{Sc}}{groups}]""", "")
    digits = digits.str.replace_many([",", "−"], [".", "-"])
    numbers = digits.cast(pl.Float64, strict=False)
    total = numbers[-1]
    # The total is taken before its parts are rounded for display.
    return bool(total) and abs(numbers[:-1].sum() - total) <= abs(total) * 1e-4
