"""A tree while it grows: arrays, a level at a time."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from treegen.learn.arrays import Bools, Floats, Ints
from treegen.learn.schema import Schema

LEAF = -1


class Routes(NamedTuple):
    """The branch of each code that occurs at a split node, in order of node and code."""

    node: Ints
    code: Ints
    branch: Ints


@dataclass
class Level:
    # The parent's place in the level above. Siblings are together, in branch order.
    parent: Ints
    # [node, class]: rows, and their weight with the average row at 1.
    counts: Ints
    mass: Floats
    label: Ints
    # What each node would lose as a leaf, by the criterion.
    loss: Floats
    # The nodes that may still be split.
    is_open: Bools = field(init=False)
    # The rest is filled in when the level is split. `feature` is LEAF for a leaf.
    feature: Ints = field(init=False)
    branches: Ints = field(init=False)
    otherwise: Ints = field(init=False)
    routes: Routes = field(init=False)

    def __post_init__(self) -> None:
        self.feature = np.full(len(self.parent), LEAF)
        self.branches = np.zeros(len(self.parent), dtype=np.int64)
        self.otherwise = np.zeros(len(self.parent), dtype=np.int64)
        self.routes = Routes(*np.empty((3, 0), dtype=np.int64))

    @property
    def first_child(self) -> Ints:
        first: Ints = self.branches.cumsum() - self.branches
        return first


class Growth(NamedTuple):
    schema: Schema
    levels: list[Level]
    is_weighted: bool
