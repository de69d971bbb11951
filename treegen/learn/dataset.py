"""A table that is open for training: its counts, and what its reader learnt of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from treegen.errors import TreegenError
from treegen.learn.counts.memory.source import FrameSource
from treegen.learn.counts.source import CountSource
from treegen.learn.options import TrainOptions
from treegen.tables import sources
from treegen.tables.choices import Choices, Roles
from treegen.tables.inference import Findings
from treegen.tables.names import match_columns
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_training_table


@dataclass(frozen=True)
class Dataset:
    source: CountSource
    # These name columns as the table spells them.
    options: TrainOptions
    findings: Findings
    name: str | None
    # The rows as they were stored, unless they are too many for memory.
    cells: sources.TableSource | None = None
    # The columns of 32-bit floats that a database's driver rounds.
    narrow_floats: Sequence[str] = ()


@contextmanager
def from_table(
    data: Any, target: str, options: TrainOptions, reading: ReadOptions
) -> Iterator[Dataset]:
    """Read a file or a frame into memory."""
    with sources.open_source(data, reading, [str(target)]) as cells:
        choices = Choices(target, **options.column_roles)
        frame, found = read_training_table(cells, choices, reading)
        options = spelt_as(options, found.roles)
        source = FrameSource(frame, found.roles.target, options.weight)
        yield Dataset(source, options, found, cells.name, cells)


def spelt_as(options: TrainOptions, roles: Roles) -> TrainOptions:
    """The options, with each column's name as the table spells it."""
    names = list(roles.of)
    weight = options.weight and match_columns([options.weight], names)[0]
    if weight == roles.target:
        raise TreegenError(f"{weight!r} cannot be both the target and the weight")
    lists = ("categorical", "numeric", "keep_spellings", "merge_spellings")
    spelt: dict[str, Any] = {
        n: tuple(match_columns(getattr(options, n), names)) for n in lists
    }
    return replace(options, weight=weight, **spelt)
