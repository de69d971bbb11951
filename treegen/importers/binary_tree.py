"""A tree of two-way tests on raw columns, whichever library fitted it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from treegen.learn.arrays import Floats
from treegen.model.tree import Column, Value
from treegen.rules.conditions import Among

# Disjoint conditions that cover some present values, each with whether those go left.
Pieces = list[tuple[Any, bool]]


class RangeTest(NamedTuple):
    """Which numbers go left, and which go right."""

    column: Column
    missing_left: bool
    # In rising order.
    ranges: Pieces

    def pieces(self, allowed: Any) -> Pieces:
        return self.ranges


class CategoryTest(NamedTuple):
    """Which categories go left, and which go right."""

    column: Column
    missing_left: bool
    unseen_left: bool
    # For each of the column's values, whether it goes the other way from unseen ones.
    unlike_unseen: Any
    places: Mapping[Value, int]

    def pieces(self, allowed: Any) -> Pieces:
        """With many categories, looking only at the `allowed` ones saves most work."""
        column = self.column
        if allowed is None or allowed.negated:
            values = (
                column.values[place] for place in np.flatnonzero(self.unlike_unseen)
            )
        else:
            values = (v for v in allowed.values if self.unlike_unseen[self.places[v]])
        named = Among(column.name, frozenset(values), boolean=column.kind == "boolean")
        rest = named.complement()[0]._replace(missing=False)
        return [(named, not self.unseen_left), (rest, self.unseen_left)]


NodeTest = RangeTest | CategoryTest


class BinaryTree(NamedTuple):
    """Nodes are numbered from the root, which is 0."""

    # The inner nodes' tests. Any other node is a leaf.
    tests: Mapping[int, NodeTest]
    left: list[int]
    right: list[int]
    # [node, class]: the model's own probabilities, and the training rows.
    shares: Floats
    counts: Floats
