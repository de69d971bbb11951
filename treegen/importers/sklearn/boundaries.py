"""Turn a threshold on a float32 feature into a boundary on the raw 64-bit value."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from treegen.importers.sklearn.columns import DerivedFeature, RawColumn
from treegen.importers.sklearn.probing import Preprocessor

# A feature's position, and a threshold on it.
Cut = tuple[int, float]

# How far a chain of scalers may stray from exact arithmetic, in roundings.
_ROUNDINGS = 32


def find_boundaries(
    tests: Iterable[Cut], features: list[DerivedFeature], preprocessor: Preprocessor
) -> dict[Cut, float]:
    """For each test on a feature that is not coded, the greatest value that passes."""
    numeric = [test for test in tests if features[test[0]].form != "coded"]
    limits = _before_rounding(np.array([threshold for _, threshold in numeric]))
    boundaries = dict(zip(numeric, limits.tolist(), strict=True))
    scaled = {
        test: limit
        for test, limit in boundaries.items()
        if features[test[0]].form == "scaled" and limit < np.inf
    }
    return boundaries | (
        _before_scaling(scaled, features, preprocessor) if scaled else {}
    )


def _before_rounding(thresholds: Any) -> Any:
    """The greatest doubles whose float32 roundings are at most `thresholds`."""
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
    halfway = (below.astype(float) + np.nextafter(below, np.inf)) / 2
    rounds_up = halfway.astype(np.float32) > thresholds
    return np.where(rounds_up, np.nextafter(halfway, -np.inf), halfway)


def _before_scaling(
    limits: dict[Cut, float], features: list[DerivedFeature], preprocessor: Preprocessor
) -> dict[Cut, float]:
    """Bisect through the scalers themselves, from near the algebraic answer."""
    tests = list(limits)
    low, high = np.array([_bracket(features[t[0]], limits[t]) for t in tests]).T
    while True:
        middle = low / 2 + high / 2
        unsettled = np.flatnonzero((low < middle) & (middle < high))
        if not len(unsettled):
            return dict(zip(tests, low.tolist(), strict=True))
        tried = middle[unsettled]
        passed = _passes([tests[i] for i in unsettled], tried, features, preprocessor)
        low[unsettled[passed]] = tried[passed]
        high[unsettled[~passed]] = tried[~passed]


def _bracket(feature: DerivedFeature, limit: float) -> tuple[float, float]:
    guess = (limit - feature.shift) / feature.slope
    precision = np.finfo(np.float32 if feature.raw.float32 else np.float64)
    error = float(precision.eps) * (abs(guess) + feature.added)
    margin = _ROUNDINGS * (error + float(precision.smallest_subnormal))
    return guess - margin, guess + margin


def _passes(
    tests: list[Cut],
    values: Any,
    features: list[DerivedFeature],
    preprocessor: Preprocessor,
) -> Any:
    # Columns are independent, so one row tries a value for each of them.
    probes: dict[RawColumn, list[float]] = defaultdict(list)
    rows = []
    for (position, _), value in zip(tests, values.tolist(), strict=True):
        raw = features[position].raw
        rows.append(len(probes[raw]))
        probes[raw].append(_avoid_sentinels(raw, value))
    positions, thresholds = zip(*tests, strict=True)
    wanted, places = np.unique(positions, return_inverse=True)
    return preprocessor.features(probes, list(wanted))[rows, places] <= np.array(
        thresholds
    )


def _avoid_sentinels(raw: RawColumn, value: float) -> float:
    """A sentinel would be imputed, so the number below stands in for it."""
    if not raw.sentinels:
        return value
    held = np.float32(value) if raw.float32 else np.float64(value)
    return float(np.nextafter(held, -np.inf)) if held in raw.sentinels else value
