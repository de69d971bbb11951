"""What the documents share: their templates' context, and each class's name and colour."""

from colorsys import hls_to_rgb
from typing import Any

from treegen.model.tree import Tree, Value
from treegen.report.column_use import column_uses, idle_columns
from treegen.report.summary import ModelSummary, class_lines, largest_mistakes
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
# The first classes stay apart for colour-blind readers.
_FIRST_COLOURS = (
    "#2b6cb0",
    "#e08a1e",
    "#2f9e7a",
    "#b8488f",
    "#6cc0ea",
    "#7a5230",
    "#d9c93a",
)
_GOLDEN_TURN = 0.381966


def document_context(tree: Tree, options: ExportOptions) -> dict[str, Any]:
    summary = ModelSummary(tree, options)
    return {
        "tree": tree,
        "summary": summary,
        "labels": class_names(tree),
        "held_out": tree.training.held_out,
        "classes": class_lines(tree),
        "mistakes": largest_mistakes(tree),
        "columns": column_uses(summary),
        "idle_columns": idle_columns(summary),
        "weighted": any(node.shares for node in tree.nodes),
        "few_rows": FEW_ROWS,
        "command": regenerate_command(options),
    }


def class_names(tree: Tree) -> dict[int | None, str]:
    """A position in `tree.classes`, or None -> the label as a reader sees it."""
    return {None: describe_value(None)} | dict(enumerate(map(_shown, tree.classes)))


def colour(position: int) -> str:
    """The colour of a class, by its position in `Tree.classes`."""
    if position < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[position]
    lightness = (0.38, 0.52, 0.66)[position % 3]
    channels = hls_to_rgb(position * _GOLDEN_TURN % 1, lightness, 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _shown(label: Value) -> str:
    return describe_name(label) if isinstance(label, str) else describe_value(label)
