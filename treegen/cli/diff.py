"""`treegen diff`."""

from pathlib import Path

import click

from treegen.cli.common import write_data
from treegen.cli.reading import read_options
from treegen.tables.options import ReadOptions

_SHOWN = 50


@click.command("diff")
@click.argument("old", type=Path)
@click.argument("new", type=Path)
@click.option("--data", type=Path, help="Count this table's rows in each change.")
@click.option("--all", "every", is_flag=True, help=f"Print past the first {_SHOWN}.")
@read_options
def command(
    old: Path, new: Path, data: Path | None, every: bool, reading: ReadOptions
) -> None:
    """Print the regions of input where two models give different labels.

    The comparison is exact. It exits 0 only if they agree on every possible row.

    \b
    Examples:
      treegen diff old/model.json new/model.json
      treegen diff old/model.json new/model.json --data applicants.csv
    """
    from treegen.model.storage import load
    from treegen.report.terminal import diff_view
    from treegen.scoring.changes import diff

    found = diff(load(old), load(new), data, **vars(reading))
    inputs = filter(None, [old, new, data])
    write_data(diff_view(found, None if every else _SHOWN), inputs)
    if not found.same:
        raise click.exceptions.Exit(1)
