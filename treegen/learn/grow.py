"""Grow a tree from count tables, a level at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.learn.algorithm import Algorithm, Division
from treegen.learn.arrays import Floats, Ints, each
from treegen.learn.counts.source import Counter
from treegen.learn.counts.tally import Subtraction, Tally, completed, joined
from treegen.learn.growth import LEAF, Growth, Level, Routes
from treegen.learn.histogram import Histogram, arrange
from treegen.learn.options import TrainOptions
from treegen.learn.schema import Schema, Search
from treegen.learn.weights import weigh
from treegen.limits import MAX_NODES

Progress = Callable[[str], None]

# Subtracting one entry of a tally costs about as much as counting this many values.
_SUBTRACTION_COST = 8


class _Frontier(NamedTuple):
    """The open nodes of the last level in the order of their slots, and their tallies."""

    nodes: Ints
    tallies: list[Tally]


class Grower:
    def __init__(
        self,
        counter: Counter,
        schema: Schema,
        algorithm: Algorithm,
        options: TrainOptions,
    ) -> None:
        self._counter, self._schema, self._algorithm = counter, schema, algorithm
        self._max_depth = options.max_depth
        rows, weights = counter.class_totals()
        self._weighing = weigh(schema.classes, (rows, weights), options.class_weight)
        self._growth = Growth(schema, [], self._weighing.is_used)
        classes = np.arange(len(rows))
        mass = self._weighing.masses(Tally(classes, rows, weights), classes)
        self._add_level(np.array([-1]), rows[None], mass[None])

    def grow(self, progress: Progress) -> Growth:
        levels = self._growth.levels
        frontier = _Frontier(np.empty(0, dtype=np.int64), [])
        while self._schema.features and len(levels) - 1 != self._max_depth:
            level = levels[-1]
            if not level.is_open.any():
                break
            progress(f"level {len(levels)}, {int(level.is_open.sum()):,} open nodes")
            frontier, gain, spread = self._search(frontier)
            features = self._algorithm.choose(
                self._growth, frontier.nodes, gain, spread
            )
            if (features == LEAF).all():
                break
            level.feature[frontier.nodes] = features
            self._split(list(self._divisions(frontier, features)), frontier.nodes)
        return self._growth

    def _search(self, above: _Frontier) -> tuple[_Frontier, Floats, Floats]:
        """Tally the open nodes, and score each feature's best split at each."""
        schema, level = self._schema, self._growth.levels[-1]
        nodes, slots, subtraction = self._plan_counting(above.nodes)
        counted = self._counter.count(self._growth, slots)
        counts = level.counts.take(nodes, axis=0)
        gain = np.full((len(schema.features), len(nodes)), -np.inf)
        spread = np.ones_like(gain)

        def search(group: int) -> Tally:
            tally = counted(group)
            if len(subtraction.parent_slots):
                shift = schema.layout.slot
                tally = completed(tally, above.tallies[group], subtraction, shift)
            kind = schema.features[schema.groups[group][0]].search
            for histogram in arrange(tally, counts, schema.layout, self._weighing):
                where = histogram.feature, histogram.slot
                gain[where], spread[where] = self._algorithm.score(histogram, kind)
            return tally

        work = int(level.counts[slots >= 0].sum()) * len(schema.features)
        tallies = each(search, range(len(schema.groups)), work)
        return _Frontier(nodes, tallies), gain, spread

    def _plan_counting(self, parents: Ints) -> tuple[Ints, Ints, Subtraction]:
        """Open nodes in slot order, each node's slot for counting, and the rest."""
        levels, schema = self._growth.levels, self._schema
        level = levels[-1]
        parent_slots = larger = smaller = np.empty(0, dtype=np.int64)
        if len(levels) > 1:
            rows = level.counts.sum(axis=1)
            parent_slots = np.flatnonzero(levels[-2].branches.take(parents) == 2)
            first = levels[-2].first_child[parents[parent_slots]]
            larger = first + (rows[first + 1] > rows[first])
            smaller = 2 * first + 1 - larger
            saved = rows[larger] - rows[smaller] * ~level.is_open[smaller]
            entries = schema.sizes.mean() * np.count_nonzero(
                level.counts[larger], axis=1
            )
            pays = level.is_open[larger] & (saved > _SUBTRACTION_COST * entries)
            parent_slots, larger, smaller = (
                parent_slots[pays],
                larger[pays],
                smaller[pays],
            )
        is_counted = level.is_open.copy()
        is_counted[larger] = False
        own = np.flatnonzero(is_counted)
        counted = np.concatenate([own, smaller[~level.is_open[smaller]]])
        slots = np.full(len(level.parent), -1)
        slots[counted] = np.arange(len(counted))
        subtraction = Subtraction(parent_slots, slots[smaller], len(own))
        return np.concatenate([own, larger]), slots, subtraction

    def _divisions(
        self, frontier: _Frontier, features: Ints
    ) -> Iterator[tuple[Histogram, Division]]:
        """The chosen splits, worked out in full."""
        schema, layout = self._schema, self._schema.layout
        chosen: dict[Search, list[Tally]] = {}
        for group, tally in zip(schema.groups, frontier.tallies, strict=True):
            is_member = np.zeros(len(schema.features) + 1, dtype=np.bool_)
            is_member[group] = True
            if len(slots := np.flatnonzero(is_member[features])):
                segments = (slots << (layout.slot - layout.feature)) + features[slots]
                part, _ = tally.prefixed(segments, layout.feature)
                chosen.setdefault(schema.features[group[0]].search, []).append(part)
        counts = self._growth.levels[-1].counts.take(frontier.nodes, axis=0)
        for search, parts in chosen.items():
            tally = joined(parts)
            if len(parts) > 1:
                tally = tally.pick(tally.keys.argsort(kind="stable"))
            for histogram in arrange(tally, counts, layout, self._weighing):
                yield histogram, self._algorithm.divide(histogram, search)

    def _split(self, divisions: list[tuple[Histogram, Division]], nodes: Ints) -> None:
        level = self._growth.levels[-1]
        for histogram, division in divisions:
            level.branches[nodes[histogram.slot]] = division.branches
            level.otherwise[nodes[histogram.slot]] = division.otherwise
        parent = np.repeat(np.arange(len(level.parent)), level.branches)
        if len(parent) + sum(len(x.parent) for x in self._growth.levels) > MAX_NODES:
            raise TreegenError(
                f"the tree would pass the limit of {MAX_NODES:,} nodes;"
                " use --algorithm compact, --max-depth or --min-leaf"
            )
        classes, first_child = len(self._schema.classes), level.first_child
        counts, mass = np.zeros((2, len(parent), classes), dtype=np.int64)
        routes = []
        for histogram, division in divisions:
            node = nodes[histogram.slot].take(histogram.segment)
            routes.append(np.stack([node, histogram.code, division.branch]))
            child = (first_child.take(node) + division.branch).take(
                histogram.entry_cell
            )
            places = child * classes + histogram.entry_class
            np.add.at(counts.ravel(), places, histogram.tally.rows)
            np.add.at(mass.ravel(), places, histogram.entry_mass)
        table = np.concatenate(routes, axis=1)
        level.routes = Routes(*table.take(table[0].argsort(kind="stable"), axis=1))
        self._add_level(parent, counts, mass)

    def _add_level(self, parent: Ints, counts: Ints, mass: Ints) -> None:
        levels = self._growth.levels
        above = levels[-1] if levels else None
        weighted = mass / self._weighing.unit
        labels = self._algorithm.labels(weighted, above)
        loss = self._algorithm.criterion.loss(weighted, labels)
        level = Level(parent, counts, weighted, labels, loss)
        level.is_open = self._algorithm.open_nodes(level, above)
        levels.append(level)
