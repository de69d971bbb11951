import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from treegen.learn.binning import short_decimal
from treegen.learn.counts.memory.columns import bin_codes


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
