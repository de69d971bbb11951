"""`treegen export`."""

from pathlib import Path
from typing import Any

import click

from treegen.cli.common import code_options, name_options, pairs_option, write_data
from treegen.errors import MismatchError, TreegenError
from treegen.files import read_text, reporting, write_texts
from treegen.targets.options import WRAPS
from treegen.targets.registry import TARGETS, Target


@click.command("export")
@click.argument("model", type=Path)
@click.option("--to", type=click.Choice(list(TARGETS)), help="What to write.")
@click.option("-o", "--output", type=Path, help="Default: standard output.")
@code_options
@pairs_option("--rename", "COLUMN=NAME", "Read a model column under another name.")
@click.option("--dialect", help="The SQL dialect. Default: sqlite.")
@click.option("--wrap", type=click.Choice(WRAPS), help="Make a whole SQL statement.")
@click.option("--table", help="The table that --wrap reads.")
@click.option("--view", help="The name of the view that --wrap view creates.")
@click.option("--alias", help="Qualify SQL columns with this table alias.")
@name_options
@click.option("--template", type=Path, help="Render your own Jinja template.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if -o is stale.")
def command(
    model: Path, to: str | None, output: Path | None, check: bool, **options: Any
) -> None:
    """Write one artifact of a model.

    \b
    Examples:
      treegen export model.json --to python -o rules.py
      treegen export model.json --to sql --dialect postgresql --wrap view --table loans
      treegen export model.json --to python -o rules.py --check
    """
    from treegen.model.storage import load
    from treegen.targets.export import export

    template = options["template"]
    if to is None and template is None:
        raise TreegenError(
            f"say what to write: --to {'|'.join(TARGETS)}, or --template"
        )
    if check and output is None:
        raise TreegenError("--check needs the file to compare; add -o FILE")
    if to and output and not template:
        options |= _named_by_file(TARGETS[to], output, options)
    text = export(load(model), to or "python", **options)
    inputs = filter(None, [model, template])
    if output is None:
        write_data(text, inputs)
    elif not check:
        write_texts({output: text}, inputs)
    elif not _holds(output, text):
        raise MismatchError(f"{output} is stale; run this again without --check")


def _named_by_file(
    target: Target, path: Path, options: dict[str, Any]
) -> dict[str, str]:
    """`-o Scorer.java` makes the class `Scorer`, as Java would not compile any other."""
    option = target.named_by_file
    if not option or options[option] or path.name == target.file:
        return {}
    return {option: path.stem} if path.suffix in target.suffixes else {}


def _holds(path: Path, text: str) -> bool:
    with reporting(f"cannot read {path}"):
        try:
            path.stat()
        except FileNotFoundError:
            return False
    # Git may check a file out with Windows line ends.
    return read_text(path).replace("\r\n", "\n") == text
