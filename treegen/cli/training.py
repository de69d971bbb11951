"""What `train` and `build` share: their options, and the progress line."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from treegen.cli.reading import read_options
from treegen.errors import TreegenError
from treegen.learn.options import ALGORITHMS, Request, TrainOptions


def _class_weights(ctx: click.Context, param: Any, items: tuple[str, ...]) -> Any:
    if items in ((), ("balanced",)):
        return items[0] if items else None
    try:
        return {name: float(w) for name, w in (item.rsplit("=", 1) for item in items)}
    except ValueError:
        raise TreegenError(
            "cannot read --class-weight; write balanced, or CLASS=NUMBER for each class"
        ) from None


def _columns_option(flag: str, help: str) -> Callable[..., Any]:
    return click.option(
        flag, multiple=True, metavar="COLUMN", help=f"{help} Repeatable."
    )


_OPTIONS = (
    click.argument("data", required=False),
    click.option("--db", metavar="URL", help="Train in a database, in place of DATA."),
    click.option("--table", metavar="NAME", help="The table to train on, with --db."),
    click.option("--query", metavar="SQL", help="A SELECT to train on, with --db."),
    click.option("--target", required=True, metavar="COLUMN", help="What to predict."),
    click.option(
        "--algorithm",
        type=click.Choice(ALGORITHMS),
        default="auto",
        help="Default: id3 for a small decision table, and compact for the rest.",
    ),
    click.option(
        "--max-rules", type=int, metavar="N", help="The best tree this small."
    ),
    click.option("--max-depth", type=int, metavar="N", help="Most splits on one path."),
    click.option("--min-leaf", type=int, metavar="N", help="Fewest rows in a rule."),
    click.option(
        "--class-weight",
        multiple=True,
        callback=_class_weights,
        metavar="balanced|CLASS=W",
        help="Make errors on some classes count for more. Repeatable.",
    ),
    click.option("--weight", metavar="COLUMN", help="The column of row weights."),
    _columns_option("--ignore", "Leave a column out."),
    _columns_option("--categorical", "Split a column by category."),
    _columns_option("--numeric", "Split a column by threshold."),
    _columns_option("--keep-spellings", "Tell North from north in a column."),
    _columns_option("--merge-spellings", "Take A and a for one value in a column."),
    click.option(
        "--no-held-out",
        is_flag=True,
        help="Skip the second training that measures accuracy.",
    ),
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, which the command receives as one `request` argument."""

    @read_options
    @wraps(command)
    def with_request(no_held_out: bool, **given: Any) -> None:
        chosen = {field.name: given.pop(field.name) for field in fields(TrainOptions)}
        given |= {"options": TrainOptions(**chosen), "held_out": not no_held_out}
        request = Request(*map(given.pop, Request._fields))
        command(request=request, **given)

    for option in reversed(_OPTIONS):
        option(with_request)
    return with_request


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Show the current step on a terminal, and nothing in a log or a pipe."""
    if not sys.stderr.isatty():
        yield lambda message: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Starting", total=None)
        yield lambda message: progress.update(task, description=message)
