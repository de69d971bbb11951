"""The batch of consecutive rows that every source yields, and errors about its cells."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from treegen.errors import TreegenError
from treegen.limits import MAX_CELL_BYTES

# written: text from a file or a sheet, to be cleaned and given kinds.
# strings: text in Python, to be given kinds but not cleaned.
# typed:   values that have their kinds already.
CellForm = Literal["written", "strings", "typed"]


def frame_of(columns: Mapping[str, pl.Series], rows: int) -> pl.DataFrame:
    """A frame that knows how many rows it has, even with no columns."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=rows)


def raise_all(errors: Sequence[TreegenError]) -> None:
    """Raise the errors of several columns as one, so that one run names them all."""
    if len(errors) > 1:
        listed = " ".join(f"({i}) {error}." for i, error in enumerate(errors, 1))
        types = set(map(type, errors))
        error_type = types.pop() if len(types) == 1 else TreegenError
        raise error_type(f"{len(errors)} columns cannot be read: {listed}")
    if errors:
        raise errors[0]


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    cells: CellForm
    # For messages: the table's name, and each row's number in `unit`s.
    origin: str
    positions: Sequence[int] | pl.Series
    unit: str = "row"
    separator: str | None = None
    # Column name -> its heading as written. A column with a blank one has no name.
    headings: Mapping[str, str] = field(default_factory=dict)
    # How many rows were left out as not data, by kind, such as "empty row".
    skipped: Counter[str] = field(default_factory=Counter)
    # A sentence for each row left out that might have been data.
    notes: tuple[str, ...] = ()

    def cell_error(self, row: int, column: str, problem: str) -> TreegenError:
        """An error that gives a cell's place and value, and then `problem`."""
        value: Any = self.frame[column][row]
        return TreegenError(
            f"{self.origin}, {self.unit} {self.positions[row]}, column {column!r}:"
            f" {value!r:.60} {problem}"
        )

    def check_cell_sizes(self) -> None:
        sizes = self.frame.select(pl.col(pl.String).str.len_bytes().max())
        for name, size in sizes.row(0, named=True).items() if sizes.width else ():
            if (size or 0) > MAX_CELL_BYTES:
                raise self.cell_error(
                    self.frame[name].str.len_bytes().arg_max() or 0,
                    name,
                    f"is over the {MAX_CELL_BYTES >> 20} MiB limit for a cell;"
                    " shorten it, or look for a quote that is not closed",
                )
