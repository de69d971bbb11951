"""The few lines that `train` and `build` print when they are done."""

from collections.abc import Iterable, Iterator, Mapping

from treegen.model.tree import Tree
from treegen.rules.measures import counted
from treegen.rules.wording import describe_name, describe_reading, visible

_WHY = {
    "id3": "id3, as this is a small decision table",
    "compact": "compact, as this is more than a small decision table",
}
_MOST_NAMES = 8


def training_summary(tree: Tree) -> list[tuple[str, str]]:
    training, rows = tree.training, tree.nodes[0].support
    columns = len(tree.columns) + len(training.set_aside)
    data = f"{counted(rows, 'row')}, {counted(columns, 'column')}, {counted(len(tree.classes), 'class', 'classes')}"
    lines = [("Data", f"{data} of {describe_name(tree.target)}")]
    if training.unlabelled_rows:
        lines.append(
            ("Left out", f"{counted(training.unlabelled_rows, 'row')} with no label")
        )
    lines += [("Set aside", line) for line in _grouped(training.set_aside)]
    readings = {column.name: describe_reading(column) for column in tree.used_columns}
    lines += [("Read", line) for line in _grouped(readings)]
    lines += [("Note", note) for note in training.notes]

    is_auto = training.options.get("algorithm") == "auto"
    lines.append(
        ("Algorithm", _WHY[training.algorithm] if is_auto else training.algorithm)
    )
    used = len(tree.used_columns)
    lines.append(
        (
            "Rules",
            f"{len(tree.rule_ids):,}, on {counted(used, 'column')}, depth {tree.depth}",
        )
    )

    leaves = (tree.nodes[leaf] for leaf in tree.rule_ids)
    right = sum(leaf.counts[leaf.label or 0] for leaf in leaves)
    baseline = max(tree.nodes[0].counts) / rows
    if held_out := training.held_out:
        measured = f"{held_out.accuracy:.1%} on {held_out.rows:,} held-out rows"
        lines.append(("Accuracy", f"{measured} ({held_out.method})"))
        baseline = held_out.baseline
    lines.append(
        ("" if held_out else "Accuracy", f"{right / rows:.1%} on the training rows")
    )
    lines.append(("", f"{baseline:.1%} by always answering the most common class"))
    return lines


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{head:<11}{visible(text)}" for head, text in lines)


def _grouped(facts: Mapping[str, str]) -> Iterator[str]:
    """One line for all the columns of which the same is said."""
    for fact in filter(None, dict.fromkeys(facts.values())):
        yield f"{_listed([name for name in facts if facts[name] == fact])}: {fact}"


def _listed(names: list[str]) -> str:
    shown = ", ".join(map(describe_name, names[:_MOST_NAMES]))
    hidden = len(names) - _MOST_NAMES
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
