"""Put a difference, or the findings on a table, into words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from treegen.model.tree import Tree
from treegen.model.values import KIND_WORDS
from treegen.rules.measures import counted, percent
from treegen.rules.paths import leaf_rule
from treegen.rules.regions import region_of
from treegen.rules.wording import quoted
from treegen.verification.artifacts import Artifact
from treegen.verification.runners import NoAnswer

if TYPE_CHECKING:
    from treegen.verification.sql_table import TableReport


def difference_lines(
    tree: Tree,
    artifact: Artifact,
    row: Mapping[str, Any],
    leaf: int,
    expected: Any,
    given: Any,
) -> list[str]:
    cells = ", ".join(f"{quoted(name)}: {_show(value)}" for name, value in row.items())
    lines = [
        f"  row:      {{{cells}}}",
        f"  model:    {_show(expected)}",
        f"  artifact: {_show(given)}",
        f"  {leaf_rule(tree, leaf, region_of(tree, leaf))}",
    ]
    if artifact.model is None:
        lines.append(
            "It has no header. If it was exported with --returns or --rename,"
            " give them here too."
        )
    elif artifact.model != tree.fingerprint:
        lines.append("Its header names another model; export it again.")
    return lines


def table_lines(report: TableReport) -> list[str]:
    return [
        f"  column {name!r} has unseen values in {percent(share, 1)} of rows"
        for name, share in report.unseen_shares.items()
        if share
    ]


def table_faults(tree: Tree, report: TableReport) -> list[str]:
    """The columns of a table that the rules cannot score as they are."""
    faults = []
    for column in tree.used_columns:
        name, type_ = report.columns[column.name]
        if rows := report.unreadable[name]:
            faults.append(
                f"column {name!r}{f', of type {type_},' * bool(type_)} has"
                f" {counted(rows, 'value')} such as {report.examples[name]!r:.60} where the"
                f" model needs {KIND_WORDS[column.kind]}; correct or cast"
                " them, or train on this table"
            )
        present = report.present[name]
        faults += filter(
            None, [unknown_values(tree, name, report.unseen[name], present)]
        )
    return faults


def unknown_values(tree: Tree, name: str, unseen: int, present: int) -> str | None:
    """Why a column does not fit, if most of its values are new to a trained model."""
    if 2 * unseen <= present or not tree.nodes[0].support:
        return None
    return (
        f"column {name!r} has values that the model does not know in {unseen:,} of"
        f" {counted(present, 'row')}; check that it is the right column, and is written"
        " as it was in training, or train on this data"
    )


def _show(value: Any) -> str:
    if isinstance(value, NoAnswer):
        return f"{value.text:.300}"
    if type(value) is tuple:
        return f"({', '.join(map(_show, value))})"
    return quoted(value) if isinstance(value, str) else f"{value!r:.300}"
