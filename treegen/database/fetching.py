"""Read a whole table into memory, from an engine that has no GROUPING SETS."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from treegen.database.connection import Database, TableColumn
from treegen.database.readings import NARROW_FLOATS
from treegen.errors import TreegenError
from treegen.model.tree import Column
from treegen.model.values import read_value
from treegen.tables.names import check_names
from treegen.tables.parsing import Unreadable, read_column
from treegen.tables.records import series_of, stack
from treegen.targets.sql.dialects import get_dialect

_BATCH_ROWS = 50_000


def read_rows(database: Database, source: str) -> tuple[pl.DataFrame, list[str]]:
    """The rows, and the names of the columns that are 32-bit floats."""
    columns = database.columns(source)
    check_names([column.name for column in columns], "the table")
    dialect = get_dialect(database.dialect)
    narrow = [c.name for c in columns if (dialect.name, c.type) in NARROW_FLOATS]
    # MySQL would send a FLOAT to six digits.
    selected = (
        (dialect.as_number if c.name in narrow else "{0}").format(
            dialect.quote_name(c.name)
        )
        for c in columns
    )
    rows = database.rows(f"SELECT {', '.join(selected)} FROM {source}")
    parts: list[list[pl.Series]] = [[] for _ in columns]
    while batch := list(islice(rows, _BATCH_ROWS)):
        for part, column, cells in zip(
            parts, columns, zip(*batch, strict=True), strict=True
        ):
            part.append(series_of(column.name, _typed(column, cells)))
    if not parts[0]:
        raise TreegenError("the table has no rows; training needs at least one")
    stacked = map(stack, parts)
    found = (
        _with_final_type(c, s, c.name in narrow)
        for c, s in zip(columns, stacked, strict=True)
    )
    return pl.DataFrame(list(found)), narrow


def _typed(column: TableColumn, cells: Sequence[Any]) -> list[Any]:
    """SQLite lets a column of any type hold text, such as the blanks of an import."""
    if column.kind not in ("number", "boolean"):
        return list(cells)
    reading = Column(column.name, "number", "category")
    if column.kind == "number":
        return [read_value(reading, c) if isinstance(c, str) else c for c in cells]
    return [c[0] if c in (b"\0", b"\1") else None if c == "" else c for c in cells]


def _with_final_type(
    column: TableColumn, values: pl.Series, is_narrow: bool
) -> pl.Series:
    if is_narrow:
        # The shortest decimals that are those floats: 0.1, and not 0.10000000149.
        return values.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    if column.kind == "boolean":
        # These engines have no such type, so the column may hold a rating, or t and f.
        with suppress(Unreadable):
            return read_column(Column(column.name, "boolean", "category"), values)
    return values
