"""Read a table's columns by the kinds that a model gives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from treegen.errors import TreegenError
from treegen.model.tree import Column, Tree
from treegen.model.values import KIND_WORDS, kind_of, read_value
from treegen.tables.batch import Batch, frame_of
from treegen.tables.cells import NUMBERS, OPEN, clean
from treegen.tables.formats.frames import from_array
from treegen.tables.names import match_columns
from treegen.tables.options import ReadOptions
from treegen.tables.parsing import (
    is_text,
    number_text,
    parse_numbers,
    parse_text,
    without_markers,
)
from treegen.tables.records import series_of
from treegen.tables.skipped import announced
from treegen.tables.sources import open_source
from treegen.tables.survey import Survey
from treegen.tables.typed import unmarked_objects

_DTYPES = {"text": pl.String, "number": pl.Float64, "boolean": pl.Boolean}


@contextmanager
def model_batches(
    tree: Tree, data: Any, reading: ReadOptions, with_target: bool = False
) -> Iterator[Iterator[tuple[Batch, pl.DataFrame]]]:
    """Each batch as it came, with the columns that the tree uses as it sees them."""
    columns = {column.name: column for column in tree.known_columns}
    if with_target:
        kind = kind_of(tree.classes, "the list of classes")
        target = Column(tree.target, kind, "category", tree.classes)
        columns.setdefault(tree.target, target)
    if isinstance(data, np.ndarray):
        data = from_array(data, [column.name for column in tree.columns])
    trained = ReadOptions(missing=tree.training.options.get("missing", ())).missing
    reading = replace(reading, missing=(*trained, *reading.missing))
    reader = _Reader(list(columns.values()), reading)
    # A tree of one leaf needs no column, but a workbook's sheet must still be found.
    wanted = list(columns) or [column.name for column in tree.columns]
    with open_source(
        data, reading, wanted, only_wanted=True, scoring=not with_target
    ) as source:
        yield ((batch, reader.read(batch)) for batch in announced(source.batches()))


class _Reader:
    def __init__(self, columns: list[Column], reading: ReadOptions) -> None:
        self._columns = columns
        self._missing = reading.missing
        self._survey = Survey(reading)
        # The decimal mark with which a column's earlier batches were read.
        self._marks: dict[str, str] = {}

    def read(self, batch: Batch) -> pl.DataFrame:
        if batch.frame.shape == (0, 0):
            return pl.DataFrame(schema={c.name: _DTYPES[c.kind] for c in self._columns})
        pairs = list(zip(self._names(batch), self._columns, strict=True))
        if batch.cells != "typed":
            numbers = [name for name, column in pairs if column.kind == "number"]
            self._survey_numbers(batch, numbers)
        read = self._typed if batch.cells == "typed" else self._written
        values = {column.name: read(batch, name, column) for name, column in pairs}
        return frame_of(values, batch.frame.height)

    def _names(self, batch: Batch) -> list[str]:
        wanted = [column.name for column in self._columns]
        names = match_columns(wanted, batch.frame.columns, batch.origin)
        taken = set(wanted)
        for ours, theirs in zip(wanted, names, strict=True):
            if ours != theirs:
                if theirs in taken:
                    raise TreegenError(
                        f"{batch.origin} has no column {ours!r}, and {theirs!r} is"
                        " another of the model's columns; add it"
                    )
                taken.add(theirs)
        return names

    def _survey_numbers(self, batch: Batch, names: list[str]) -> None:
        self._survey.add(batch, names)
        if any(self._is_doubtful(name) for name in names):
            # Columns that the model does not use may still show the decimal mark.
            self._survey.add(batch, [n for n in batch.frame.columns if n not in names])

    def _is_doubtful(self, name: str) -> bool:
        tally = self._survey.tallies[name]
        return not tally.proven_mark and bool(tally.count(OPEN))

    def _written(self, batch: Batch, name: str, column: Column) -> pl.Series:
        cells = batch.frame[name]
        if column.kind == "number":
            return self._written_numbers(batch, name, column)
        if batch.cells == "strings":
            return self._typed(batch, name, column)
        if column.kind == "text":
            known = [
                str(value) for value in column.values if value not in self._missing
            ]
            return parse_text(cells, self._missing, known)
        return _read_each(
            batch, name, column, without_markers(clean(cells), self._missing)
        )

    def _written_numbers(self, batch: Batch, name: str, column: Column) -> pl.Series:
        survey, cells = self._survey, batch.frame[name]
        tally, mark = survey.tallies[name], survey.decimal_mark(name)
        if self._marks.get(name, mark) != mark:
            raise TreegenError(
                f"{batch.origin}, column {name!r}: later rows do not fit the decimal"
                " mark that the first were read with; run again with --decimal"
            )
        if mark is None:
            raise survey.open_mark_fault([batch], name)
        if tally.proven_mark or tally.count(OPEN):
            self._marks[name] = mark
        if words := tally.forms - NUMBERS[mark]:
            raise survey.fault([batch], name, words, _wrong_type(column))
        numbers = parse_numbers(cells, mark, False, self._missing)
        if column.split_by == "category" and (numbers.abs() >= 2**53).any():
            text = number_text(cells, mark, self._missing).set(numbers.is_null(), None)
            return _read_each(batch, name, column, text)
        return numbers

    def _typed(self, batch: Batch, name: str, column: Column) -> pl.Series:
        values = batch.frame[name]
        if values.dtype == pl.Object:
            values = unmarked_objects(values, self._missing)
        values = without_markers(values, self._missing)
        if column.kind == "text" and is_text(values):
            return values
        if column.kind == "boolean" and values.dtype == pl.Boolean:
            return values
        if column.kind == "number" and values.dtype.is_integer():
            return values
        if column.kind == "number" and values.dtype.is_float():
            return values.cast(pl.Float64)
        return _read_each(batch, name, column, values)


def _read_each(batch: Batch, name: str, column: Column, raw: pl.Series) -> pl.Series:
    """Read values as `classify` does; each distinct one once, where they can be hashed."""
    hashable = raw.dtype != pl.Object and not raw.dtype.is_nested()
    distinct = raw.unique(maintain_order=True) if hashable else raw
    read = []
    for position, item in enumerate(distinct.to_list()):
        try:
            read.append(read_value(column, item))
        except TreegenError:
            row = raw.is_first_distinct().arg_true()[position] if hashable else position
            raise batch.fault(row, name, _wrong_type(column)) from None
    if column.split_by == "category" and column.kind == "number":
        # Whole numbers as integers, so that large ones can share their column.
        read = [int(v) if isinstance(v, float) and v.is_integer() else v for v in read]
    values = series_of(name, read)
    if values.dtype == pl.Null:
        return pl.repeat(None, len(raw), dtype=_DTYPES[column.kind], eager=True)
    if not hashable:
        return values
    order = pl.int_range(len(distinct), eager=True)
    if is_text(raw):
        raw, distinct = raw.cast(pl.String), distinct.cast(pl.String)
    return values.gather(raw.replace_strict(distinct, order))


def _wrong_type(column: Column) -> str:
    mend = "correct it, or add it to --missing"
    if column.kind == "text":
        mend = "convert the column to text"
    return f"is not {KIND_WORDS[column.kind]}, which the model needs there; {mend}"
