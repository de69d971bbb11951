"""What an algorithm decides, given the counts."""

from typing import ClassVar, NamedTuple, Protocol

from treegen.learn.arrays import Bools, Floats, Ints
from treegen.learn.criterion import Criterion
from treegen.learn.growth import Growth, Level
from treegen.learn.histogram import Histogram
from treegen.learn.schema import Search
from treegen.model.tree import Tree

# Bits for each row within which two splits tie.
ROUNDING = 1e-10


class Scores(NamedTuple):
    """The best split of each segment."""

    # In bits, summed over the rows. -inf where no split is allowed.
    gain: Floats
    # The information in the sizes of the branches.
    spread: Floats | float


class Division(NamedTuple):
    """How each segment's best split divides it."""

    # For each cell.
    branch: Ints
    # For each segment.
    branches: Ints
    otherwise: Ints


class Algorithm(Protocol):
    """One of these grows one tree, and may keep notes from level to level."""

    name: ClassVar[str]
    # Whether every column is a feature, as it is given: whole numbers are categories,
    # no number is binned, and no identifier or constant is set aside.
    takes_columns_as_given: ClassVar[bool]
    criterion: Criterion

    def __init__(self, criterion: Criterion, min_leaf: int | None) -> None: ...

    def score(self, histogram: Histogram, search: Search) -> Scores: ...

    def divide(self, histogram: Histogram, search: Search) -> Division:
        """The splits that `score` found."""

    def choose(self, growth: Growth, nodes: Ints, gain: Floats, spread: Floats) -> Ints:
        """From [feature, node] scores, the feature of each node; or LEAF."""

    def labels(self, mass: Floats, above: Level | None) -> Ints:
        """The label of each node of a new level, from its [node, class] mass."""

    def open_nodes(self, level: Level, above: Level | None) -> Bools:
        """The nodes of a new level that may be split."""

    def finish(self, growth: Growth, max_rules: int | None) -> Tree:
        """The grown tree, cut back as the algorithm sees fit, and to `max_rules`."""
