"""Whole tables reach the same leaves as one row at a time."""

import csv
import datetime
import json
import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given

import treegen
from tests.support.trees import bushy_tree, chain_tree, random_rows, trees, wide_tree
from treegen.model.tree import Column, Node, Split, Training, Tree
from treegen.model.walk import find_leaf
from treegen.tables.formats import decoding
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_for_model


def assert_agrees(tree, rows, data=None):
    frame = read_for_model(tree, rows if data is None else data, ReadOptions())
    expected = [find_leaf(tree, row) for row in rows]
    rules = treegen.predict(tree, rows if data is None else data, returns="rule")
    assert rules == [tree.rule_ids[leaf] for leaf in expected]
    assert [find_leaf(tree, frame.row(i, named=True)) for i in range(len(rows))] == (
        expected
    )


@given(trees)
def test_rows_frames_and_files_agree_with_the_walk(tmp_path_factory, tree):
    rows = random_rows(tree, 60)
    assert_agrees(tree, rows)
    frame = pd.DataFrame(rows, dtype=object)
    assert_agrees(tree, rows, frame)
    path = tmp_path_factory.mktemp("rows") / "rows.jsonl"
    path.write_text("".join(json.dumps({"id": 1} | row) + "\n" for row in rows))
    assert_agrees(tree, rows, path)
    assert repr(treegen.predict(tree, rows)) == repr(
        [treegen.classify(tree, row) for row in rows]
    )


@given(trees)
def test_written_rows_agree_with_the_walk(tmp_path_factory, tree):
    # A file's cells are cleaned unless the model names them, so leave the others out.
    known = {column.name: column.values for column in tree.columns}
    rows = [
        {k: v for k, v in row.items() if not isinstance(v, str) or v in known[k]}
        for row in random_rows(tree, 40)
    ]
    path = tmp_path_factory.mktemp("rows") / "rows.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", *known], quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows({"id": 1} | row for row in rows)
    assert_agrees(tree, rows, path)
    with path.open(encoding="utf-8", newline="") as file:
        assert_agrees(tree, rows, list(csv.DictReader(file)))


def test_deep_bushy_and_wide_trees():
    rng = random.Random(0)
    rows = [dict.fromkeys("xyz", rng.uniform(0, 2400)) for _ in range(100)]
    assert_agrees(chain_tree(1200), rows)
    rows = [
        {f"n{i}": rng.uniform(0, 1000) for i in range(12)}
        | {f"t{i}": rng.choice("abcdefghz") for i in range(4)}
        for _ in range(9000)
    ]
    assert_agrees(bushy_tree(500), rows)
    rows = [{"code": f"v{rng.randrange(6000):05}"} for _ in range(500)]
    assert_agrees(wide_tree(5000), rows)


def one_split(column, *groups, missing=None, **training):
    """Group i gives the label i. Other values give -1, and missing ones `missing`."""
    split = Split(0, len(groups), groups, (), None if missing is None else missing)
    labels = (*range(len(groups)), -1)
    counts = (1,) * len(labels)
    root = Node(counts, 0, split, tuple(range(1, len(labels) + 1)))
    leaves = (Node(counts, i) for i in range(len(labels)))
    return Tree("label", labels, (column,), (root, *leaves), Training(**training))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_split_that_names_few_of_many_categories(dtype):
    names = tuple(f"v{i:04}" for i in range(3000))
    column = Column("x", "text", "category", names)
    tree = one_split(column, names[:2], names[7:8] + names[-1:], missing=1)
    rows = [{"x": value} for value in (*names, "new", None, "")]
    assert_agrees(tree, rows, pl.DataFrame(rows).cast(dtype))


def test_large_integers_keep_their_identity(tmp_path):
    big = 2**53
    tree = one_split(Column("x", "number", "category"), (big,), (big + 1,), (10**25,))
    path = tmp_path / "rows.csv"
    path.write_text(f"x,y\n{big},a\n{big + 1},a\n{10**25},a\n0.5,a\nNA,a\n")
    assert treegen.predict(tree, path) == [0, 1, 2, -1, -1]
    assert treegen.predict(tree, pl.DataFrame({"x": [big + 1, big]})) == [1, 0]


def test_a_category_of_the_model_is_never_cleaned_away(tmp_path):
    column = Column("x", "text", "category", (" a", "?", "a", "é"))
    groups = (" a",), ("?",), ("a",), ("é",), ("-",)
    tree = one_split(column, *groups, missing=4, options={"missing": ["none"]})
    path = tmp_path / "rows.csv"
    path.write_text("Y;X\n1; a\n1; ?\n1;a  \n1;e\u0301\n1;none\n1;b\n", "utf-8")
    assert treegen.predict(tree, path) == [0, 1, 2, 3, 4, -1]
    assert treegen.predict(tree, path, missing=["?", "b"]) == [0, 4, 2, 3, 4, 4]


SMALL = treegen.train(
    {"x": [0.05, 0.15], "t": ["a", "a"], "label": [True, False]}, "label"
)


def test_arrays_and_narrow_floats():
    cut = SMALL.nodes[0].split.thresholds[0]
    near = np.array([cut, math.nan, 0.0, 1.0], np.float32)
    expected = [treegen.classify(SMALL, {"x": x}) for x in near]
    assert expected[2:] == [True, False]
    assert treegen.predict(SMALL, pd.DataFrame({"X": near})) == expected
    array = np.column_stack([near] * len(SMALL.columns))
    assert treegen.predict(SMALL, array) == expected
    with pytest.raises(treegen.TreegenError, match="order of tree.columns"):
        treegen.predict(SMALL, near)
    assert treegen.predict(SMALL, []) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"x": 1}, {"x": "ten"}], "row 2, column 'x': 'ten' is not a number"),
        (pl.DataFrame({"x": ["1", "1", "ten"]}), "row 3, column 'x': 'ten'"),
        (pl.DataFrame({"x": [datetime.date(2024, 1, 1)]}), "row 1.*not a number"),
        (pd.DataFrame({"xx": [1]}), "no column 'x'; did you mean 'xx'"),
    ],
)
def test_wrong_input_is_never_routed(data, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.predict(SMALL, data)


def test_numbers_are_not_taken_for_text():
    tree = one_split(Column("x", "text", "category"), ("1",))
    with pytest.raises(treegen.TreegenError, match="1 is not text"):
        treegen.predict(tree, pl.DataFrame({"x": [1]}))


def test_the_decimal_mark_of_a_scored_file(tmp_path, monkeypatch):
    def numbers(text):
        path = tmp_path / "rows.csv"
        path.write_text(text)
        return read_for_model(SMALL, path, ReadOptions())["x"].to_list()

    assert numbers("x;unused\n1.234;0.5\n") == [1.234]
    assert numbers("x;unused\n1.234;a\n2,5;a\n3,5;a\n") == [1234, 2.5, 3.5]
    for other in ("a", "0,5"):
        with pytest.raises(treegen.TreegenError, match="line 2.*--decimal"):
            numbers("x;unused\n" + f"1.234;{other}\n" * 9)
    with pytest.raises(treegen.TreegenError, match="line 4.*'3,5'.*--decimal"):
        numbers('x\n1.250\n2.500\n"3,5"\n')
    monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", 30)
    with pytest.raises(treegen.TreegenError, match="line 22.*'1.234,5'.*--decimal"):
        numbers("x\tunused\n" + "1.234\ta\n" * 20 + "1.234,5\ta\n")
    with pytest.raises(treegen.TreegenError, match="later rows.*--decimal"):
        numbers("x\tunused\n" + "1.234\ta\n" * 20 + "1.234,5\ta\n" * 2)
