"""The report's "try a row" form: its fields, and the tree that its script walks.

A category is chosen from a list, and reaches the script as its position in that list. So
the script never compares text, nor rounds a large whole number.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from treegen.model.reading import Reading
from treegen.model.tree import Column, Tree, Value
from treegen.model.values import MISSING_MARKERS
from treegen.report.summary import MOST_VALUES, ModelSummary
from treegen.rules.paths import Branch
from treegen.rules.wording import describe_value


class FormField(NamedTuple):
    column: Column
    # Each category that the form offers -> its position.
    choices: dict[Value, int]

    @property
    def captions(self) -> list[str]:
        return [describe_value(value) for value in self.choices]


def form_fields(tree: Tree) -> dict[int, FormField]:
    """Position in `tree.columns` -> its field, for each column that a split tests."""
    positions = {column.name: i for i, column in enumerate(tree.columns)}
    fields = {}
    for column in tree.known_columns:
        known: Any = (False, True) if column.kind == "boolean" else column.values
        choices = {value: i for i, value in enumerate(sorted(known))}
        fields[positions[column.name]] = FormField(column, choices)
    return fields


def form_data(
    summary: ModelSummary,
    branches: Mapping[int, Branch],
    fields: Mapping[int, FormField],
) -> dict[str, Any]:
    tree = summary.tree
    wordings: dict[Any, tuple[int, str]] = {}
    nodes: list[dict[str, Any] | None] = [None] * len(tree.nodes)
    for index, branch in branches.items():
        if branch.condition not in wordings:
            wordings[branch.condition] = len(wordings), branch.wording(MOST_VALUES)
        record: dict[str, Any] = {"when": wordings[branch.condition][0]}
        node = tree.nodes[index]
        if (split := node.split) is None:
            record["rule"] = summary.listed_ids[tree.rule_ids[index]]
        else:
            choices = fields[split.column].choices
            record |= {
                "column": split.column,
                "thresholds": split.thresholds,
                "groups": [[choices[v] for v in group] for group in split.groups],
                "otherwise": split.otherwise,
                "missing": split.missing_branch,
                "children": node.children,
            }
        nodes[index] = record
    return {
        "nodes": nodes,
        "wordings": [text for _, text in wordings.values()],
        "missingMarkers": MISSING_MARKERS,
        "readings": {
            position: _reading_data(field.column.reading)
            for position, field in fields.items()
            if field.column.split_by == "threshold"
        },
    }


def _reading_data(reading: Reading) -> dict[str, Any]:
    """The steps for typed text. Those that do nothing are left out."""
    steps = {
        "trim": reading.trim,
        "words": list(reading.other_words.items()),
        "replace": reading.replace,
        "thousands": reading.thousands and [reading.thousands, reading.grouped],
        "comma": reading.decimal == ",",
        "sentinels": [repr(n) for n, usual in reading.numbers.items() if usual is None],
    }
    return {name: step for name, step in steps.items() if step}
