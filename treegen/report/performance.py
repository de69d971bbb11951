"""What a document says about each class, and about the held-out rows."""

from heapq import nsmallest
from typing import NamedTuple

from treegen.model.tree import Tree

# Past this, a confusion matrix fits no page, and its largest errors stand in for it.
MOST_MATRIX_CLASSES = 30
_MOST_MISTAKES = 30


class ClassLine(NamedTuple):
    position: int
    training_rows: int
    # Of the held-out rows of this class, the share that got it.
    recall: float | None
    # Of the held-out rows that got this class, the share that had it.
    precision: float | None


class Mistake(NamedTuple):
    actual: int
    predicted: int
    rows: int


def class_lines(tree: Tree) -> list[ClassLine]:
    rows = [round(count) for count in tree.nodes[0].counts]
    if (held_out := tree.training.held_out) is None:
        return [ClassLine(i, count, None, None) for i, count in enumerate(rows)]
    matrix = held_out.confusion
    given = [sum(column) for column in zip(*matrix, strict=True)]
    return [
        ClassLine(i, rows[i], _share(row[i], sum(row)), _share(row[i], given[i]))
        for i, row in enumerate(matrix)
    ]


def largest_mistakes(tree: Tree) -> list[Mistake] | None:
    """None if the whole confusion matrix can be shown, or if there is none."""
    held_out = tree.training.held_out
    if held_out is None or len(tree.classes) <= MOST_MATRIX_CLASSES:
        return None
    mistakes = (
        Mistake(actual, predicted, rows)
        for actual, row in enumerate(held_out.confusion)
        for predicted, rows in enumerate(row)
        if rows and actual != predicted
    )
    return nsmallest(_MOST_MISTAKES, mistakes, key=lambda mistake: -mistake.rows)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
