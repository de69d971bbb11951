"""Row and class weights, as whole-number masses whose sums are exact."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.learn.arrays import Floats, Ints
from treegen.learn.counts.tally import Tally
from treegen.model.answers import class_position
from treegen.model.tree import Value

# The greatest row weight gets this many binary digits; so does the average mass.
_DIGITS = 20


class Weighing(NamedTuple):
    """Weights are relative: the average row always has the mass `unit`."""

    # By class, what turns rows or row weights into mass. None if nothing is weighted.
    factors: Floats | None = None
    unit: int = 1

    @property
    def is_used(self) -> bool:
        return self.factors is not None

    def masses(self, tally: Tally, classes: Ints) -> Ints:
        if self.factors is None:
            return tally.rows
        amounts = tally.rows if tally.weights is None else tally.weights
        masses: Ints = np.rint(amounts * self.factors.take(classes)).astype(np.int64)
        return np.maximum(masses, np.minimum(tally.rows, 1))


def weight_scale(greatest: float) -> float:
    """A power of two, so that scaling a weight is exact on every engine."""
    return math.ldexp(1.0, min(_DIGITS - math.frexp(greatest)[1], 1000))


def weigh(
    classes: tuple[Value, ...],
    totals: tuple[Ints, Ints | None],
    class_weight: str | Mapping[Value, float] | None,
) -> Weighing:
    rows, weights = totals
    if (class_weight is None and weights is None) or not rows.any():
        return Weighing()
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
    return Weighing(factors * (unit * int(rows.sum()) / total), unit)


def bad_weights(column: str) -> TreegenError:
    return TreegenError(
        f"the weights in {column!r} must be finite numbers, none missing or below zero;"
        " fix them, or choose another --weight"
    )
