"""Exactly where two models give different labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from treegen.limits import MAX_CHANGES
from treegen.model.tree import Column, Tree, Value
from treegen.rules.conditions import Condition, Region
from treegen.rules.merging import merge_neighbours
from treegen.rules.regions import LeafSearch, example_value, region_of
from treegen.rules.retyped import Reading, shared_values
from treegen.rules.wording import describe_conditions, describe_value

# A leaf of the old model and a leaf of the new, as positions in their nodes.
Pair = tuple[int, int]
# Nobody reads this many changes, so they are not worth the time of merging.
_MOST_MERGED = 20_000


class Change(NamedTuple):
    """A region of input that has one label in the old model, and another in the new."""

    conditions: tuple[Condition, ...]
    old_label: Value | None
    new_label: Value | None
    old_rules: tuple[int, ...]
    new_rules: tuple[int, ...]
    # A row in the region. Columns that it leaves out do not matter.
    example: dict[str, Value | None]
    # How many rows of the data lie in the region; None without data.
    rows: int | None = None

    def __str__(self) -> str:
        old, new = describe_value(self.old_label), describe_value(self.new_label)
        return f"if {describe_conditions(self.conditions)} then {old} becomes {new}"


@dataclass(frozen=True)
class Diff:
    # Disjoint regions. With data, those with the most rows come first.
    changes: tuple[Change, ...]
    # Columns, old beside new, whose kind changed: one model refuses what the other takes.
    retyped: tuple[tuple[Column, Column], ...]
    # False if there were too many changes to list. Those with rows are always listed.
    complete: bool
    rows: int | None

    @property
    def same(self) -> bool:
        """Whether the models give the same label for every input."""
        return not (self.changes or self.retyped)


def compare(old: Tree, new: Tree, rows: Mapping[Pair, int] | None = None) -> Diff:
    """`rows` counts the rows of some data that reach each pair of leaves."""
    both = _Overlay(old, new)
    parts = dict(islice(both.differences(), MAX_CHANGES + 1))
    complete = len(parts) <= MAX_CHANGES
    for pair in rows or ():
        if pair not in parts and both.differ(pair):
            parts[pair] = both.region(pair)

    by_labels: dict[tuple[int | None, ...], list[tuple[Region, list[Pair]]]] = {}
    for (left, right), region in parts.items():
        labels = old.nodes[left].label, new.nodes[right].label
        by_labels.setdefault(labels, []).append((region, [(left, right)]))
    merge = merge_neighbours if len(parts) <= _MOST_MERGED else list
    changes = [
        both.change(region, pairs, rows)
        for alike in by_labels.values()
        for region, pairs in merge(alike)
    ]
    changes.sort(key=lambda c: (-(c.rows or 0), c.old_rules, c.new_rules))
    retyped = tuple((a, b) for a, b in both.twins.values() if a.kind != b.kind)
    total = None if rows is None else sum(rows.values())
    return Diff(tuple(changes), retyped, complete, total)


class _Overlay:
    """Two trees over one space of inputs.

    A column that they read in different ways counts as two, the new one under an alias,
    and a region is real only if some raw value passes the conditions on both.
    """

    def __init__(self, old: Tree, new: Tree) -> None:
        self._columns = {c.name: c for c in (*new.used_columns, *old.used_columns)}
        suffix = "'" * max(map(len, self._columns), default=0) + "'"
        # Alias -> the old column and the new.
        self.twins = {
            column.name + suffix: (first, column)
            for column in new.used_columns
            if (first := self._columns[column.name]).kind != column.kind
            or first.split_by != column.split_by
        }
        aliased = {c: c._replace(name=alias) for alias, (_, c) in self.twins.items()}
        self._old = old
        self._new = replace(new, columns=tuple(aliased.get(c, c) for c in new.columns))
        self._example = cache(lambda c: example_value(self._columns[c.column], c))
        self._shared = cache(lambda *both: list(islice(shared_values(*both), 1)))

    def differ(self, pair: Pair) -> bool:
        old, new = self._old.label(pair[0]), self._new.label(pair[1])
        return old != new or isinstance(old, bool) != isinstance(new, bool)

    def differences(self) -> Iterator[tuple[Pair, Region]]:
        """Each pair of leaves that some input reaches, if their labels differ."""
        old, new = LeafSearch(self._old), LeafSearch(self._new)
        stack: list[tuple[int, int, Region]] = [(0, 0, {})]
        while stack:
            left, right, region = stack.pop()
            if self.twins and not all(self._twin_values(region).values()):
                continue
            at_leaf = self._old.nodes[left].split is None
            ways = new.children(right, region) if self._new.nodes[right].split else []
            # The new tree keeps up where it has no choice, so like trees compare fast.
            if ways and (at_leaf or len(ways) == 1):
                stack += [(left, child, part) for child, part in reversed(ways)]
            elif not at_leaf:
                ways = old.children(left, region)
                stack += [(child, right, part) for child, part in reversed(ways)]
            elif self.differ((left, right)):
                yield (left, right), region

    def region(self, pair: Pair) -> Region:
        old, new = region_of(self._old, pair[0]), region_of(self._new, pair[1])
        return {**new, **old} | {n: old[n].meet(new[n]) for n in old if n in new}

    def change(
        self, region: Region, pairs: list[Pair], rows: Mapping[Pair, int] | None
    ) -> Change:
        old, new, twins = self._old, self._new, self.twins
        example = {n: self._example(c) for n, c in region.items() if n not in twins}
        example |= {name: found[0] for name, found in self._twin_values(region).items()}
        conditions = (
            c._replace(column=twins[name][1].name) if name in twins else c
            for name, c in region.items()
        )
        return Change(
            tuple(conditions),
            old.label(pairs[0][0]),
            new.label(pairs[0][1]),
            tuple(sorted({old.rule_ids[leaf] for leaf, _ in pairs})),
            tuple(sorted({new.rule_ids[leaf] for _, leaf in pairs})),
            example,
            None if rows is None else sum(rows.get(pair, 0) for pair in pairs),
        )

    def _twin_values(self, region: Region) -> dict[str, list[Value | None]]:
        """For each twin column that the region bounds, one value in it, or none."""
        return {
            old.name: self._shared(
                Reading(old, region.get(old.name)), Reading(new, region.get(alias))
            )
            for alias, (old, new) in self.twins.items()
            if alias in region or old.name in region
        }
