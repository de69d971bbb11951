"""One Polars column as the learner needs it: its kind, its profile and its codes."""

from typing import Any

import numpy as np
import polars as pl

from treegen.learn.arrays import Array
from treegen.learn.counts.source import Profile
from treegen.model.tree import Kind, Value


def kind_of_series(series: pl.Series) -> Kind:
    if series.dtype == pl.Boolean:
        return "boolean"
    return "number" if series.dtype.is_numeric() else "text"


def without_nan(series: pl.Series) -> pl.Series:
    """The column with null as its only kind of missing."""
    return series.fill_nan(None) if series.dtype.is_float() else series


def as_floats(series: pl.Series) -> Array:
    """64-bit floats, with NaN for missing."""
    return (
        series.to_numpy().astype(np.float64, copy=False)
        if series.dtype.is_float()
        else series.cast(pl.Float64).to_numpy()
    )


def profile(series: pl.Series) -> Profile:
    present = len(series) - series.null_count()
    if kind_of_series(series) != "number" or not present:
        return Profile(present)
    if series.dtype.is_integer():
        ends: Any = series.min(), series.max()
        return Profile(present, float(ends[0]), float(ends[1]), whole=True)
    numbers = as_floats(series)
    is_finite = np.isfinite(numbers)
    finite = numbers if is_finite.all() else numbers[is_finite]
    infinite = 0 if finite is numbers else int(np.isinf(numbers).sum())
    if not len(finite):
        return Profile(infinite, finite=not infinite)
    low, high = float(finite.min()), float(finite.max())
    # Most columns with fractions show one at once.
    whole = all((part == np.floor(part)).all() for part in (finite[:100], finite))
    whole = whole and not infinite and max(-low, high) < 2**53
    return Profile(len(finite) + infinite, low, high, whole, not infinite)


def encode(series: pl.Series, most: int) -> tuple[list[Value], Array] | None:
    """A column's sorted values, and each row's code; None past `most` values."""
    places, values = _places(series)
    if series.has_nulls() or series.dtype.is_float():
        places = np.where(without_nan(series).is_null().to_numpy(), len(values), places)
    is_seen = np.zeros(len(values) + 1, dtype=np.bool_)
    is_seen[places] = True
    seen = np.flatnonzero(is_seen[:-1])
    if len(seen) > most:
        return None
    found = (
        values[seen].tolist()
        if isinstance(values, np.ndarray)
        else values.gather(seen).to_list()
    )
    order = sorted(range(len(found)), key=found.__getitem__)
    code_at = np.zeros(len(is_seen), dtype=np.min_scalar_type(len(seen)))
    code_at[seen[order]] = np.arange(1, len(seen) + 1)
    return [found[i] for i in order], code_at.take(places)


def _places(series: pl.Series) -> tuple[Array, Array | pl.Series]:
    """Values in any order, perhaps with spare ones, and each present row's place there."""
    if series.dtype == pl.String:
        series = series.cast(pl.Categorical(pl.Categories.random()))
    dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        return _filled(series.to_physical()).astype(np.intp), dtype.categories
    if isinstance(dtype, pl.Categorical):
        return (
            _filled(series.to_physical()).astype(np.intp),
            dtype.categories.to_series(),
        )
    numbers = _filled(series)
    if dtype == pl.Boolean:
        return numbers.astype(np.intp), np.array([False, True])
    if numbers.dtype == np.int64 and len(numbers):
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < len(numbers):
            return numbers - low, low + np.arange(high - low + 1)
    values, places = np.unique(numbers, return_inverse=True)
    return places, values


def _filled(series: pl.Series) -> Array:
    return (
        series.fill_null(strategy="zero") if series.has_nulls() else series
    ).to_numpy()
