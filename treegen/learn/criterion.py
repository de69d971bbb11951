"""What makes a split good, what a leaf answers, and what it loses."""

from typing import Protocol

import numpy as np

from treegen.learn.arrays import Array, Floats, Ints


class Criterion(Protocol):
    def impurity(self, mass: Array) -> Floats:
        """For each column of a [class, group] array, summed over the group's mass."""

    def leaf(self, mass: Floats) -> Ints:
        """The label for each row of a [node, class] array. The first wins a tie."""

    def loss(self, mass: Floats, labels: Ints) -> Floats:
        """What each node loses, as a leaf with that label."""


class Entropy:
    """Impurity in bits, the majority class, and the mass of the other classes."""

    def impurity(self, mass: Array) -> Floats:
        amounts = mass.astype(np.float64)
        bits = _x_log_x(amounts.sum(axis=0))
        bits -= _x_log_x(amounts).sum(axis=0)
        return bits

    def leaf(self, mass: Floats) -> Ints:
        labels: Ints = mass.argmax(axis=1)
        return labels

    def loss(self, mass: Floats, labels: Ints) -> Floats:
        wrong: Floats = mass.sum(axis=1) - mass[np.arange(len(labels)), labels]
        return wrong


def _x_log_x(amounts: Floats) -> Floats:
    """For whole numbers, with 0 for 0."""
    result: Floats = np.maximum(amounts, 1.0)
    np.log2(result, out=result)
    result *= amounts
    return result
