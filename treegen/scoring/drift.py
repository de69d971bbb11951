"""Which rules behave differently on new rows than they did in training.

Each rule's share of the rows and its accuracy are compared by Fisher's exact test.
Holm's method keeps the chance of any false alarm among all of those tests at `ALPHA`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

ALPHA = 0.05
# With enough rows any change is significant, so the odds must also move this much.
LEAST_ODDS_RATIO = 1.25


class Rate(NamedTuple):
    hits: int
    rows: int

    @property
    def value(self) -> float | None:
        return self.hits / self.rows if self.rows else None


def find_drift(
    before: Sequence[Rate], now: Sequence[Rate], held_out_accuracy: float | None
) -> list[tuple[str, ...]]:
    """For each rule's right answers and rows, which of "share" and "accuracy" moved."""
    trained, scored = (sum(rate.rows for rate in rates) for rates in (before, now))
    p_values = {}
    for rule, overfit in enumerate(_overfit(before, held_out_accuracy)):
        old, new = before[rule], now[rule]
        if trained and scored:
            shares = Rate(old.rows, trained), Rate(new.rows, scored)
            p_values[rule, "share"] = _p_value(shares[0], shares[0], shares[1])
        if old.rows and new.rows:
            least = Rate(max(old.hits - overfit, 0), old.rows)
            p_values[rule, "accuracy"] = _p_value(least, old, new)
    moved = set()
    for rank, test in enumerate(sorted(p_values, key=p_values.__getitem__)):
        if p_values[test] > ALPHA / (len(p_values) - rank):
            break
        moved.add(test)
    return [
        tuple(what for what in ("share", "accuracy") if (rule, what) in moved)
        for rule in range(len(before))
    ]


def lower_tail(old: Rate, new: Rate) -> float:
    """Fisher's one-sided p-value: so few hits in `new`, if both have one true rate."""
    hits, misses = old.hits + new.hits, old.rows + new.rows - old.hits - new.hits
    term = total = math.exp(
        _log_choose(hits, new.hits)
        + _log_choose(misses, new.rows - new.hits)
        - _log_choose(hits + misses, new.rows)
    )
    for k in range(new.hits, 0, -1):
        term *= k * (misses - new.rows + k) / ((hits - k + 1) * (new.rows - k + 1))
        total += term
        if term <= total * 1e-12:
            break
    return total


def _overfit(rules: Sequence[Rate], held_out_accuracy: float | None) -> list[int]:
    """How many right answers each rule owes to overfitting.

    The held-out accuracy gives the total. It is shared by the root of each rule's rows.
    """
    if held_out_accuracy is None:
        return [0] * len(rules)
    total = max(sum(r.hits - held_out_accuracy * r.rows for r in rules), 0)
    roots = [math.sqrt(rule.rows) for rule in rules]
    scale = total / (sum(roots) or 1)
    return [math.ceil(root * scale) for root in roots]


def _p_value(least: Rate, most: Rate, new: Rate) -> float:
    """The two-sided p-value of `new` lying below `least` or above `most`."""
    for old, now in ((least, new), (_opposite(most), _opposite(new))):
        old_odds, odds = old.hits * (now.rows - now.hits), now.hits * (
            old.rows - old.hits
        )
        if old_odds > odds * LEAST_ODDS_RATIO:
            return 2 * lower_tail(old, now)
    return 1.0


def _opposite(rate: Rate) -> Rate:
    return Rate(rate.rows - rate.hits, rate.rows)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
