"""A column's reading: the steps from a cell as it is stored to the value that is compared.

Training learns only the steps that its data needs. `classify` applies them through
`values.read_value`, and every artifact spells them. docs/routing.md states each one.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Reading:
    # Characters to strip from both ends of a cell.
    trim: str = ""
    # More cells that mean no value. In a number column, -999 also matches -999.0.
    missing: tuple[str, ...] = ()
    # Another spelling -> the usual one. In a number column, such words as "inf".
    spellings: Pairs = ()
    # For text: the categories that a loader turns into false and true.
    booleans: tuple[str, ...] = ()
    # The rest are for numbers. Text to replace, in order: symbols, signs and spaces.
    replace: Pairs = ()
    thousands: str = ""
    decimal: str = "."
    # Where "." marks thousands, a loader misreads 8.335 (8,335) and 8.000 as floats. So a
    # float under 1,000 is multiplied back if it has a fraction, or is below the first of
    # these two bounds. Between the bounds it is ambiguous, and is refused.
    float_thousands: tuple[float, ...] = ()

    @cached_property
    def steps(self) -> dict[str, Any]:
        """The steps that do something, as the model file and JSON rules state them."""
        steps = {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }
        return steps | {"spellings": dict(self.spellings)} if self.spellings else steps

    @cached_property
    def words(self) -> dict[str, str]:
        """A trimmed cell -> the text that it stands for, which is empty if missing."""
        return dict(self.spellings) | dict.fromkeys(self.missing, "")

    @cached_property
    def other_spellings(self) -> dict[str, list[str]]:
        """The reverse of `words`."""
        found: dict[str, list[str]] = {}
        for cell, usual in self.words.items():
            if cell != usual:
                found.setdefault(usual, []).append(cell)
        return found

    @cached_property
    def numbers(self) -> dict[float, float | None]:
        """The `words` that are numbers, which also match a value that is typed."""
        found: dict[float, float | None] = {}
        for cell, usual in self.words.items():
            with suppress(ValueError):
                number = float(self.plain_number(cell))
                if cell != usual and number == number:
                    found[number] = float(self.plain_number(usual)) if usual else None
        return found

    @cached_property
    def other_words(self) -> dict[str, str]:
        """The rest of a number column's `words`."""
        return {
            cell: usual
            for cell, usual in self.words.items()
            if not self._is_among_numbers(cell)
        }

    @cached_property
    def grouped(self) -> str:
        """A pattern for a number with thousands marks. It tells 1,234 from 1,23."""
        mark, point = self.thousands, self.decimal
        return (
            f"[+-]?[1-9][^{mark}{point}]{{0,2}}([{mark}][^{point}]*)?"
            f"[{mark}][0-9]{{3}}([{point}][^{mark}]*)?"
        )

    @property
    def has_number_form(self) -> bool:
        return bool(self.replace or self.thousands or self.decimal != ".")

    def text(self, cell: str) -> str:
        """The cell trimmed and in its usual spelling; empty if it is missing."""
        cell = cell.strip(self.trim)
        return self.words.get(cell, cell)

    def plain_number(self, text: str) -> str:
        """A number as Python writes it. A misplaced thousands mark is a ValueError."""
        for old, new in self.replace:
            text = text.replace(old, new)
        if self.thousands and self.thousands in (text := text.strip()):
            if not re.fullmatch(self.grouped, text):
                raise ValueError(text)
            text = text.replace(self.thousands, "")
        return text.replace(self.decimal, ".")

    def from_float(self, number: float) -> float:
        """Undo a loader's misreading of a thousands point. ValueError if ambiguous."""
        thousands_below, plain_from = self.float_thousands
        if not 0 < abs(number) < 1000:
            return number
        if number % 1 or abs(number) < thousands_below:
            return float(round(number * 1000))
        if abs(number) < plain_from:
            raise ValueError(number)
        return number

    def _is_among_numbers(self, cell: str) -> bool:
        try:
            return float(self.plain_number(cell)) in self.numbers
        except ValueError:
            return False


PLAIN = Reading()
