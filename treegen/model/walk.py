"""The reference answer: walk the tree with one row.

Every artifact is compared with this module, so it shares nothing with the rules or
the emitters.
"""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

from treegen.model.forms import as_tree
from treegen.model.keys import cell_of
from treegen.model.tree import Tree, Value
from treegen.model.values import read_value

Row = Mapping[str, Any]


def classify(tree: Tree, row: Row) -> Value | None:
    """The label for one row, which maps column names to values."""
    tree = as_tree(tree)
    return tree.label(find_leaf(tree, row))


def find_leaf(tree: Tree, row: Row) -> int:
    """The position in `tree.nodes` of the leaf that the row reaches."""
    nodes, columns, lookups = tree.nodes, tree.columns, tree.branch_lookups
    index = 0
    while split := (node := nodes[index]).split:
        column = columns[split.column]
        if (raw := row.get(column.name)) is None:
            raw = cell_of(row, column.name, tree.confusable_names)
        value: Any = read_value(column, raw)
        if value is None:
            branch = split.missing_branch
        elif column.split_by == "threshold":
            branch = bisect_left(split.thresholds, value)
        else:
            if (lookup := lookups.get(index)) is None:
                lookup = lookups[index] = {
                    member: position
                    for position, group in enumerate(split.groups)
                    for member in group
                }
            branch = lookup.get(value, split.otherwise)
        index = node.children[branch]
    return index
