"""Turn a binary tree into a `Tree`: splits on raw columns, with no dead branch."""

from collections import Counter, deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.binary_tree import BinaryTree, Pieces
from treegen.limits import MAX_NODES
from treegen.model.tree import Column, Node, Split, Tree
from treegen.model.validate import validate
from treegen.rules.conditions import Region, is_empty
from treegen.rules.regions import join
from treegen.verification.witnesses.probes import only

_SHARED_LEAF_NOTE = (
    "Some {} leaves cover separate ranges of a column, so each became"
    " several rules. Those rules share the leaf's rows evenly: their support is an"
    " estimate."
)


class Shape(NamedTuple):
    """A node of the new tree, without its counts."""

    # The binary tree's node that it stands for, or several leaves that answer alike.
    origins: tuple[int, ...]
    split: Split | None = None
    children: tuple[int, ...] = ()


class Way(NamedTuple):
    condition: Any
    origins: tuple[int, ...]


def as_splits(bare: Tree, binary: BinaryTree) -> Tree:
    """`bare`, which has all but its nodes, with those of a binary tree."""
    shapes = _lay_out(binary, bare.columns)
    if max(_copies(shapes).values()) > 1:
        bare = with_note(bare, _SHARED_LEAF_NOTE.format(bare.training.algorithm))
    try:
        return validate(replace(bare, nodes=_nodes(binary, shapes)))
    except TreegenError as fault:
        raise TreegenError(f"cannot import this model: {fault}") from None


def with_note(tree: Tree, note: str) -> Tree:
    notes = (*tree.training.notes, note)
    return replace(tree, training=replace(tree.training, notes=notes))


def _nodes(binary: BinaryTree, shapes: list[Shape]) -> tuple[Node, ...]:
    shares, rows = binary.shares, binary.counts
    labels = shares.argmax(axis=1).tolist()
    copies = _copies(shapes)
    counts = np.zeros((len(shapes), shares.shape[1]))
    for index in reversed(range(len(shapes))):
        for child in shapes[index].children:
            counts[index] += counts[child]
        if not shapes[index].children:
            for leaf in shapes[index].origins:
                counts[index] += rows[leaf] / copies[leaf]
    nodes = []
    for (origins, split, children), amounts in zip(
        shapes, counts.tolist(), strict=True
    ):
        amounts = [int(amount) if amount % 1 == 0 else amount for amount in amounts]
        exact, total = shares[origins[0]].tolist(), sum(amounts)
        implied = [amount / total for amount in amounts]
        stated = None if implied == exact else tuple(exact)
        nodes.append(Node(tuple(amounts), labels[origins[0]], split, children, stated))
    return tuple(nodes)


def _copies(shapes: list[Shape]) -> Counter[int]:
    return Counter(leaf for s in shapes if not s.children for leaf in s.origins)


def _lay_out(binary: BinaryTree, columns: tuple[Column, ...]) -> list[Shape]:
    walker = _Walker(binary)
    positions = {column.name: position for position, column in enumerate(columns)}
    shapes: list[Shape] = []
    queue: deque[tuple[tuple[int, ...], Region]] = deque([((0,), {})])
    while queue:
        origins, region = queue.popleft()
        node, ways = walker.next_choice(origins[0], region)
        if not ways:
            shapes.append(Shape((node, *origins[1:])))
            continue
        position = positions[binary.tests[node].column.name]
        if columns[position].split_by == "threshold":
            split = _threshold_split(position, ways)
        elif len(ways := walker.chain(ways, region)) > 1:
            split, ways = _category_split(position, ways)
        else:
            shapes.append(Shape(ways[0].origins))
            continue
        first = len(shapes) + len(queue) + 1
        if first + len(ways) > MAX_NODES:
            raise TreegenError(
                f"the rules need more than {MAX_NODES:,} nodes; fit a smaller tree"
            )
        shapes.append(Shape((node,), split, tuple(range(first, first + len(ways)))))
        queue += [(way.origins, _inside(region, way)) for way in ways]
    return shapes


class _Walker:
    def __init__(self, binary: BinaryTree) -> None:
        self._tests, self._values = binary.tests, binary.shares
        self._child = {True: binary.left, False: binary.right}

    def next_choice(self, node: int, region: Region) -> tuple[int, list[Way]]:
        """Pass the tests that `region` decides. A leaf has no ways."""
        while node in self._tests:
            ways = self._ways(node, region)
            if len(ways) > 1:
                return node, ways
            (node,) = ways[0].origins
        return node, []

    def chain(self, ways: list[Way], region: Region) -> list[Way]:
        """Take in further tests on the same column, and join leaves that answer alike."""
        joined: dict[Any, list[Way]] = {}
        stack = ways[::-1]
        while stack:
            way = stack.pop()
            node, below = self.next_choice(way.origins[0], _inside(region, way))
            if below and self._tests[node].column.name == way.condition.column:
                stack += below[::-1]
            else:
                key = node if below else self._values[node].tobytes()
                joined.setdefault(key, []).append(Way(way.condition, (node,)))
        return [_union(group) for group in joined.values()]

    def _ways(self, node: int, region: Region) -> list[Way]:
        test = self._tests[node]
        allowed, missing_left = region.get(test.column.name), test.missing_left
        pieces: Pieces = []
        for condition, left in test.pieces(allowed):
            if allowed is not None:
                condition = allowed.meet(condition)
            if not is_empty(condition):
                pieces.append((condition, left))
        if allowed is None or allowed.missing:
            hosts = [i for i, (_, left) in enumerate(pieces) if left == missing_left]
            if hosts:
                host = pieces[hosts[-1]][0]
                pieces[hosts[-1]] = host._replace(missing=True), missing_left
            else:
                pieces.append((only(test.column, None), missing_left))
        return [Way(piece, (self._child[left][node],)) for piece, left in pieces]


def _inside(region: Region, way: Way) -> Region:
    return {**region, way.condition.column: way.condition}


def _union(ways: list[Way]) -> Way:
    union = join([way.condition for way in ways])
    return Way(union, tuple(way.origins[0] for way in ways))


def _threshold_split(position: int, ways: list[Way]) -> Split:
    highs = [way.condition.high for way in ways if way.condition.has_present]
    hosts = (branch for branch, way in enumerate(ways) if way.condition.missing)
    return Split(position, next(hosts, len(ways) - 1), thresholds=tuple(highs[:-1]))


def _category_split(position: int, ways: list[Way]) -> tuple[Split, list[Way]]:
    """The split, and the ways in the order of its branches."""

    def claim(way: Way) -> tuple[bool, bool, int]:
        return way.condition.negated, way.condition.missing, len(way.condition.values)

    otherwise = max(ways, key=claim)
    rest = [way for way in ways if way is not otherwise]
    named = [way for way in rest if way.condition.values]
    named.sort(key=lambda way: min(way.condition.values))
    ways = [*named, otherwise, *(way for way in rest if not way.condition.values)]
    hosts = (i for i, a in enumerate(ways) if a.condition.missing and i != len(named))
    groups = tuple(tuple(way.condition.sorted_values) for way in named)
    return Split(position, len(named), groups, missing=next(hosts, None)), ways
