"""Each column's importance, and the rules that its missing and unseen values reach."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from treegen.model.tree import Column
from treegen.report.summary import ModelSummary
from treegen.rules.conditions import Among
from treegen.rules.measures import importances

_MOST_IDS = 6
_MOST_ANSWERS = 4


class Route(NamedTuple):
    """The rules with one answer whose test of a column passes a missing or new value."""

    answer: int | None
    rules: list[int | str]
    more: int


class ShownRoutes(NamedTuple):
    shown: list[Route]
    more_answers: int


class ColumnUse(NamedTuple):
    column: Column
    importance: float | None
    splits: int
    missing: ShownRoutes
    # None where a value cannot be new: a threshold or a boolean.
    unseen: ShownRoutes | None


def column_uses(summary: ModelSummary) -> list[ColumnUse]:
    """The columns that the tree tests, most important first."""
    tree = summary.tree
    missing: dict[str, list[tuple[int | None, int | str]]] = {}
    unseen: dict[str, list[tuple[int | None, int | str]]] = {}
    for rule in summary.paths:
        outcome = tree.nodes[rule.leaf or 0].label, summary.listed_ids[int(rule.id)]
        for condition in rule.conditions:
            if condition.missing:
                missing.setdefault(condition.column, []).append(outcome)
            if isinstance(condition, Among) and condition.negated:
                unseen.setdefault(condition.column, []).append(outcome)
    weights = importances(tree)
    splits = Counter(node.split.column for node in tree.nodes if node.split)
    uses = []
    for position in sorted(splits, key=lambda p: (-weights.get(p, 0), -splits[p], p)):
        column = tree.columns[position]
        open_ended = column.split_by == "category" and column.kind != "boolean"
        uses.append(
            ColumnUse(
                column,
                weights.get(position),
                splits[position],
                _routes(missing.get(column.name, ())),
                _routes(unseen.get(column.name, ())) if open_ended else None,
            )
        )
    return uses


def idle_columns(summary: ModelSummary) -> list[str]:
    """The columns that the learner could have used, and did not."""
    tree = summary.tree
    known = {*(column.name for column in tree.used_columns), *tree.training.set_aside}
    return [column.name for column in tree.columns if column.name not in known]


def _routes(outcomes: Iterable[tuple[int | None, int | str]]) -> ShownRoutes:
    by_answer: dict[int | None, list[int | str]] = {}
    for answer, rule in dict.fromkeys(outcomes):
        by_answer.setdefault(answer, []).append(rule)
    commonest = sorted(by_answer.items(), key=lambda item: -len(item[1]))
    shown = [
        Route(answer, rules[:_MOST_IDS], len(rules[_MOST_IDS:]))
        for answer, rules in commonest[:_MOST_ANSWERS]
    ]
    return ShownRoutes(shown, len(commonest) - len(shown))
