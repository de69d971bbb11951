"""Row and class weights, as whole numbers whose sums are exact."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.learn.arrays import Floats, Ints
from treegen.learn.counts.table import CountTable
from treegen.model.answers import class_position
from treegen.model.tree import Value

# The greatest row weight gets this many binary digits; so does the average weight.
_DIGITS = 20


class Weighting(NamedTuple):
    """Weights are relative: the average row always weighs `unit`."""

    # Each class's multiplier of rows or row weights. None if nothing is weighted.
    factors: Floats | None = None
    unit: int = 1

    @property
    def is_used(self) -> bool:
        return self.factors is not None

    def apply(self, table: CountTable, classes: Ints) -> Ints:
        """The weight of each entry. `classes` holds the class of each."""
        if self.factors is None:
            return table.rows
        amounts = table.rows if table.weights is None else table.weights
        weighted: Ints = np.rint(amounts * self.factors.take(classes)).astype(np.int64)
        return np.maximum(weighted, np.minimum(table.rows, 1))


def weight_scale(greatest: float) -> float:
    """A power of two, so that scaling a weight is exact on every engine."""
    return math.ldexp(1.0, min(_DIGITS - math.frexp(greatest)[1], 1000))


def make_weighting(
    classes: tuple[Value, ...],
    totals: tuple[Ints, Ints | None],
    class_weight: str | Mapping[Value, float] | None,
) -> Weighting:
    rows, weights = totals
    if (class_weight is None and weights is None) or not rows.any():
        return Weighting()
    amounts = rows if weights is None else weights
    factors = np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            factors[class_position(classes, label)] = weight
    elif class_weight == "balanced":
        factors /= np.maximum(amounts, 1)
    factors /= factors.max()
    unit = 1 << _DIGITS
    total = math.fsum(amounts * factors)
    return Weighting(factors * (unit * int(rows.sum()) / total), unit)


def bad_weights(column: str) -> TreegenError:
    return TreegenError(
        f"the weights in {column!r} must be finite numbers, none missing or below zero;"
        " fix them, or choose another --weight"
    )
