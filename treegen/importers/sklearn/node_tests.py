"""State each of the tree's tests as conditions on a raw column."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.binary_tree import CategoryTest, NodeTest, Pieces, RangeTest
from treegen.importers.sklearn.boundaries import find_boundaries
from treegen.importers.sklearn.columns import DerivedFeature, RawColumn
from treegen.importers.sklearn.probing import Preprocessor
from treegen.model.tree import Column
from treegen.rules.conditions import Between


def find_columns(
    sources: list[RawColumn], structure: Any, features: list[DerivedFeature]
) -> tuple[Column, ...]:
    used = [features[position] for position in set(structure.feature) if position >= 0]
    tested = {feature.source for feature in used}
    measured = {feature.source for feature in used if feature.form != "coded"}
    return tuple(
        _column(source, source in measured) if source in tested else _unused(source)
        for source in sources
    )


def find_tests(
    columns: tuple[Column, ...],
    structure: Any,
    features: list[DerivedFeature],
    preprocessor: Preprocessor,
) -> dict[int, NodeTest]:
    """The test of each inner node of `structure`, a fitted `tree_`."""
    inner = np.flatnonzero(structure.children_left >= 0)
    if not len(inner):
        return {}
    fields = structure.feature, structure.threshold, structure.missing_go_to_left
    tests = list(zip(*(field[inner].tolist() for field in fields), strict=True))
    distinct = dict.fromkeys(tests)
    boundaries = find_boundaries(
        (test[:2] for test in distinct), features, preprocessor
    )
    outcomes = _outcomes(sorted({test[0] for test in distinct}), features, preprocessor)
    by_name = {column.name: column for column in columns}
    places = {c.name: {v: i for i, v in enumerate(c.values)} for c in columns}
    found: dict[Any, NodeTest] = {}
    for test in distinct:
        position, threshold, nan_left = test
        source, outcome = features[position].source, outcomes[position]
        left = np.where(
            np.isnan(outcome), nan_left == 1, outcome <= np.float64(threshold)
        )
        column, named = by_name[source.name], len(source.values)
        unseen_left, missing_left = bool(left[named]), _agreed(
            source, left[named + 1 :]
        )
        if column.split_by == "category":
            apart = left[:named] != unseen_left
            found[test] = CategoryTest(
                column, missing_left, unseen_left, apart, places[column.name]
            )
        else:
            boundary = boundaries.get(test[:2], math.inf if unseen_left else -math.inf)
            ranges = _ranges(source, left[:named], boundary)
            found[test] = RangeTest(column, missing_left, ranges)
    return {node: found[test] for node, test in zip(inner.tolist(), tests, strict=True)}


def _column(source: RawColumn, measured: bool) -> Column:
    if source.kind == "number" and (measured or not source.encoded):
        return Column(source.name, "number", "threshold")
    if source.kind == "text" and measured:
        raise TreegenError(
            f"the model reads column {source.name!r} both as text and as a number;"
            " convert it to numbers before you fit"
        )
    return Column(source.name, source.kind, "category", tuple(source.values))


def _unused(source: RawColumn) -> Column:
    """No rule reads this column, so it may hold anything, dates included."""
    try:
        return _column(source, measured=False)._replace(values=())
    except TreegenError:
        return Column(source.name, "text", "category")


def _outcomes(
    positions: list[int], features: list[DerivedFeature], preprocessor: Preprocessor
) -> dict[int, Any]:
    """Each feature at its source's named values, then unseen, then missing."""
    sources = {features[position].source for position in positions}
    probes = {s: [*s.values, s.unseen, *s.missing] for s in sources}
    table = preprocessor.features(probes, positions)
    return {
        position: table[: len(probes[features[position].source]), place]
        for place, position in enumerate(positions)
    }


def _agreed(source: RawColumn, missing_left: Any) -> bool:
    if missing_left.any() != missing_left.all():
        forms = " and ".join(map(repr, source.missing))
        raise TreegenError(
            f"the model tells {forms} apart in column {source.name!r}, but rules have"
            " one kind of missing value; give the training rows as data if they hold"
            " only one of these, or else make them all NaN and fit again"
        )
    return bool(missing_left[0])


def _ranges(source: RawColumn, left: Any, boundary: float) -> Pieces:
    """Numbers up to `boundary` go left, but a singled-out one may go the other way."""
    edges = {boundary}
    for value, goes_left in zip(map(float, source.values), left, strict=True):
        if goes_left != (value <= boundary):
            # Each pair of edges flips the side; an edge met twice cancels itself.
            edges ^= {math.nextafter(value, -math.inf), value}
    bounds = sorted(edges | {-math.inf, math.inf})
    first_left = boundary > -math.inf
    return [
        (Between(source.name, low, high), first_left == (rank % 2 == 0))
        for rank, (low, high) in enumerate(pairwise(bounds))
    ]
