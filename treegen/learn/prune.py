"""Prune a grown tree: by minimum description length, or to a number of leaves.

By description length, a split stays if it saves more bits than it takes. An error is
expensive to describe where errors are rare, and cheap where they are common. So a clean
table keeps its small leaves, and a noisy one loses them, with nothing to tune.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.learn.arrays import Array, Bools, Floats, Ints
from treegen.learn.growth import LEAF, Growth, Level

# A penalty on size, as small trees are easier to read. The leaves together cost this
# share of (the root's errors + the tree's), so doubling them costs alike at any scale.
SIZE_CHARGE = 0.012
# A subtree's error rate is smoothed towards the whole tree's, by this many rows.
_PRIOR_ROWS = 30
# A node's mix of wrong classes is smoothed towards an even one, by this many rows.
_PRIOR_WRONG_ROWS = 5
# The errors that a split must save in the first, rough pruning, which finds the rate.
_ROUGH_CHARGE = 1.5
# log2(2^cuts - 1) - cuts, since `cuts + 1` categories have 2^cuts - 1 groupings.
_GROUPING_SHORTFALL = np.log2(1 - 0.5 ** np.arange(1, 64))


class _Pruned(NamedTuple):
    stays_split: list[Bools]
    errors: float
    leaves: int


def choice_bits(cuts: Ints, by_threshold: Bools | bool) -> Floats:
    """The bits that name one threshold, or one way to group `cuts + 1` categories."""
    cuts = np.maximum(cuts, 1)
    groupings = cuts + _GROUPING_SHORTFALL.take(cuts - 1, mode="clip")
    bits: Floats = np.where(by_threshold, np.log2(cuts), groupings)
    return bits


def prune(growth: Growth) -> list[Bools]:
    """For each level, the nodes that stay split."""
    levels = growth.levels
    if len(levels) == 1:
        return [np.zeros(1, dtype=np.bool_)]
    errors = [level.loss for level in levels]
    rough = _prune(levels, errors, _ROUGH_CHARGE, None)
    rows = int(levels[0].counts.sum())
    prices = _Prices(growth, (rough.errors + rough.leaves) / (rows + 2))
    pruned = _prune(levels, errors, 0, prices)
    # Fewer leaves raise the charge for each, so repeat until no more go.
    while True:
        charge = SIZE_CHARGE * (float(errors[0][0]) + pruned.errors) / pruned.leaves
        smaller = _prune(levels, errors, charge, prices)
        if smaller.leaves >= pruned.leaves:
            return smaller.stays_split
        pruned = smaller


class _Prices:
    """What each split costs, in errors."""

    def __init__(self, growth: Growth, error_rate: float) -> None:
        schema = growth.schema
        by_threshold = np.array([f.search == "threshold" for f in schema.features])
        self._bits = []
        for level in growth.levels:
            cuts = np.bincount(level.routes.node, minlength=len(level.parent)) - 1
            bits = choice_bits(cuts, by_threshold[level.feature])
            self._bits.append(bits + math.log2(len(schema.features)))
        self._weight = [level.weight.sum(axis=1) for level in growth.levels]
        self._class_bits = [_wrong_class_bits(level) for level in growth.levels]
        self._error_rate = error_rate

    def of(self, depth: int, errors: Floats, leaves: Floats) -> Floats:
        # Training errors are optimistic, by about one for each split.
        rate = errors + np.maximum(leaves - 1, 0) + _PRIOR_ROWS * self._error_rate
        rate = np.minimum(rate / (self._weight[depth] + _PRIOR_ROWS), 0.999)
        bits_per_error = np.log2((1 - rate) / rate) + self._class_bits[depth]
        prices: Floats = self._bits[depth] / np.maximum(bits_per_error, 0.05)
        return prices


def _wrong_class_bits(level: Level) -> Floats:
    """The bits that name the true class of a row that a node gets wrong."""
    nodes, classes = level.weight.shape
    wrong = level.weight + _PRIOR_WRONG_ROWS / (classes - 1)
    wrong[np.arange(nodes), level.label] = 0
    shares = wrong / wrong.sum(axis=1, keepdims=True)
    bits: Floats = -(shares * np.log2(np.maximum(shares, 1e-300))).sum(axis=1)
    return bits


def _prune(
    levels: list[Level],
    leaf_errors: list[Floats],
    charge: float,
    prices: _Prices | None,
) -> _Pruned:
    """The cheapest subtree, when each split costs `charge` errors and its own price."""
    stays_split = [np.zeros(len(levels[-1].parent), dtype=np.bool_)]
    errors: Array = leaf_errors[-1]
    cost: Array = errors
    leaves: Array = np.ones(len(cost))
    for depth in reversed(range(len(levels) - 1)):
        own, parent = leaf_errors[depth], levels[depth + 1].parent
        sums: list[Array] = [
            np.bincount(parent, x, len(own)) for x in (errors, cost, leaves)
        ]
        errors, cost, leaves = sums
        cost += charge if prices is None else charge + prices.of(depth, errors, leaves)
        stays = (levels[depth].feature != LEAF) & (cost < own - 1e-9)
        errors, cost = np.where(stays, errors, own), np.where(stays, cost, own)
        leaves = np.where(stays, leaves, 1)
        stays_split.append(stays)
    return _Pruned(stays_split[::-1], float(errors[0]), int(leaves[0]))


def within_budget(
    levels: Sequence[Level],
    stays_split: Sequence[Bools],
    most: int,
) -> list[Bools]:
    """The splits with the fewest errors for `most` leaves: an exact tree knapsack."""
    leaf_costs = [level.loss for level in levels]
    # costs[node][n] is the fewest errors of the node's subtree with n + 1 leaves.
    below: dict[int, Floats] = {}
    # shares[depth][node][i][n]: the leaves (less one) that child i + 1 gets, when it
    # and the children before it have n + 1 in all.
    shares: list[dict[int, list[Ints]]] = [{} for _ in levels]
    for depth in reversed(range(len(levels))):
        level, costs = levels[depth], {}
        first_child = level.first_child
        for node in np.flatnonzero(stays_split[depth]).tolist():
            first = int(first_child[node])
            if level.branches[node] > most:
                continue
            children = [
                below[child] if child in below else leaf_costs[depth + 1][child, None]
                for child in range(first, first + level.branches[node])
            ]
            total, shares[depth][node] = children[0], []
            for child_costs in children[1:]:
                total, share = _combine(total, child_costs, most)
                shares[depth][node].append(share)
            total[0] = leaf_costs[depth][node]
            costs[node] = total
        below = costs

    kept = [np.zeros_like(stays) for stays in stays_split]
    extra_leaves = {0: _first_least(below[0])} if below else {}
    for depth, level in enumerate(levels):
        first_child, following = level.first_child, {}
        for node, extra in extra_leaves.items():
            if extra == 0:
                continue
            kept[depth][node] = True
            first = int(first_child[node])
            for branch, share in reversed(list(enumerate(shares[depth][node], 1))):
                following[first + branch] = int(share[extra])
                extra -= following[first + branch] + 1
            following[first] = extra
        extra_leaves = following
    return kept


def _combine(first: Floats, second: Floats, most: int) -> tuple[Floats, Ints]:
    """The least cost of two subtrees by their leaves, and the second's part of those."""
    size = min(len(first) + len(second), most)
    total, share = np.full(size, np.inf), np.zeros(size, dtype=np.int64)
    short, long = sorted((second, first), key=len)
    for taken, cost in enumerate(short[: size - 1].tolist()):
        candidates = long[: size - taken - 1] + cost
        wins = np.flatnonzero(candidates < total[taken + 1 :][: len(candidates)] - 1e-9)
        total[wins + taken + 1] = candidates[wins]
        share[wins + taken + 1] = taken if short is second else wins
    return total, share


def _first_least(costs: Floats) -> int:
    return int(np.argmax(costs <= costs.min() + 1e-9))
