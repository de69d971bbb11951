"""One table of awkward values, to which every reader of rows is held."""

import math
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tests.sql.support import stump
from treegen.model.reading import PLAIN, Reading
from treegen.model.tree import Column, Split

JUNK = "junk"
EDGES = (-1000.5, -5.5, 0.5, 5.5, 20.5, 900.5, 1100.5, 1300.5, 9000.5, 1e6)


def numbers(reading=PLAIN):
    """Answers the edge that a number is at or below, so that a misreading shows."""
    labels = [*map(str, EDGES), "above", "missing"]
    split = Split(0, len(EDGES) + 1, thresholds=EDGES)
    return stump(Column("x", "number", "threshold", (), reading), split, labels)


def categories(kind, *values, reading=PLAIN):
    """Answers the category itself."""
    split = Split(0, len(values), tuple((v,) for v in values), missing=len(values) + 1)
    labels = [*map(str, values), "unseen", "missing"]
    return stump(Column("x", kind, "category", values, reading), split, labels)


class Case(NamedTuple):
    raw: Any
    # The value that it is read as, None for missing, or JUNK.
    value: Any
    # Whether SQL and JsonLogic must answer. They may always refuse the others.
    everywhere: bool = True


def rare(raw, value):
    return Case(raw, value, everywhere=False)


def junk(*raws):
    return [Case(raw, JUNK) for raw in raws]


TABLE = {
    "plain numbers": (
        numbers(),
        [
            *(Case(raw, 12) for raw in (12, 12.0, "12", "12.0", "1.2e1", "+12", "012")),
            *(rare(raw, 12) for raw in (" 12 ", "12.", "1_2", "１２", "\xa012")),
            *(Case(raw, 12) for raw in (Decimal("12"), np.float32(12), np.int8(12))),
            Case(None, None),
            *(rare(raw, None) for raw in ("", "?", "NA", " n/a ", "NaN", "-", "null")),
            *(rare(raw, None) for raw in (math.nan, pd.NA, Decimal("NaN"))),
            rare("1_000", 1000),
            rare("inf", math.inf),
            rare("-Infinity", -math.inf),
            *junk(
                "9 kg", "12abc", "1,234.5", "3,5", "12d", "98f", "$12", "A1", "1.2.3"
            ),
            *junk("1e", "e5", ".", "--1", "1 2", "10%", "true", "0b1"),
        ],
    ),
    "a sentinel and more markers": (
        numbers(Reading(missing=("", "#N/A", "-999", "NA", "n0ne"))),
        [
            *(Case(raw, None) for raw in (-999, -999.0, "-999", "-999.0", "#N/A")),
            *(Case(raw, None) for raw in ("", "NA", "n0ne")),
            Case(-998, -998),
            *junk("#n/a", "N0NE"),
        ],
    ),
    "decimal commas": (
        numbers(Reading(decimal=",")),
        [
            Case("9,73", 9.73),
            Case(9.73, 9.73),
            Case("9.73", 9.73),
            *junk("1.234,5", ","),
        ],
    ),
    "thousands commas": (
        numbers(Reading(thousands=",")),
        [
            *(Case(raw, 1234.5) for raw in ("1,234.5", "1234.5", 1234.5)),
            Case("-1,234", -1234),
            Case("12,34,567", 1234567),
            *junk(
                "3,5", "1,2345", "0,123", "1234,567", ",123", "1.234,567", "1,234 kg"
            ),
        ],
    ),
    "thousands points": (
        numbers(Reading(thousands=".", decimal=",", float_thousands=(10, 100))),
        [
            *(Case(raw, 1234) for raw in ("1.234", "1234", 1234, 1234.0, 1.234)),
            Case("1.234,5", 1234.5),
            Case("5", 5),
            Case(950.0, 950),
            rare(5, 5),
            rare(5.0, 5000),
            *junk("9.73", "1.2345", 50.0),
        ],
    ),
    "money": (
        numbers(
            Reading(
                trim=" \xa0",
                missing=("?",),
                spellings=(("$-", "0"), ("inf", "inf")),
                replace=(("$", ""), ("−", "-"), ("(", "-"), (")", "")),
                thousands=",",
            )
        ),
        [
            *(Case(raw, 1234) for raw in ("$1,234 ", "\xa0$1234", "1234", 1234)),
            *(Case(raw, -12) for raw in ("($12)", "-$12", "$−12", -12)),
            Case(" $- ", 0),
            Case("inf", math.inf),
            Case(" ? ", None),
            *junk("€12", "$1,23", "$12 kg"),
        ],
    ),
    "plain text": (
        categories("text", "no", "red"),
        [
            Case("red", "red"),
            *(Case(raw, "unseen") for raw in ("Red", "red ", "?", "NA", "false")),
            *(Case(raw, None) for raw in ("", None)),
            *(rare(raw, None) for raw in (math.nan, pd.NA)),
        ],
    ),
    "codes": (
        categories("text", "007", "1.50"),
        [Case("007", "007"), Case("7", "unseen"), *junk(7, 1.5)],
    ),
    "untidy text": (
        categories(
            "text",
            "north",
            "zürich",
            reading=Reading(
                trim=" \xa0",
                missing=("?",),
                spellings=(("North", "north"), ("zu\u0308rich", "zürich")),
            ),
        ),
        [
            *(Case(raw, "north") for raw in ("north", " north ", "North\xa0")),
            Case("zu\u0308rich ", "zürich"),
            *(Case(raw, "unseen") for raw in ("NORTH", "\tnorth", "no rth")),
            *(Case(raw, None) for raw in (" ?", "  ", "")),
        ],
    ),
    "yes and no": (
        categories("text", "no", "yes", reading=Reading(booleans=("no", "yes"))),
        [
            *(Case(raw, "yes") for raw in ("yes", True, np.True_)),
            Case(False, "no"),
            *(Case(raw, "unseen") for raw in ("true", "Yes", "t")),
        ],
    ),
    "booleans": (
        categories("boolean", False, True),
        [
            *(Case(raw, True) for raw in (True, np.True_, "true", "TRUE", "True")),
            *(rare(raw, False) for raw in (0, 0.0, "0", " False ", "0.0")),
            *(rare(raw, None) for raw in ("", "NA", math.nan)),
            *junk("yes", "on", "2", 2, "maybe"),
        ],
    ),
    "untidy booleans": (
        categories("boolean", False, True, reading=Reading(" ", ("#N/A", "?"))),
        [
            Case(" True", True),
            Case(False, False),
            Case(" ?", None),
            Case("#N/A", None),
            *junk("no"),
        ],
    ),
    "codes that are 32-bit floats": (
        categories(
            "number",
            0.1,
            2,
            reading=Reading(spellings=(("0.10000000149011612", "0.1"),)),
        ),
        [
            Case(0.1, 0.1),
            Case(0.10000000149011612, 0.1),
            Case("2", 2),
            Case(3, "unseen"),
        ],
    ),
}


def label_of(tree, value):
    """The answer that is right for a value, worked out without treegen."""
    if value is None or value == JUNK:
        return value and JUNK or "missing"
    if tree.columns[0].split_by == "category":
        return str(value)
    return next((str(edge) for edge in EDGES if value <= edge), "above")
