"""The facts about a model that the HTML and Markdown reports both show."""

import json
from collections.abc import Iterator
from functools import cached_property
from heapq import nsmallest
from typing import NamedTuple

from treegen.model.tree import Tree
from treegen.rules.conditions import Among, Condition
from treegen.rules.measures import caution, counted, interval
from treegen.rules.paths import Rule
from treegen.rules.styles import flatten
from treegen.rules.wording import (
    describe_condition,
    describe_name,
    describe_reading,
    describe_value,
    visible,
)
from treegen.targets.options import ExportOptions

# A condition with more values shows these many, and refers to a numbered list.
MOST_VALUES = 12
# Past this, a confusion matrix fits no page, and its largest errors stand in for it.
MOST_MATRIX_CLASSES = 30
_MOST_MISTAKES = 30


class RuleLine(NamedTuple):
    rule: Rule
    conditions: list[str]
    # A position in `Tree.classes`.
    answer: int | None
    interval: tuple[float, float] | None
    lift: float | None
    caution: str


class ModelSummary:
    def __init__(self, tree: Tree, options: ExportOptions) -> None:
        self.tree = tree
        self.ordered = options.style == "shortest"
        self.rows = tree.nodes[0].support
        self.paths = flatten(tree)
        self._wordings: dict[Condition, str] = {}
        self._lists: dict[frozenset[object], int] = {}
        self.value_lists: list[str] = []
        self._positions = {label: i for i, label in enumerate(tree.classes)}
        self._base_rates = tree.probabilities(0)
        listed = flatten(tree, "shortest") if self.ordered else self.paths
        self.rules = [self._line(rule) for rule in listed]

    @cached_property
    def listed_ids(self) -> dict[int, int | str]:
        """A tree rule's id -> the id of the listed rule that answers for it."""
        rules = [line.rule for line in self.rules]
        return {int(own): rule.id for rule in rules for own in rule.covers or [rule.id]}

    @property
    def conditions_per_rule(self) -> float:
        return sum(len(line.conditions) for line in self.rules) / len(self.rules)

    @property
    def training_accuracy(self) -> float | None:
        right = sum(
            line.rule.counts[line.answer]
            for line in self.rules
            if line.answer is not None
        )
        return right / sum(self.tree.nodes[0].counts) if self.rows else None

    def facts(self) -> Iterator[tuple[str, str, bool]]:
        """Where the model came from: a heading, a value, and whether it is verbatim."""
        tree, training = self.tree, self.tree.training
        yield "Data", visible(training.data_name or "not recorded"), bool(
            training.data_name
        )
        rows = f"{self.rows:,}" if self.rows else "not recorded"
        if training.unlabelled_rows:
            rows += (
                f" ({training.unlabelled_rows:,} more had no label, and were left out)"
            )
        yield "Training rows", rows, False
        if training.data_hash:
            yield "Data hash", visible(training.data_hash), True
        yield "Algorithm", visible(training.algorithm), True
        options = (
            f"{name}={json.dumps(value, ensure_ascii=False)}"
            for name, value in training.options.items()
        )
        if training.options:
            yield "Options", visible(", ".join(options)), True
        for column in tree.used_columns:
            if steps := describe_reading(column):
                yield "Reading", f"{describe_name(column.name)}: {steps}", True
        leaves = counted(len(self.paths), "leaf", "leaves")
        yield "Tree", f"{leaves}, depth {tree.depth:,}", False
        yield "Model hash", tree.fingerprint, True

    def _line(self, rule: Rule) -> RuleLine:
        answer = None if rule.label is None else self._positions[rule.label]
        bounds = lift = None
        if rule.support and answer is not None and rule.confidence is not None:
            bounds = interval(rule.confidence, rule.support)
            if self._base_rates and self._base_rates[answer]:
                lift = rule.confidence / self._base_rates[answer]
        conditions = [self._wording(condition) for condition in rule.conditions]
        note = caution(rule) if self.rows else ""
        return RuleLine(rule, conditions, answer, bounds, lift, note)

    def _wording(self, condition: Condition) -> str:
        if (text := self._wordings.get(condition)) is None:
            text = describe_condition(condition, MOST_VALUES)
            if isinstance(condition, Among) and len(condition.values) > MOST_VALUES:
                text += f" [list {self._list_number(condition)}]"
            self._wordings[condition] = text
        return text

    def _list_number(self, condition: Among) -> int:
        if condition.values not in self._lists:
            values = map(describe_value, condition.sorted_values)
            self.value_lists.append(", ".join(values))
            self._lists[condition.values] = len(self.value_lists)
        return self._lists[condition.values]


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
