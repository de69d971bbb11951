"""Turn a binary tree into a `Tree`, with its labels, class counts and probabilities."""

from collections import Counter
from dataclasses import replace

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.binary_tree import BinaryTree
from treegen.importers.layout import Shape, lay_out
from treegen.model.tree import Node, Tree
from treegen.model.validate import validate

_SHARED_LEAF_NOTE = (
    "Some {} leaves cover separate ranges of a column, so each became"
    " several rules. Those rules share the leaf's rows evenly: their support is an"
    " estimate."
)


def as_splits(bare: Tree, binary: BinaryTree) -> Tree:
    """`bare`, which has all but its nodes, with those of a binary tree."""
    shapes = lay_out(binary, bare.columns)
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
