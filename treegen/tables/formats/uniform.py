"""Give every batch of a typed text file the same columns and types."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from treegen.tables.batch import Batch, frame_of
from treegen.tables.names import check_names
from treegen.tables.records import check_density, series_of


def uniform_batches(read: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
    """Each call of `read` starts the file again, and gives at least one batch."""
    batches = read()
    first, second = next(batches), next(batches, None)
    if second is None:
        yield first
        return
    # A key or a type may first appear on the last line, so a long file is read twice.
    samples: dict[str, list[Any]] = {}
    sizes = []
    for batch in chain([first, second], batches):
        for column in batch.frame:
            samples.setdefault(column.name, []).extend(_sample(column))
        check_names(list(samples), batch.origin)
        values = sum(column.count() for column in batch.frame)
        sizes.append((batch.frame.height, values))
    for rows, values in sizes:
        check_density(rows, len(samples), values, first.origin)
    schema = {name: series_of(name, values).dtype for name, values in samples.items()}
    for batch in read():
        columns = {n: _conformed(batch.frame, n, dtype) for n, dtype in schema.items()}
        yield replace(batch, frame=frame_of(columns, batch.frame.height))


def _sample(column: pl.Series) -> list[Any]:
    """A few values that need the same type as the whole column."""
    if column.dtype == pl.Object:
        return [object()]
    if column.dtype == pl.Int64:
        return [column.min(), column.max()]
    return column.drop_nulls().head(1).to_list()


def _conformed(frame: pl.DataFrame, name: str, dtype: pl.DataType) -> pl.Series:
    values = frame[name] if name in frame else pl.Series(name, [None] * frame.height)
    if dtype == pl.Object:
        return pl.Series(name, values.to_list(), pl.Object)
    return values.cast(dtype)
