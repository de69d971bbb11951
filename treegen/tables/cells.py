"""Look over the written cells of a column, a batch at a time.

A cell's shape is the cell with every digit but 0 made a 9. Millions of numbers have few
shapes, and each shape is written as its cells are, so it can stand for them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from unicodedata import normalize

import polars as pl

from treegen.errors import TreegenError
from treegen.model.keys import SPACES
from treegen.model.values import MISSING_MARKERS
from treegen.tables.batch import Batch

# These mean no value in a column of any kind; the other markers do not in text.
ALWAYS_MISSING = frozenset(
    [
        "?",
        "#N/A",
        "#DIV/0!",
        "#VALUE!",
        "#REF!",
        "#NAME?",
        "#NUM!",
        "#NULL!",
        "#SPILL!",
        "#CALC!",
        "#NV",
        "#WERT!",
    ]
)
# This many different cells are kept as they are. A column with as many words is text.
SAMPLE_CELLS = 1_000

_DIGITS = "123456789０１２３４５６７８９"
_SHAPES = "999999999０９９９９９９９９９"
_TO_SHAPE = str.maketrans(_DIGITS, _SHAPES)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = "(?:[0-2]?[0-9]|3[01])"
_YEAR = "(?:1[6-9]|2[0-9]|99)[0-9]{2}"
_TIME = r"[0-9]{1,2}:[0-5][0-9](?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?:[ap]m)? ?(?:[a-z]{1,4})?(?:[+-][0-9:]{2,5})?"
_DATES = (
    rf"{_YEAR}[-/.] ?{_DAY}[-/.] ?{_DAY}\.?",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    rf"{_DAY}[-/]{_DAY}[-/][0-9]{{2}}",
    r"[0-3][0-9]\.[01][0-9]\.[0-9]{2}",
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*[0-9]{{2,4}}",
    rf"{_MONTH} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
    rf"{_MONTH}[- /]'?(?:{_YEAR}|[0-9]{{2}})|[0-9]{{1,4}}-{_MONTH}",
    rf"{_YEAR}[년年] ?{_DAY}[월月] ?{_DAY}[일日]",
)
DATE = rf"(?i:(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DATES)})(?:,?[ T_]{_TIME})?|{_TIME})"
DATE_DIGITS = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
PHONE = r"\+[0-9][0-9 ().-]{6,}[0-9]{2}|(\([0-9]{2,4}\) ?|[0-9]{2,4}[-.])[0-9]{3,4}[-. ][0-9]{4}"


def clean(cell: str) -> str:
    """Without outer spaces, and with composed accents."""
    return normalize("NFC", cell.strip(SPACES))


class Cells:
    """The shapes in one column. `missing` are the user's own markers."""

    def __init__(self, missing: Iterable[str] = ()) -> None:
        self.missing = frozenset(map(clean, missing))
        self.shapes: Counter[str] = Counter()
        # Cells that hold no value, as they were written.
        self.markers: set[str] = set()
        self.sample: Counter[str] = Counter()
        self.is_text = False

    def add(self, cells: pl.Series) -> None:
        for part in cells.head(SAMPLE_CELLS), cells.slice(SAMPLE_CELLS):
            if len(part) and not self.is_text:
                self._count(self._without_usual(part.alias("cell")).drop_nulls())

    @classmethod
    def of(cls, cells: pl.Series, missing: Iterable[str] = ()) -> "Cells":
        found = cls(missing)
        found.add(cells.cast(pl.String))
        return found

    def count(self, shapes: Iterable[str]) -> int:
        return sum(self.shapes[shape] for shape in shapes)

    def distinct(self, shapes: Collection[str]) -> int:
        """How many different cells of the sample have these shapes."""
        return sum(cell.translate(_TO_SHAPE) in shapes for cell in self.sample)

    def share(self, pattern: str) -> float:
        """The share of the sample's cells that match."""
        matches = re.compile(pattern).fullmatch
        found = sum(n for cell, n in self.sample.items() if matches(clean(cell)))
        return found / (self.sample.total() or 1)

    def _without_usual(self, cells: pl.Series) -> pl.Series:
        """Once a column has many plain numbers, more of the kind can change nothing."""
        if len(cells) <= SAMPLE_CELLS or len(self.sample) <= 20:
            return cells
        fractions = [
            s for s in self.shapes if re.fullmatch(r"-?[09]+\.9{1,2}|-?[09]+\.9{4,}", s)
        ]
        if sum(self.shapes[shape] for shape in fractions) > 20:
            shape, usual = (
                fractions[0],
                cells.cast(pl.Float64, strict=False).is_finite(),
            )
        elif "99" in self.shapes or "999" in self.shapes or "9999" in self.shapes:
            if any("." in shape for shape in self.shapes):
                return cells
            shape, usual = "9999", cells.str.contains("^-?(0|[1-9][0-9]{0,17})$")
        else:
            return cells
        self.shapes[shape] += int(usual.sum())
        return cells.filter(~usual.fill_null(False))

    def _count(self, cells: pl.Series) -> None:
        counts = cells.value_counts()
        missing = self.missing
        if len(counts) <= SAMPLE_CELLS:
            self._keep(counts)
        else:
            self._keep(counts.bottom_k(SAMPLE_CELLS, by="cell"))
            marked = counts["cell"].str.strip_chars(SPACES).is_in([*missing])
            self.markers.update(counts["cell"].filter(marked))
            shapes = counts.filter(~marked).with_columns(_shapes_of(pl.col("cell")))
            counts, missing = shapes.group_by("cell").sum(), frozenset()
        for cell, rows in counts.iter_rows():
            if _is_marker(cell, missing):
                self.markers.add(cell)
            else:
                self.shapes[cell.translate(_TO_SHAPE)] += rows
        if len(self.shapes) > SAMPLE_CELLS:
            self.is_text = (
                sum(s.lower() != s.upper() for s in self.shapes) > SAMPLE_CELLS
            )

    def _keep(self, counts: pl.DataFrame) -> None:
        if len(self.sample) < SAMPLE_CELLS:
            rows = counts.iter_rows()
            self.sample.update(
                {c: n for c, n in rows if not _is_marker(c, self.missing)}
            )


def _is_marker(cell: str, missing: Collection[str]) -> bool:
    cell = cell.strip(SPACES + '"')
    return (
        cell.lower() in MISSING_MARKERS
        or cell in ALWAYS_MISSING
        or bool(missing and clean(cell) in missing)
    )


def _shapes_of(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many([*_DIGITS], [*_SHAPES])


class Fault(Exception):
    """A column cannot be read, because of the cells that have these shapes."""

    def __init__(self, shapes: Collection[str], problem: str) -> None:
        self.shapes, self.problem = shapes, problem

    def place(self, batches: Iterable[Batch], name: str) -> TreegenError:
        """An error about the first such cell."""
        for batch in batches:
            text = pl.lit(batch.frame[name].cast(pl.String))
            shapes = pl.select(_shapes_of(text)).to_series()
            if (found := shapes.is_in([*self.shapes])).any():
                return batch.fault(found.arg_true()[0], name, self.problem)
        return TreegenError("the table changed while it was being read; try again")


def raise_all(errors: list[TreegenError]) -> None:
    """One error for every column at fault, so that one run names them all."""
    if len(errors) > 1:
        listed = " ".join(f"({i}) {error}." for i, error in enumerate(errors, 1))
        raise TreegenError(f"{len(errors)} columns cannot be read: {listed}")
    if errors:
        raise errors[0]
