"""Find how a column writes its numbers, from the shapes of its cells."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from treegen.model.keys import SPACES
from treegen.model.reading import Reading
from treegen.tables.cells import Cells, Fault

_SYMBOL = "[A-Z]{0,2}[$]|[%¢£¥₠-⃀￠￡￥￦]"
_DRESSED = re.compile(r'"?(\(.*\)|[^()]*)"?', re.DOTALL)
_PLAIN_CHARACTERS = dict(
    zip(
        "−–－＋．，’\xa0\u2009\u202f(０１２３４５６７８９",
        "---+.,'   -0123456789",
        strict=True,
    )
) | {")": "", '"': ""}
_INFINITY = re.compile("[+-]?inf(inity)?", re.IGNORECASE)
# How a spreadsheet's accounting format writes zero.
_DASH = re.compile(f"({_SYMBOL}) *- *|- *({_SYMBOL})")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][+-]?[0-9]+)?|[1-9][0-9]{{0,2}}"
        rf"((?P<group>[{groups}])([0-9]{{{size}}}(?P=group))*[0-9]{{3}})([{mark}][0-9]*)?)"
    )
    for mark, groups, size in ((".", ", '", "2,3"), (",", ". '", "3"))
}
# Fewer cells than this may be slips, and do not speak for another column.
_CONVINCING_CELLS = 5
_OTHER = {".": ",", ",": "."}
ASK_DECIMAL = "say which is the decimal mark with --decimal . or --decimal ,"


class Numbers:
    """The shapes of one column that are numbers, with either decimal mark."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        # Shape -> its digits, signs and marks alone.
        self._bare = {shape: _bare(shape) for shape in cells.shapes}
        self._worded = {s for s in cells.shapes if _word_of(s.strip(SPACES))}
        self.fitting = {
            mark: {s for s, bare in self._bare.items() if pattern.fullmatch(bare)}
            | self._worded
            for mark, pattern in _NUMBER.items()
        }
        self._only = {m: self.fitting[m] - self.fitting[_OTHER[m]] for m in _OTHER}
        # 1.234 and 1,234 are numbers with either mark, but not the same ones.
        both = self.fitting["."] & self.fitting[","]
        self._open = {m: {s for s in both if m in self._bare[s]} for m in _OTHER}
        # The mark that more cells need than need the other.
        self.likely = max(_OTHER, key=lambda mark: cells.count(self._only[mark]))

    @property
    def is_doubtful(self) -> bool:
        return any(self._open.values()) and not self._only[self.likely]

    @property
    def has_marks(self) -> bool:
        return any((*self._open.values(), *self._only.values()))

    @property
    def shown_mark(self) -> str | None:
        """The decimal mark that this column shows the others, if it is all numbers."""
        rows = self._cells.count(self._only[self.likely])
        least = 1 if self.likely == "." else _CONVINCING_CELLS
        is_all = len(self.fitting[self.likely]) == len(self._cells.shapes)
        return self.likely if is_all and rows >= least else None

    def has_fractions(self, mark: str) -> bool:
        fraction = re.compile(rf"[{mark}]0*9|[a-z]", re.IGNORECASE).search
        return any(fraction(self._bare[shape]) for shape in self.fitting[mark])

    def mark_beside(self, known: Reading) -> str | None:
        """The decimal mark of a model's reading, if that explains every mark here."""
        mark, other = known.decimal, _OTHER[known.decimal]
        says_more = mark == "," or known.thousands == ","
        strays = self._only[other] or known.thousands != other and self._open[other]
        return mark if says_more and not strays else None

    def decimal_mark(self, separator: str | None, hint: str | None) -> str:
        """`hint` is the mark that the rest of the file shows. Doubt is a `Fault`."""
        mark, count = self.likely, self._cells.count
        if proof := self._only[mark]:
            rescaled = self._open[_OTHER[mark]]
            is_sure = any(_OTHER[mark] in self._bare[shape] for shape in proof)
            usual = hint == mark or count(proof | self._open[mark]) >= count(rescaled)
            # In a workbook, 1.234 may be a number cell among text such as 2,5.
            typed = mark == "," and separator is None
            if not rescaled or not typed and (is_sure or usual and count(proof) > 1):
                return mark
            problem = "has another decimal mark than most of its column; correct it, or"
            raise Fault(proof, f"{problem} {ASK_DECIMAL}")
        points, commas = self._open["."], self._open[","]
        symbols = set(_symbols(points | commas)) - {"%"}
        if not points | commas or hint == "." or (symbols and symbols <= {"$", "£"}):
            return "."
        if hint == "," and (separator == ";" or not points):
            return ","
        # Semicolons separate cells where commas are decimal marks.
        if not (commas or hint or symbols or separator == ";"):
            return "."
        problem = f"could have a decimal mark or a thousands mark; {ASK_DECIMAL}"
        raise Fault(points | commas, problem)

    def reading(self, mark: str) -> Reading:
        """The steps that these cells need. Each must be a number with this mark."""
        shapes = sorted(self.fitting[mark] - self._worded)
        trim = padding_of([*self._cells.shapes, *self._cells.markers])
        words = sorted({shape.strip(trim) for shape in self._worded})
        groups = {
            s: m["group"]
            for s in shapes
            if (m := _NUMBER[mark].fullmatch(self._bare[s]))
        }
        thousands, *others = sorted(
            set(filter(None, groups.values())) or {""}, reverse=True
        )
        if others:
            odd = [shape for shape, group in groups.items() if group in others]
            raise Fault(odd, "has another thousands mark than the rest of its column")
        reading = Reading(
            trim,
            tuple(sorted({marker.strip(trim) for marker in self._cells.markers})),
            tuple((word, _word_of(word)) for word in words),
            replace=self._replacements([shape.strip(trim) for shape in shapes], shapes),
            thousands=thousands,
            decimal=mark,
        )
        if thousands == "." and not reading.replace and not self.has_fractions(mark):
            reading = replace(reading, float_thousands=self._float_thousands(shapes))
        return with_markers(reading, self._cells.missing)

    def _replacements(
        self, trimmed: list[str], shapes: list[str]
    ) -> tuple[tuple[str, str], ...]:
        symbols = sorted(set(_symbols(shapes)))
        bare = [s for s in shapes if "9" in s and not _symbols([s])]
        if len(symbols) > 1 or (symbols == ["%"] and bare):
            odd = bare if len(symbols) == 1 else [s for s in shapes if symbols[-1] in s]
            raise Fault(odd, "is not in the unit of the rest of its column; convert it")
        characters = set("".join(trimmed))
        if characters & {"０", "９"}:
            characters.update("０１２３４５６７８９")
        pairs = [(symbol, "") for symbol in symbols]
        pairs += [pair for pair in _PLAIN_CHARACTERS.items() if pair[0] in characters]
        partial = Reading(replace=tuple(pairs))
        if any("- " in partial.plain_number(shape) for shape in trimmed):
            pairs.append(("- ", "-"))
        return tuple(pairs)

    def _float_thousands(self, shapes: list[str]) -> tuple[float, ...]:
        """Where a whole float may be a number of thousands, by the sizes of the cells."""
        bare = [self._bare[shape] for shape in shapes if "9" in shape]
        if any("," in text or text.count(".") > 1 for text in bare):
            return 0, 0
        digits = [sum(map(str.isdigit, text)) for text in bare]
        least, most_thousands = 10 ** (min(digits) - 1), 10 ** (max(digits) - 3)
        middle = min(round(math.sqrt(least * most_thousands)), 1000)
        return min(least, middle), max(most_thousands, middle)


