"""Run JSON rules on the documented evaluator.

Trying every rule on every row would be quadratic. So an index first strikes out the rules
that plainly cannot hold, and the evaluator reads the row and decides among the rest.
"""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from treegen.errors import MismatchError
from treegen.rules.shortening.overlaps import members
from treegen.verification.runners import NoAnswer, Runner, json_evaluator

Record = Mapping[str, Any]


def run_json(text: str, rows: Sequence[Record]) -> list[Any]:
    try:
        document = json.loads(text)
        read = [_read(document, row) for row in rows]
        shortlists = _shortlists(document, [v for v in read if isinstance(v, dict)])
        return [
            (
                _answer(document, values, next(shortlists))
                if isinstance(values, dict)
                else values
            )
            for values in read
        ]
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise MismatchError(f"{type(error).__name__}: {error}") from None


def _read(document: Record, row: Record) -> dict[str, Any] | NoAnswer:
    try:
        return json_evaluator.read_row(document, row)
    except ValueError as error:
        return NoAnswer(f"ValueError: {error}")


def _answer(document: Record, values: Record, shortlist: int) -> Any:
    rules = map(document["rules"].__getitem__, members(shortlist))
    try:
        answer = json_evaluator.first_match({**document, "rules": rules}, values)
        return tuple(answer.values()) if isinstance(answer, dict) else answer
    except KeyError:
        raise
    except LookupError as error:
        return NoAnswer(str(error), refused=False)


def _shortlists(document: Record, rows: list[dict[str, Any]]) -> Iterator[int]:
    """For each row, a bit for each rule that may hold."""
    on_column: dict[str, dict[int, Record]] = {}
    for position, rule in enumerate(document["rules"]):
        for condition in rule["conditions"]:
            on_column.setdefault(condition["column"], {})[position] = condition
    every = (1 << len(document["rules"])) - 1
    index = {
        name: _candidates(conditions, {row[name] for row in rows}, every)
        for name, conditions in on_column.items()
    }
    for row in rows:
        shortlist = every
        for name, by_value in index.items():
            shortlist &= by_value[row[name]]
        yield shortlist


def _candidates(
    conditions: Mapping[int, Record], values: set[Any], every: int
) -> dict[Any, int]:
    """Each value of one column -> the rules whose condition on it may hold."""
    ordered = sorted(values - {None})
    # The rules that change sides: for one listed value, and from a place in the order on.
    listed: dict[Any, int] = {}
    crossing = [0] * (len(ordered) + 1)
    rules = missing = every
    for position, condition in conditions.items():
        bit, operator, value = (
            1 << position,
            condition["operator"],
            condition.get("value"),
        )
        missing ^= 0 if json_evaluator.holds(condition, None) else bit
        if operator in ("in", "not in"):
            rules ^= bit if operator == "in" else 0
            for named in set(condition["value"]):
                listed[named] = listed.get(named, 0) | bit
        elif operator in ("<=", ">", "between"):
            rules ^= bit
            bounds: Any = {"<=": (None, value), ">": (value, math.inf)}.get(
                operator, value
            )
            low, high = (
                0 if b is None else bisect_right(ordered, b, key=float) for b in bounds
            )
            crossing[low] ^= bit
            crossing[max(low, high)] ^= bit
    found = {None: missing}
    for value, change in zip(ordered, crossing, strict=False):
        rules = rules ^ change if change else rules
        found[value] = rules ^ listed[value] if value in listed else rules
    return found


RUNNER = Runner(lambda *_: {"the documented evaluator": run_json})
