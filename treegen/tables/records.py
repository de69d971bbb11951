"""Make columns of Python values, and frames of lists of dicts."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from types import NoneType
from typing import Any

import polars as pl

from treegen.errors import TreegenError
from treegen.limits import is_too_sparse
from treegen.model.values import is_missing, plain
from treegen.tables.batch import Batch, frame_of
from treegen.tables.names import check_names

Records = Sequence[Mapping[Any, Any]]

_DTYPES: dict[frozenset[type], Any] = {
    frozenset(): pl.Null,
    frozenset([str]): pl.String,
    frozenset([bool]): pl.Boolean,
    frozenset([int]): pl.Int64,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
}


def series_of(name: str, values: list[Any]) -> pl.Series:
    """A column of one type if that loses nothing, and of Python objects if not."""
    types = _types(values)
    if float in types and len(types) > 1:  # NaN marks gaps among other types too
        values = [None if type(v) is float and v != v else v for v in values]
        types = _types(values)
    if types not in _DTYPES:
        values = [None if is_missing(value) else _simple(value) for value in values]
        types = _types(values)
    dtype = _DTYPES.get(types, pl.Object)
    if int in types and dtype != pl.Object:
        largest = max(abs(value) for value in values if type(value) is int)
        if largest >= (2**53 if float in types else 2**63):
            dtype = pl.Object
    try:
        return pl.Series(name, values, dtype)
    except UnicodeError:
        raise TreegenError(
            f"column {name!r} holds text that is not valid Unicode; decode it again"
        ) from None


def stack(parts: Sequence[pl.Series]) -> pl.Series:
    """One column from its parts, whose types may differ."""
    if len({part.dtype for part in parts}) == 1 and parts[0].dtype != pl.Object:
        return pl.concat(parts)
    return series_of(parts[0].name, [v for part in parts for v in part.to_list()])


def records_batch(records: Records, origin: str) -> Batch:
    for number, record in enumerate(records, 1):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise TreegenError(
                f"{origin}, row {number} is {record!r:.60}; give each row as a dict"
            )
        if None in record:  # where csv.DictReader puts the rest of a long row
            raise TreegenError(
                f"{origin}, row {number} has more cells than names; fix that row"
            )
    frame = records_frame(records, origin)
    untyped = set(frame.dtypes) <= {pl.String(), pl.Null()}
    return Batch(
        frame.cast(pl.String) if untyped else frame,
        "strings" if untyped else "typed",
        origin,
        range(1, len(records) + 1),
    )


def records_frame(records: Records, origin: str) -> pl.DataFrame:
    keys = dict.fromkeys(chain.from_iterable(records))
    check_names(list(map(str, keys)), origin)
    columns = {str(k): series_of(str(k), [r.get(k) for r in records]) for k in keys}
    return frame_of(columns, len(records))


def check_density(rows: int, keys: int, values: int, origin: str) -> None:
    if is_too_sparse(rows * keys, values):
        raise TreegenError(
            f"{origin} is too sparse to read as a table: {keys:,} keys, but only"
            f" {values:,} values in {rows:,} records; keep only the keys that matter"
        )


def _types(values: Iterable[Any]) -> frozenset[type]:
    return frozenset(map(type, values)) - {NoneType}


def _simple(value: Any) -> Any:
    if isinstance(value, Decimal):
        whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if whole else float(value)
    # Subclasses, such as enums, as the plain values that they are.
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    return plain(value)
