"""The results of `predict` and `evaluate`, as plain text and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from treegen.report.terminal import aligned
from treegen.rules.measures import counted, percent
from treegen.rules.wording import describe_conditions, describe_name, describe_value
from treegen.scoring.evaluation import Evaluation, RuleScore
from treegen.scoring.prediction import ColumnCheck

# Without --all, the rules that have drifted and then the largest, up to this many.
MOST_RULES = 30
# With more classes than this, the matrix is too wide and its mistakes are listed.
_WIDEST_MATRIX = 12
_MOST_VALUES = 6


def checks_view(checks: Sequence[ColumnCheck], rows: int) -> list[str]:
    table = [
        [percent(missing / rows, 1), percent(unseen / rows, 1), describe_name(name)]
        for name, missing, unseen in checks
        if missing or unseen
    ]
    if not table:
        return ["The columns that the rules use have no missing or unseen values."]
    return aligned([["missing", "unseen", "column"], *table], 2)


def evaluation_view(result: Evaluation, every_rule: bool = False) -> str:
    summary = (
        f"Accuracy {percent(result.accuracy, 1)} on {counted(result.rows, 'row')}."
        f" The most common class alone gives {percent(result.baseline, 1)}."
    )
    if result.unlabelled_rows:
        summary += f" Left out: {counted(result.unlabelled_rows, 'row')} with no label."
    known = set(result.predicted)
    if unknown := sum(c.rows for c in result.classes if c.label not in known):
        summary += (
            f"\nCounted as wrong: {counted(unknown, 'row')} with a label that the model"
            " does not know."
        )
    classes = [["rows", "precision", "recall", describe_name(result.target)]]
    classes += [
        [f"{c.rows:,}", _share(c.precision), _share(c.recall), describe_value(c.label)]
        for c in result.classes
    ]
    parts = [
        [summary],
        aligned(classes, 3),
        _confusion(result, every_rule),
        checks_view(result.columns, result.rows + result.unlabelled_rows),
        _rules(result, every_rule),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def evaluation_json(result: Evaluation) -> str:
    document: dict[str, Any] = vars(result) | {
        "classes": [score._asdict() for score in result.classes],
        "rules": [_rule_record(score) for score in result.rules],
        "columns": [check._asdict() for check in result.columns],
    }
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def _rule_record(score: RuleScore) -> dict[str, Any]:
    rule = score.rule
    return score._asdict() | {
        "rule": rule.id,
        "training_rows": rule.support,
        "label": rule.label,
        "when": describe_conditions(rule.conditions),
    }


def _confusion(result: Evaluation, whole: bool) -> list[str]:
    actual = [describe_value(score.label) for score in result.classes]
    predicted = list(map(describe_value, result.predicted))
    if whole or len(predicted) <= _WIDEST_MATRIX:
        table = [[*predicted, "← predicted, ↓ actual"]]
        table += [
            [*(f"{rows:,}" for rows in row), label]
            for label, row in zip(actual, result.confusion, strict=True)
        ]
        return aligned(table, len(predicted))
    mistakes = sorted(
        (-rows, label, answer)
        for label, row in zip(actual, result.confusion, strict=True)
        for answer, rows in zip(predicted, row, strict=True)
        if rows and answer != label
    )
    table = [[f"{-rows:,}", *labels] for rows, *labels in mistakes[:_WIDEST_MATRIX]]
    title = "The most common mistakes. Add --all for the whole confusion matrix."
    return [title, *aligned([["rows", "actual", "predicted"], *table], 1)]


def _rules(result: Evaluation, every_rule: bool) -> list[str]:
    drifted = len(result.drifted)
    title = f"Drifted: {drifted:,} of {counted(len(result.rules), 'rule')}."
    if all(score.training_share is None for score in result.rules):
        title = "The model holds no training counts, so drift cannot be tested."
    ranked = sorted(result.rules, key=lambda score: (not score.drift, -score.rows))
    shown = ranked if every_rule else ranked[: max(drifted, MOST_RULES)]
    table = [["rule", "rows", "share", "was", "accuracy", "was", "drift", "rule says"]]
    for score in shown:
        rule = score.rule
        when = describe_conditions(rule.conditions, _MOST_VALUES)
        shares = score.share, score.training_share
        accuracies = score.accuracy, score.training_accuracy
        figures = [str(rule.id), f"{score.rows:,}", *map(_share, shares + accuracies)]
        says = f"{describe_value(rule.label)} if {when}"
        table.append([*figures, ", ".join(score.drift), says])
    lines = [title, *aligned(table, 6)]
    if hidden := len(ranked) - len(shown):
        lines.append(f"Add --all to print the other {hidden:,}.")
    return lines


def _share(value: float | None) -> str:
    return "-" if value is None else percent(value, 1)
