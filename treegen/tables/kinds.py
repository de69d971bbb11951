"""Decide what a column of written cells is, from the whole of it."""

import re
from typing import Literal, NamedTuple

from treegen.model.keys import SPACES
from treegen.model.reading import PLAIN, Reading
from treegen.model.tree import Kind
from treegen.tables.cells import DATE, DATE_DIGITS, PHONE, Cells, Fault
from treegen.tables.numbers import Numbers, padding_of

DATES = "it holds dates or times"
# What the user said that a column is, if anything.
Role = Literal["target", "categorical", "numeric", "feature"]

_MOST = 0.9
_FEW_AMOUNTS = 20
_PHONE_NAME = re.compile(r"(?i)phone|mobile|(^|[\W_])(tel|fax)($|[\W_])")
_WITH_UNIT = re.compile(
    r"[+-]?[09][09., ]*( ?°[CF]?| [^\W\d]{1,7}(/\w+)?[09]?|[a-z]{2,3}|[가-힣]{1,2}|-)"
)


class Plan(NamedTuple):
    """How to read one column. Text gets its reading later, from its categories."""

    kind: Kind
    reading: Reading = PLAIN
    whole: bool = False
    note: str | None = None


class Context(NamedTuple):
    """What is known of the decimal mark, from outside the column."""

    given: str | None = None
    separator: str | None = None
    hint: str | None = None


def why_set_aside(name: str, cells: Cells, written: bool = True) -> str | None:
    """Why a column that the user has said nothing about is no feature."""
    if re.fullmatch(r"Unnamed: \d+|\(column \d+\)", name):
        return "it has no name"
    if not any("9" in shape for shape in cells.shapes):
        return None
    if cells.share(DATE) >= _MOST or (written and cells.share(DATE_DIGITS) == 1):
        return DATES
    phone = "[0-9 ()+.-]{7,}" if _PHONE_NAME.search(name) else PHONE
    is_fraction = cells.share(r"[+-]?[0-9]*\.[0-9]*") >= _MOST
    return (
        "it holds phone numbers" if cells.share(phone) >= _MOST > is_fraction else None
    )


def plan_column(name: str, role: Role, cells: Cells, context: Context) -> Plan:
    """A column that cannot be read is a `Fault`."""
    if role != "numeric" and (cells.is_text or not cells.shapes):
        return Plan("text")
    words = {shape.strip(SPACES).lower() for shape in cells.shapes}
    if role != "numeric" and words <= {"true", "false"}:
        trim = padding_of([*cells.shapes, *cells.markers])
        markers = sorted({marker.strip(trim) for marker in cells.markers})
        return Plan("boolean", Reading(trim, tuple(markers)))
    numbers = Numbers(cells)
    likely = context.given or numbers.likely
    fitting = numbers.fitting[likely]
    others = cells.shapes.keys() - fitting
    if role != "numeric":
        if not numbers.has_fractions(likely) and (
            plan := _plan_codes(name, cells, fitting)
        ):
            return plan
        is_dressed = any(re.search("[^-+.,09 eE]", shape) for shape in fitting)
        if role == "categorical" and (others or is_dressed):
            return Plan("text")
        if others and not _are_slips(cells, fitting, others):
            return _plan_words(
                name, cells, fitting, numbers.fitting["."] | numbers.fitting[","]
            )
    if others:
        fix = "correct it, or add it to --missing"
        if role != "numeric":
            fix += f", or read the column as text with --categorical {name!r}"
        raise Fault(others, f"is not a number like the rest of its column; {fix}")
    try:
        mark = context.given or numbers.decimal_mark(context.separator, context.hint)
        reading = numbers.reading(mark)
    except Fault:
        if role == "categorical":
            return Plan("text")
        raise
    whole = not numbers.has_fractions(mark) and not _are_too_long(cells, fitting)
    return Plan("number", reading, whole)


def _plan_codes(name: str, cells: Cells, numbers: set[str]) -> Plan | None:
    """Among whole numbers, 01234 is a code, and so is one too long for an integer."""
    if _are_too_long(cells, numbers):
        return Plan("text")
    if not any(re.fullmatch("[+-]?0[09]+", shape.strip(SPACES)) for shape in numbers):
        return None
    note = (
        f"column {name!r} has leading zeros, as codes do, so it is text;"
        f" if it holds amounts, compare them by size with --numeric {name!r}"
    )
    return Plan("text", note=note if numbers == cells.shapes.keys() else None)


def _are_too_long(cells: Cells, numbers: set[str]) -> bool:
    digits = max((sum(map(str.isdigit, shape)) for shape in numbers), default=0)
    return (
        digits > 19
        or digits == 19
        and any(
            re.fullmatch("[+-]?[0-9]{19}", cell) and abs(int(cell)) >= 2**63
            for cell in cells.sample
        )
    )


def _are_slips(cells: Cells, numbers: set[str], others: set[str]) -> bool:
    """Tell slips among numbers from categories (2, 4, more) and mixed codes (A/5, 17)."""
    good, bad = cells.count(numbers), cells.count(others)
    if good > 2 and bad <= max(1, good / 100):
        return True
    distinct = cells.distinct(numbers)
    measured = distinct > 10 or (good > bad and distinct == good)
    return measured and (
        bad <= good / 10 or max(len(others), cells.distinct(others)) <= 3
    )


def _plan_words(name: str, cells: Cells, fitting: set[str], numbers: set[str]) -> Plan:
    """Text, unless it is numbers with units, each of which would become a category."""
    amounts = numbers | {
        s for s in cells.shapes if _WITH_UNIT.fullmatch(s.strip(SPACES))
    }
    if amounts == fitting or cells.count(amounts) < _MOST * cells.shapes.total():
        return Plan("text")
    if cells.distinct(amounts) <= _FEW_AMOUNTS:
        example = min(
            cell.strip() for cell in cells.sample if not cell.strip().isdigit()
        )
        note = (
            f"column {name!r} is read as text, since {example!r} is not a plain number"
        )
        return Plan("text", note=note)
    problem = (
        "is not a plain number; remove the units from the column,"
        f" or use --categorical {name!r} or --ignore {name!r}"
    )
    raise Fault(amounts - fitting, problem)
