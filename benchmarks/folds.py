"""The public tables, their five folds, and the peers' recorded results on them.

A data folder holds `tables/NAME.csv`, each with its label last, and `peer-results.csv`
with the columns table, peer, accuracy and size.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from treegen.tables.choices import Choices
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_training_table
from treegen.tables.sources import open_source

FOLDS = 5


class PeerResult(NamedTuple):
    accuracy: float
    size: float


def peer_results(folder: Path, peer: str) -> dict[str, PeerResult]:
    with open(folder / "peer-results.csv", newline="") as file:
        return {
            row["table"]: PeerResult(float(row["accuracy"]), float(row["size"]))
            for row in csv.DictReader(file)
            if row["peer"] == peer
        }


def read_table(folder: Path, name: str) -> tuple[pl.DataFrame, str]:
    """A table as treegen reads it, and the name of its label."""
    path = folder / "tables" / f"{name}.csv"
    with open(path, newline="") as file:
        target = next(csv.reader(file))[-1]
    with open_source(path, ReadOptions(), [target]) as source:
        return read_training_table(source, Choices(target), ReadOptions()).frame, target


def folds(frame: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Training rows and test rows. Row `i` is tested in fold `i % 5`."""
    fold_of_row = pl.int_range(pl.len()) % FOLDS
    for fold in range(FOLDS):
        yield frame.filter(fold_of_row != fold), frame.filter(fold_of_row == fold)
