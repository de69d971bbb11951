import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from treegen import TreegenError
from treegen.learn.binning import short_decimal
from treegen.learn.counts.memory.columns import bin_codes

ROWS = 300
# Sorted by label, so that anything which follows the row's place predicts it.
SORTED = pl.DataFrame(
    {
        "row": np.arange(ROWS),
        "customer_id": np.arange(ROWS) * 977 + 10_000,
        "remark": [f"spoke to them about case {i}" for i in range(ROWS)],
        "country": ["NO"] * ROWS,
        "unused": pl.Series([None] * ROWS, dtype=pl.String),
        "size": np.arange(ROWS) // 100 * 5 + np.arange(ROWS) % 7,
        "y": np.arange(ROWS) // 100,
    }
)


def test_columns_that_could_only_win_by_accident_are_set_aside():
    tree = treegen.train(SORTED, "y")
    assert [column.name for column in tree.columns] == ["size"]
    reasons = tree.training.set_aside
    assert "identifier" in reasons["row"] and "identifier" in reasons["customer_id"]
    assert "free text" in reasons["remark"]
    assert (reasons["country"], reasons["unused"]) == ("constant", "empty")


def test_naming_a_column_brings_it_back():
    tree = treegen.train(SORTED, "y", numeric="ROW", categorical="size")
    assert [(c.name, c.split_by) for c in tree.columns] == [
        ("row", "threshold"),
        ("size", "category"),
    ]


@pytest.mark.parametrize(
    ("rows", "values", "algorithm"),
    [(100, 10, "id3"), (101, 10, "compact"), (100, 11, "compact")],
)
def test_auto_reproduces_only_decision_tables(rows, values, algorithm):
    frame = pl.DataFrame({"x": np.arange(rows) % values, "y": np.arange(rows) % 2})
    assert treegen.train(frame, "y").training.algorithm == algorithm


@pytest.mark.parametrize("prices", [np.arange(200) / 4, np.arange(200) * 1000])
def test_a_continuous_target_is_refused(prices):
    frame = pl.DataFrame({"x": np.arange(200) % 3, "price": prices})
    with pytest.raises(TreegenError, match="'price' looks continuous"):
        treegen.train(frame, "price")
    assert len(treegen.train(frame, "price", categorical="price").classes) == 200


def test_too_many_classes_are_refused():
    frame = pl.DataFrame({"x": [1] * 1500, "y": [f"c{i}" for i in range(1500)]})
    with pytest.raises(TreegenError, match="over 1,000 classes"):
        treegen.train(frame, "y")


def test_rows_without_a_label_are_left_out_and_counted():
    frame = pl.DataFrame({"x": [1, 2, 3, 4], "y": [1.0, None, math.nan, 2.0]})
    tree = treegen.train(frame, "y")
    assert (tree.nodes[0].support, tree.training.unlabelled_rows) == (2, 2)


def test_a_table_with_no_usable_column_gives_one_leaf():
    tree = treegen.train(SORTED["country", "y"].head(250), "y", held_out=True)
    assert len(tree.nodes) == 1


def test_the_data_hash_follows_content():
    def hash_of(frame):
        return treegen.train(frame, "y").training.data_hash

    changed = SORTED.clone()
    changed[0, "size"], changed[1, "size"] = 1, 1
    assert hash_of(SORTED) == hash_of(SORTED.reverse()) != hash_of(changed)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (2.4, 2.5, 2.45),
        (1.9, 3.0, 2.0),
        (25, 26, 25.5),
        (-3, 8, 0),
        (1200, 98000, 50000),
    ],
)
def test_short_decimals(low, high, expected):
    assert short_decimal(low, high) == expected


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True))
def test_a_short_decimal_keeps_its_neighbours_apart(pair):
    low, high = sorted(pair)
    cut = short_decimal(low, high)
    assert math.isfinite(cut) and low <= cut < high
    assert low < cut or math.nextafter(low, high) == high


@pytest.mark.parametrize("power", [1, 9])
def test_the_quick_binning_equals_a_search(power):
    numbers = np.random.default_rng(0).normal(size=80_000) ** power
    highs = np.sort(numbers[:300])
    numbers[-3:] = math.nan, math.inf, -math.inf
    expected = np.where(np.isnan(numbers), 0, highs[:-1].searchsorted(numbers) + 1)
    assert (bin_codes(numbers, highs) == expected).all()
