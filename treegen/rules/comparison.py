"""Exactly where two models give different labels."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from treegen.limits import MAX_CHANGES
from treegen.model.tree import Column, Tree, Value
from treegen.rules.conditions import Among, Between, Condition, Region
from treegen.rules.regions import (
    LeafSearch,
    example_value,
    hull,
    region_of,
    short_number,
)
from treegen.rules.wording import describe_conditions, describe_value

# A leaf of the old model and a leaf of the new, as positions in their nodes.
Pair = tuple[int, int]
# Nobody reads this many changes, so they are not worth the time of merging.
_MOST_MERGED = 20_000
# A region, and the pairs of leaves that its rows reach.
_Difference = tuple[Region, list[Pair]]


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
    # Columns, old beside new, whose kind changed. If there are any, no change is listed.
    retyped: tuple[tuple[Column, Column], ...]
    # False if there were too many changes to list. Those with rows are always listed.
    complete: bool
    rows: int | None
    # Columns, old beside new, whose reading changed: a raw cell may mean another value.
    reread: tuple[tuple[Column, Column], ...] = ()

    @property
    def same(self) -> bool:
        """Whether the models give the same label for every input."""
        return not (self.changes or self.retyped or self.reread)


def compare(old: Tree, new: Tree, rows: Mapping[Pair, int] | None = None) -> Diff:
    """`rows` counts the rows of some data that reach each pair of leaves."""
    before = {column.name: column for column in old.used_columns}
    shared = [(before[c.name], c) for c in new.used_columns if c.name in before]
    total = None if rows is None else sum(rows.values())
    if retyped := tuple((a, b) for a, b in shared if a.kind != b.kind):
        return Diff((), retyped, False, total)
    both = _Overlay(old, new)
    parts = dict(islice(both.differences(), MAX_CHANGES + 1))
    complete = len(parts) <= MAX_CHANGES
    for pair in rows or ():
        if pair not in parts and both.differ(pair):
            parts[pair] = both.region(pair)

    by_labels: dict[tuple[int | None, ...], list[_Difference]] = {}
    for (left, right), region in parts.items():
        labels = old.nodes[left].label, new.nodes[right].label
        by_labels.setdefault(labels, []).append((region, [(left, right)]))
    merge = _merge_neighbours if len(parts) <= _MOST_MERGED else list
    changes = [
        both.change(region, pairs, rows)
        for alike in by_labels.values()
        for region, pairs in merge(alike)
    ]
    changes.sort(key=lambda c: (-(c.rows or 0), c.old_rules, c.new_rules))
    reread = tuple((a, b) for a, b in shared if a.reading != b.reading)
    return Diff(tuple(changes), (), complete, total, reread)


class _Overlay:
    """Two trees over one space of inputs.

    A number that one splits by category and the other by threshold counts as two columns,
    the new one under an alias. A region is real only if some value passes both conditions.
    """

    def __init__(self, old: Tree, new: Tree) -> None:
        self._columns = {c.name: c for c in (*new.used_columns, *old.used_columns)}
        suffix = "'" * max(map(len, self._columns), default=0) + "'"
        aliased = {
            column: column._replace(name=column.name + suffix)
            for column in new.used_columns
            if self._columns[column.name].split_by != column.split_by
        }
        # Alias -> the column's own name.
        self._aliases = {alias.name: column.name for column, alias in aliased.items()}
        self._old = old
        self._new = replace(new, columns=tuple(aliased.get(c, c) for c in new.columns))
        self._example = cache(lambda c: example_value(self._columns[c.column], c))
        self._common = cache(lambda *both: list(islice(_common_numbers(*both), 1)))

    def differ(self, pair: Pair) -> bool:
        old, new = self._old.label(pair[0]), self._new.label(pair[1])
        return old != new or isinstance(old, bool) != isinstance(new, bool)

    def differences(self) -> Iterator[tuple[Pair, Region]]:
        """Each pair of leaves that some input reaches, if their labels differ."""
        old, new = LeafSearch(self._old), LeafSearch(self._new)
        stack: list[tuple[int, int, Region]] = [(0, 0, {})]
        while stack:
            left, right, region = stack.pop()
            if self._aliases and not all(self._aliased_values(region).values()):
                continue
            at_leaf = self._old.nodes[left].split is None
            children = (
                new.children(right, region) if self._new.nodes[right].split else []
            )
            # Descend the new tree first where that is forced: similar trees stay in step.
            if children and (at_leaf or len(children) == 1):
                stack += [(left, child, part) for child, part in reversed(children)]
            elif not at_leaf:
                children = old.children(left, region)
                stack += [(child, right, part) for child, part in reversed(children)]
            elif self.differ((left, right)):
                yield (left, right), region

    def region(self, pair: Pair) -> Region:
        old, new = region_of(self._old, pair[0]), region_of(self._new, pair[1])
        return {**new, **old} | {n: old[n].meet(new[n]) for n in old if n in new}

    def change(
        self, region: Region, pairs: list[Pair], rows: Mapping[Pair, int] | None
    ) -> Change:
        old, new, aliases = self._old, self._new, self._aliases
        example = {n: self._example(c) for n, c in region.items() if n not in aliases}
        example |= {n: found[0] for n, found in self._aliased_values(region).items()}
        conditions = (c._replace(column=aliases.get(n, n)) for n, c in region.items())
        return Change(
            tuple(conditions),
            old.label(pairs[0][0]),
            new.label(pairs[0][1]),
            tuple(sorted({old.rule_ids[leaf] for leaf, _ in pairs})),
            tuple(sorted({new.rule_ids[leaf] for _, leaf in pairs})),
            example,
            None if rows is None else sum(rows.get(pair, 0) for pair in pairs),
        )

    def _aliased_values(self, region: Region) -> dict[str, list[Value | None]]:
        """For each aliased column that the region bounds, one value in it, or none."""
        return {
            name: self._common(region.get(name), region.get(alias))
            for alias, name in self._aliases.items()
            if alias in region or name in region
        }


def _common_numbers(*conditions: Condition | None) -> Iterator[Value | None]:
    """Values that pass a list and a range, if any do. An absent one allows everything."""
    listed = next((c for c in conditions if isinstance(c, Among)), None)
    listed = listed or Among("", frozenset(), negated=True, missing=True)
    span = next((c for c in conditions if isinstance(c, Between)), None)
    span = span or Between("", missing=True)
    # Try one more number than the list excludes, so that one of them passes.
    tries = islice(_numbers(span.low, span.high), len(listed.values) + 1)
    for value in (*(tries if listed.negated else listed.sorted_values), None):
        if listed.holds(value) and span.holds(value):
            yield value


def _numbers(low: float, high: float) -> Iterator[float]:
    """Different numbers in `low < x <= high`, short ones first."""
    spans = [(low, high)]
    for low, high in spans:
        if low < high:
            yield (number := short_number(low, high))
            spans += [(number, high), (low, math.nextafter(number, -math.inf))]


def _merge_neighbours(parts: list[_Difference]) -> list[_Difference]:
    """Merge regions that differ in one column alone, until no two can merge."""
    names = list(dict.fromkeys(name for region, _ in parts for name in region))
    while True:
        before = len(parts)
        for name in reversed(names):
            parts = _merge_along(name, parts)
        if len(parts) == before:
            return parts


def _merge_along(name: str, parts: list[_Difference]) -> list[_Difference]:
    merged = [part for part in parts if name not in part[0]]
    lines: dict[frozenset[Condition], list[_Difference]] = {}
    for region, pairs in parts:
        if name in region:
            rest = frozenset(region.values()) - {region[name]}
            lines.setdefault(rest, []).append((region, pairs))
    for line in lines.values():
        for run in _runs(name, line):
            pairs = [pair for _, pairs in run for pair in pairs]
            merged.append((hull(r for r, _ in run), pairs) if run[1:] else run[0])
    return merged


def _runs(name: str, line: list[Any]) -> Iterator[list[Any]]:
    """Any sets of categories make one set, but ranges must touch."""
    if len(line) == 1 or isinstance(line[0][0][name], Among):
        yield line
        return
    run, *others = ([part] for part in sorted(line, key=lambda p: p[0][name].low))
    for (part,) in others:
        condition = part[0][name]
        if condition.has_present and condition.low != run[-1][0][name].high:
            yield run
            run = []
        run.append(part)
    yield run
