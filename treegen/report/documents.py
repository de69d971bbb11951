"""What the templates of the HTML and Markdown documents are given."""

from typing import Any

from treegen.model.tree import Tree, Value
from treegen.report.account import Account
from treegen.report.column_use import column_uses, idle_columns
from treegen.report.performance import class_lines, largest_mistakes
from treegen.rules.measures import FEW_ROWS, counted, interval, percent
from treegen.rules.wording import describe_name, describe_value, visible
from treegen.targets.header import regenerate_command
from treegen.targets.options import ExportOptions

FILTERS: dict[str, Any] = {
    "counted": counted,
    "interval": interval,
    "name": describe_name,
    "percent": percent,
    "thousands": "{:,}".format,
    "visible": visible,
}


def document_context(tree: Tree, options: ExportOptions) -> dict[str, Any]:
    account = Account(tree, options)
    return {
        "tree": tree,
        "account": account,
        "labels": class_names(tree),
        "held_out": tree.training.held_out,
        "classes": class_lines(tree),
        "mistakes": largest_mistakes(tree),
        "columns": column_uses(account),
        "idle_columns": idle_columns(account),
        "weighted": any(node.shares for node in tree.nodes),
        "few_rows": FEW_ROWS,
        "command": regenerate_command(options),
    }


def class_names(tree: Tree) -> dict[int | None, str]:
    """A position in `tree.classes`, or None -> the label as a reader sees it."""
    return {None: describe_value(None)} | dict(enumerate(map(_shown, tree.classes)))


def _shown(label: Value) -> str:
    return describe_name(label) if isinstance(label, str) else describe_value(label)
