"""Read a whole table into memory, to train on it or to put it to a model."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from treegen.model.tree import Column, Tree
from treegen.tables.batch import frame_of
from treegen.tables.cells import SAMPLE_CELLS
from treegen.tables.choices import Choices
from treegen.tables.inference import Findings, type_columns
from treegen.tables.model_input import model_batches
from treegen.tables.options import ReadOptions
from treegen.tables.parsing import is_repeating_text, is_text, read_column
from treegen.tables.records import stack
from treegen.tables.sources import Source
from treegen.tables.spellings import MOST_COMPARED

# A file whose cells fit in this is parsed only once.
_KEPT_BYTES = 1 << 29


class Table(NamedTuple):
    # The target and every usable column, as text, booleans or numbers.
    frame: pl.DataFrame
    found: Findings


def read_training_table(
    source: Source, choices: Choices, reading: ReadOptions
) -> Table:
    found, frames = type_columns(source, choices, reading, _KEPT_BYTES)
    columns = (_read_text(c, found) if is_text(c) else c for c in _joined(frames))
    kept = {c.name: c for c in columns if c.name not in found.set_aside}
    return Table(pl.DataFrame(kept), found)


def read_for_model(
    tree: Tree, data: Any, reading: ReadOptions, *, with_target: bool = False
) -> pl.DataFrame:
    """The columns that the tree uses, under its names and with its kinds."""
    with model_batches(tree, data, reading, with_target) as batches:
        frames = [frame for _, frame in batches]
    columns = {name: stack([f[name] for f in frames]) for name in frames[0].columns}
    return frame_of(columns, sum(map(len, frames)))


def _joined(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """All the rows. Text that repeats is kept as codes, and so is hashed only once."""
    parts: list[pl.DataFrame] = []
    categories: dict[str, pl.Categories] = {}
    for frame in frames:
        if not parts:
            repeating = (column.name for column in frame if is_repeating_text(column))
            categories = {name: pl.Categories.random() for name in repeating}
        codes = (
            pl.nth(frame.get_column_index(name)).cast(pl.Categorical(known))
            for name, known in categories.items()
        )
        parts.append(frame.with_columns(codes))
    return pl.concat(parts)


def _read_text(text: pl.Series, found: Findings) -> pl.Series:
    cells = text.unique().drop_nulls()
    if len(cells) > MOST_COMPARED:
        found.add_text(text.name, text.drop_nulls().head(SAMPLE_CELLS).to_list(), None)
    else:
        found.add_text(text.name, cells.to_list(), partial(_count, text))
    if text.name in found.set_aside:
        return text
    column = Column(text.name, "text", "category", reading=found.readings[text.name])
    return read_column(column, text)


def _count(text: pl.Series) -> dict[str, int]:
    return dict(text.drop_nulls().alias("cell").value_counts().iter_rows())
