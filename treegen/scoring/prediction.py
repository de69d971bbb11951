"""Label a whole table."""

from typing import Any

import numpy as np

from treegen.model.forms import as_tree
from treegen.model.tree import Tree, Value
from treegen.scoring.routing import Router
from treegen.tables.model_input import model_batches
from treegen.tables.options import ReadOptions


def predict(tree: Tree, data: Any, **reading: Any) -> list[Value | None]:
    """The label for each row of a path, a frame, a list of dicts or a 2-D array.

    An array's columns are in the order of `tree.columns`. The keyword arguments are
    the fields of `ReadOptions`.
    """
    tree = as_tree(tree)
    router = Router(tree)
    by_node = np.array(list(map(tree.label, range(len(tree.nodes)))), object)
    labels: list[Value | None] = []
    with model_batches(tree, data, ReadOptions(**reading)) as batches:
        for _, frame in batches:
            leaves = router.route(router.encode(frame), frame.height)
            labels += by_node.take(leaves).tolist()
        batches.warn_of_cleaning()
    return labels
