"""Label a whole table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treegen.model.answers import as_returns, each_output, leaf_answers
from treegen.model.forms import as_tree
from treegen.model.tree import Tree
from treegen.scoring.routing import Router
from treegen.tables.model_input import model_batches
from treegen.tables.options import ReadOptions


def predict(
    tree: Tree, data: Any, *, returns: str | Sequence[str] = "label", **reading: Any
) -> list[Any]:
    """The label for each row of a path, a frame, a list of dicts or a 2-D array.

    `returns` names another output, as in `export`; a list of them gives a tuple for each
    row. An array's columns are in the order of `tree.columns`. The other keyword
    arguments are the fields of `ReadOptions`.
    """
    tree = as_tree(tree)
    router = Router(tree)
    if not isinstance(returns, str):
        returns = each_output(as_returns(returns))
    answers = leaf_answers(tree, returns)
    by_node = np.fromiter(map(answers.get, range(len(tree.nodes))), object)
    predictions: list[Any] = []
    with model_batches(tree, data, ReadOptions(**reading)) as batches:
        for _, frame in batches:
            leaves = router.route(router.encode(frame), frame.height)
            predictions += by_node.take(leaves).tolist()
        batches.warn_of_cleaning()
    return predictions
