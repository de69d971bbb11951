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
    raw_columns: list[RawColumn], structure: Any, features: list[DerivedFeature]
) -> tuple[Column, ...]:
    used = [features[position] for position in set(structure.feature) if position >= 0]
    tested = {feature.raw for feature in used}
    as_number = {feature.raw for feature in used if feature.form != "coded"}
    return tuple(
        _column(raw, raw in as_number) if raw in tested else _unused(raw)
        for raw in raw_columns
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
        raw, outcome = features[position].raw, outcomes[position]
        left = np.where(
            np.isnan(outcome), nan_left == 1, outcome <= np.float64(threshold)
        )
        column, named = by_name[raw.name], len(raw.values)
        unseen_left, missing_left = bool(left[named]), _missing_goes_left(
            raw, left[named + 1 :]
        )
        if column.split_by == "category":
            unlike_unseen = left[:named] != unseen_left
            found[test] = CategoryTest(
                column, missing_left, unseen_left, unlike_unseen, places[column.name]
            )
        else:
            boundary = boundaries.get(test[:2], math.inf if unseen_left else -math.inf)
            ranges = _ranges(raw, left[:named], boundary)
            found[test] = RangeTest(column, missing_left, ranges)
    return {node: found[test] for node, test in zip(inner.tolist(), tests, strict=True)}


def _column(raw: RawColumn, as_number: bool) -> Column:
    if raw.kind == "number" and (as_number or not raw.encoded):
        return Column(raw.name, "number", "threshold")
    if raw.kind == "text" and as_number:
        raise TreegenError(
            f"the model reads column {raw.name!r} both as text and as a number;"
            " convert it to numbers before you fit"
        )
    return Column(raw.name, raw.kind, "category", tuple(raw.values))


def _unused(raw: RawColumn) -> Column:
    """No rule reads this column, so it may hold anything, dates included."""
    try:
        return _column(raw, as_number=False)._replace(values=())
    except TreegenError:
        return Column(raw.name, "text", "category")


def _outcomes(
    positions: list[int], features: list[DerivedFeature], preprocessor: Preprocessor
) -> dict[int, Any]:
    """Each feature at its raw column's named values, then unseen, then missing."""
    raw_columns = {features[position].raw for position in positions}
    probes = {s: [*s.values, s.unseen, *s.missing] for s in raw_columns}
    table = preprocessor.features(probes, positions)
    return {
        position: table[: len(probes[features[position].raw]), place]
        for place, position in enumerate(positions)
    }


def _missing_goes_left(raw: RawColumn, missing_left: Any) -> bool:
    if missing_left.any() != missing_left.all():
        forms = " and ".join(map(repr, raw.missing))
        raise TreegenError(
            f"the model tells {forms} apart in column {raw.name!r}, but rules have"
            " one kind of missing value; give the training rows as data if they hold"
            " only one of these, or else make them all NaN and fit again"
        )
    return bool(missing_left[0])


def _ranges(raw: RawColumn, left: Any, boundary: float) -> Pieces:
    """Numbers up to `boundary` go left, but one in `raw.values` may go the other way."""
    edges = {boundary}
    for value, goes_left in zip(map(float, raw.values), left, strict=True):
        if goes_left != (value <= boundary):
            # Each pair of edges flips the side; an edge met twice cancels itself.
            edges ^= {math.nextafter(value, -math.inf), value}
    bounds = sorted(edges | {-math.inf, math.inf})
    first_left = boundary > -math.inf
    return [
        (Between(raw.name, low, high), first_left == (rank % 2 == 0))
        for rank, (low, high) in enumerate(pairwise(bounds))
    ]