def file_mark(columns: Iterable[Numbers]) -> str | None:
    marks = {column.shown_mark for column in columns} - {None}
    return marks.pop() if len(marks) == 1 else None


def padding_of(cells: Iterable[str]) -> str:
    """The characters to trim from these cells; a space too, if there are any."""
    found: set[str] = set()
    for cell in cells:
        if (inner := cell.strip(SPACES)) != cell:
            found.update(" ", *cell.partition(inner)[::2] if inner else [cell])
    return "".join(sorted(found))


def with_markers(reading: Reading, missing: Iterable[str]) -> Reading:
    """A number such as -999 must never pass for a value, though training saw none."""
    markers = set(reading.missing)
    for marker in missing:
        with suppress(ValueError):
            float(reading.plain_number(marker))
            markers.add(marker)
    return replace(reading, missing=tuple(sorted(markers)))


def _bare(shape: str) -> str:
    text = shape.strip(SPACES)
    if text.isascii() and not re.search('[$%()"]', text):
        return text
    if not _DRESSED.fullmatch(text) or re.search(rf"[09]({_SYMBOL}) *[09]", text):
        return shape
    text = re.sub(_SYMBOL, "", text).translate(str.maketrans(_PLAIN_CHARACTERS))
    return text.replace("- ", "-").replace("９", "9").strip()


def _symbols(shapes: Iterable[str]) -> list[str]:
    return [symbol for shape in shapes for symbol in re.findall(_SYMBOL, shape)]


def _word_of(cell: str) -> str:
    """The number that a cell with no digit stands for; empty if it is none."""
    return cell if _INFINITY.fullmatch(cell) else "0" * bool(_DASH.fullmatch(cell))
