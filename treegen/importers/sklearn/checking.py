"""Compare an imported tree with the model that it came from."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from treegen.errors import MismatchError
from treegen.importers.sklearn.columns import RawColumn
from treegen.importers.sklearn.inputs import ModelInputs
from treegen.importers.sklearn.probing import Preprocessor, running
from treegen.model.tree import Tree
from treegen.rules.conditions import node_regions
from treegen.scoring.routing import leaf_positions
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_for_model
from treegen.verification.witnesses import probes
from treegen.verification.witnesses.rows import Row, witnesses


def check_witnesses(
    tree: Tree, inputs: ModelInputs, preprocessor: Preprocessor
) -> None:
    rows = witnesses(tree, _probes(tree)).rows
    used = {column.name for column in tree.used_columns}
    columns = {s: _column(s, rows) for s in inputs.raw_columns if s.name in used}
    named = {raw.name: values for raw, values in columns.items()}
    frame = read_for_model(tree, named or rows, ReadOptions())
    as_fitted = {
        raw: [raw.missing[0] if value is None else value for value in values]
        for raw, values in columns.items()
    }
    _compare(
        tree,
        leaf_positions(tree, frame),
        preprocessor.answers(as_fitted),
        lambda row: f"the row {rows[row]!r:.500}",
        "this is a fault in treegen, so please report it",
    )


def check_data(tree: Tree, frame: pl.DataFrame, model: Any, given: Any) -> None:
    """`frame` is the data as the tree reads it, and `given` as the model does."""
    with running("the model cannot predict the rows in data"):
        expected = model.predict_proba(given)
    _compare(
        tree,
        leaf_positions(tree, frame),
        expected,
        lambda row: f"row {row + 1} of the data, {frame.row(row, named=True)!r:.500}",
        "check that missing values have the form that they had in training",
    )


def _probes(tree: Tree) -> Iterator[probes.Probe]:
    """At each split: thresholds and their neighbours, named values, unseen, missing."""
    prober = probes.Prober(tree)
    listed = set()
    for index, region in node_regions(tree):
        if index and (split := tree.nodes[tree.parents[index]].split):
            column = tree.columns[split.column]
            if condition := region.get(column.name):
                yield probes.Probe(region, column, prober.values(column, condition))
            if split.column not in listed:
                listed.add(split.column)
                yield probes.Probe(region, column, list(column.values))


def _column(raw: RawColumn, rows: list[Row]) -> list[Any]:
    values = [row.get(raw.name) for row in rows]
    if raw.dtype == np.float32:
        return [value and float(np.float32(value)) for value in values]
    return values


def _compare(
    tree: Tree, leaves: Any, expected: Any, place: Callable[[int], str], fix: str
) -> None:
    shares = np.array([tree.probabilities(index) for index in range(len(tree.nodes))])
    labels = np.array([node.label for node in tree.nodes])
    differs = (shares[leaves] != expected).any(axis=1)
    differs |= labels[leaves] != expected.argmax(axis=1)
    if differs.any():
        row = int(differs.argmax())
        raise MismatchError(
            f"on {place(row)}, scikit-learn gives {expected[row].tolist()!r:.200} but"
            f" the imported tree gives {shares[leaves[row]].tolist()!r:.200}; {fix}"
        )
