"""`treegen evaluate`."""

from pathlib import Path

import click

from treegen.cli.common import write_data
from treegen.cli.reading import read_options
from treegen.errors import MismatchError
from treegen.tables.options import ReadOptions


@click.command("evaluate")
@click.argument("model", type=Path)
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@click.option("--all", "whole", is_flag=True, help="Print every rule and every class.")
@click.option("--check", is_flag=True, help="Exit 1 if a rule has drifted.")
@read_options
def command(
    model: Path,
    data: str,
    as_json: bool,
    whole: bool,
    check: bool,
    reading: ReadOptions,
) -> None:
    """Measure a model on labelled rows, and mark the rules that have drifted.

    DATA is a file, a quoted pattern of files, or - for standard input.

    \b
    Examples:
      treegen evaluate model.json last-month.csv
      treegen evaluate model.json last-month.csv --json --check
    """
    from treegen.model.storage import load
    from treegen.rules.measures import counted
    from treegen.scoring.evaluation import evaluate
    from treegen.scoring.views import evaluation_json, evaluation_view
    from treegen.tables.sources import table_paths

    result = evaluate(load(model), data, **vars(reading))
    text = evaluation_json(result) if as_json else evaluation_view(result, whole)
    write_data(text, [model, *table_paths(data)])
    if check and result.drifted:
        drifted = counted(len(result.drifted), "rule has", "rules have")
        raise MismatchError(f"{drifted} drifted; review them, or train again")
