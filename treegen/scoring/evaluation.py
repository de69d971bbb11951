"""Measure a model on labelled rows, as a whole and rule by rule."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from treegen.errors import TreegenError
from treegen.limits import MAX_CLASSES
from treegen.model.forms import as_tree
from treegen.model.tree import Tree, Value
from treegen.rules.paths import Rule, path_rules
from treegen.scoring.drift import Rate, find_drift
from treegen.scoring.prediction import ColumnCheck, Scorer
from treegen.scoring.routing import FIRST_KNOWN, MISSING, UNSEEN, category_codes
from treegen.tables.model_input import model_batches
from treegen.tables.options import ReadOptions


class ClassScore(NamedTuple):
    label: Value
    rows: int
    # None where no row was given the label, or no row has it.
    precision: float | None
    recall: float | None


class RuleScore(NamedTuple):
    rule: Rule
    rows: int
    # An accuracy is None where no row came; a share, where the model has no counts.
    share: float
    accuracy: float | None
    training_share: float | None
    training_accuracy: float | None
    # Which of "share" and "accuracy" have moved by more than chance explains.
    drift: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Evaluation:
    target: str
    # The rows that have a label; nothing else is measured on the others.
    rows: int
    unlabelled_rows: int
    accuracy: float
    # The accuracy of always answering the most common class.
    baseline: float
    # The model's classes, then labels that only the data has.
    classes: tuple[ClassScore, ...]
    # confusion[actual][predicted]. Rows follow `classes`, and columns `predicted`.
    confusion: tuple[tuple[int, ...], ...]
    # The model's classes, then None if some rows were given no label.
    predicted: tuple[Value | None, ...]
    rules: tuple[RuleScore, ...]
    columns: tuple[ColumnCheck, ...]

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {self.target!r}: accuracy {self.accuracy:.1%} on"
            f" {self.rows:,} rows, {len(self.drifted):,} of {len(self.rules):,} rules"
            " drifted>"
        )

    @property
    def drifted(self) -> tuple[RuleScore, ...]:
        return tuple(score for score in self.rules if score.drift)


def evaluate(tree: Tree, data: Any, **reading: Any) -> Evaluation:
    """Compare a model's answers with the labels in its target column.

    The keyword arguments are the fields of `ReadOptions`.
    """
    tree = as_tree(tree)
    scorer = Scorer(tree)
    reached = _count_rows(tree, data, ReadOptions(**reading), scorer)
    if not reached:
        raise TreegenError(
            f"no row has a label in {tree.target!r}; use predict for rows without labels"
        )
    outcomes: Counter[tuple[Value, Value | None]] = Counter()
    actual: Counter[Any] = Counter()
    given: Counter[Value | None] = Counter()
    for (leaf, label), rows in reached.items():
        outcomes[label, tree.label(leaf)] += rows
        actual[label] += rows
        given[tree.label(leaf)] += rows
    labels = (*tree.classes, *sorted(actual.keys() - set(tree.classes)))
    predicted = (*tree.classes, None) if None in given else tree.classes
    right = {label: outcomes[label, label] for label in labels}
    rows = actual.total()
    return Evaluation(
        target=tree.target,
        rows=rows,
        unlabelled_rows=scorer.rows - rows,
        accuracy=sum(right.values()) / rows,
        baseline=max(actual.values()) / rows,
        classes=tuple(
            ClassScore(c, actual[c], Rate(n, given[c]).value, Rate(n, actual[c]).value)
            for c, n in right.items()
        ),
        confusion=tuple(tuple(outcomes[a, p] for p in predicted) for a in labels),
        predicted=predicted,
        rules=_score_rules(tree, reached),
        columns=tuple(scorer.checks),
    )


def _count_rows(
    tree: Tree, data: Any, reading: ReadOptions, scorer: Scorer
) -> Counter[tuple[int, Value]]:
    """(Leaf, true label) -> rows."""
    labels = list(tree.classes)
    reached: Counter[tuple[int, Value]] = Counter()
    with model_batches(tree, data, reading, with_target=True) as batches:
        for _, frame in batches:
            codes = _label_codes(frame[tree.target], labels)
            pairs = codes.astype(np.int64) * len(tree.nodes) + scorer.leaves(frame)
            found, counts = np.unique(pairs[codes != MISSING], return_counts=True)
            for pair, count in zip(found.tolist(), counts.tolist(), strict=True):
                code, leaf = divmod(pair, len(tree.nodes))
                reached[leaf, labels[code - FIRST_KNOWN]] += count
        batches.warn_of_cleaning()
    return reached


def _label_codes(values: pl.Series, labels: list[Value]) -> np.ndarray[Any, Any]:
    """Labels that are new are added to `labels`."""
    codes = category_codes(values, {v: i for i, v in enumerate(labels, FIRST_KNOWN)})
    if not (codes == UNSEEN).any():
        return codes
    new = set(values.filter(pl.Series(codes == UNSEEN)).to_list())
    if len(labels) + len(new) > 2 * MAX_CLASSES:
        raise TreegenError(
            f"column {values.name!r} has over {MAX_CLASSES:,} labels that the model"
            " does not know; check that it is the right column"
        )
    labels += [int(v) if isinstance(v, float) and v.is_integer() else v for v in new]
    return _label_codes(values, labels)


def _score_rules(
    tree: Tree, reached: Counter[tuple[int, Value]]
) -> tuple[RuleScore, ...]:
    rows: Counter[int | None] = Counter()
    right: Counter[int | None] = Counter()
    for (leaf, label), count in reached.items():
        rows[leaf] += count
        right[leaf] += count * (label == tree.label(leaf))
    rules = path_rules(tree)
    positions: dict[Any, int] = {label: i for i, label in enumerate(tree.classes)}
    before = [
        Rate(0 if r.label is None else round(r.counts[positions[r.label]]), r.support)
        for r in rules
    ]
    now = [Rate(right[rule.leaf], rows[rule.leaf]) for rule in rules]
    held_out = tree.training.held_out
    drift = find_drift(before, now, held_out.accuracy if held_out else None)
    trained, scored = sum(rate.rows for rate in before), rows.total()
    return tuple(
        RuleScore(
            rule,
            new.rows,
            new.rows / scored,
            new.value,
            Rate(old.rows, trained).value,
            old.value,
            moved,
        )
        for rule, old, new, moved in zip(rules, before, now, drift, strict=True)
    )
