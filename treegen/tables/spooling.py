"""Type text files that are too large for memory, into Parquet."""

from pathlib import Path
from typing import Any, NamedTuple

from treegen.tables.choices import Choices
from treegen.tables.inference import Findings, type_columns
from treegen.tables.options import ReadOptions
from treegen.tables.sources import open_source


class SpooledTable(NamedTuple):
    """A `Table` whose rows are in files, in order, and whose text is still as written."""

    paths: list[Path]
    name: str | None
    found: Findings


def spool_training_table(
    paths: Any, choices: Choices, reading: ReadOptions, folder: Path
) -> SpooledTable:
    """`paths` is a path, a pattern or a list of them. `folder` is the caller's own."""
    parts = []
    with open_source(paths, reading, [str(choices.target)]) as source:
        found, frames = type_columns(source, choices, reading)
        for number, frame in enumerate(frames):
            parts.append(Path(folder, f"part-{number:06}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
    return SpooledTable(parts, source.name, found)
