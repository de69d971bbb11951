"""`treegen rules`."""

from pathlib import Path

import click

from treegen.cli.common import write_data


@click.command("rules")
@click.argument("model", type=Path)
@click.option(
    "--style",
    type=click.Choice(["flat", "shortest", "tree"]),
    default="flat",
    help="One rule for each leaf (the default), the shortest list, or the tree.",
)
def command(model: Path, style: str) -> None:
    """Print a model's rules, one on each line.

    \b
    Examples:
      treegen rules model.json
      treegen rules model.json --style shortest
      treegen rules model.json --style tree
    """
    from treegen.model.storage import load
    from treegen.report.terminal import rule_list, tree_view

    tree = load(model)
    write_data(tree_view(tree) if style == "tree" else rule_list(tree, style), [model])
