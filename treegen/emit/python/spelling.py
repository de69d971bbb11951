"""Spell values, names and conditions in Python, laid out as black would."""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from treegen.model.tree import Kind, Value
from treegen.rules.conditions import Among, Between, Condition
from treegen.rules.wording import quoted, visible

LINE_LENGTH = 88
INDENT = "    "
_TAKEN = ("classify", "isnan", "nan", "row")


class Variable(NamedTuple):
    name: str
    # The helper that reads it, and its key in the row.
    reader: str
    key: str
    kind: Kind


def literal(value: Value | None) -> str:
    if isinstance(value, float) and math.isinf(value):
        return "-1e999" if value < 0 else "1e999"
    return quoted(value) if isinstance(value, str) else repr(value).replace("e+", "e")


def comment(text: str) -> str:
    return visible(text).rstrip()


def variable_names(columns: Iterable[str]) -> list[str]:
    """A distinct identifier for each column, as near to its name as can be."""
    names: dict[str, None] = {}
    for column in columns:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)
        letters = unicodedata.normalize("NFKC", spaced.casefold())
        words = "".join(c if _is_safe(c) else " " for c in letters).split()
        stem = "_".join(words)[:30].rstrip("_")
        if not stem.isidentifier():
            stem = f"column_{stem}".rstrip("_")
        if keyword.iskeyword(stem) or stem in _TAKEN:
            stem += "_"
        name, copies = stem, 1
        while name in names:
            copies += 1
            name = f"{stem}_{copies}"
        names[name] = None
    return list(names)


def conjunction(tests: Sequence[list[str]]) -> str:
    """Join the results of `alternatives` with `and`."""
    return " and ".join(
        f"({' or '.join(t)})" if len(t) > 1 and len(tests) > 1 else " or ".join(t)
        for t in tests
    )


def alternatives(
    condition: Condition, variable: Variable, room: float = math.inf
) -> list[str]:
    """Expressions of which one must hold. A set wider than `room` gets a line a value."""
    name = variable.name
    if isinstance(condition, Between):
        return _range(condition, name)
    values: list[Value | None] = condition.sorted_values
    if condition.boolean:
        allowed = values + [None] * condition.missing
        if len(allowed) == 1:
            return [f"{name} is {allowed[0]}"]
        return [f"{name} is not {v}" for v in (True, False, None) if v not in allowed]
    if condition.missing == condition.negated:
        return [_membership(name, values, condition, room)]
    if variable.kind == "text":
        return [_membership(name, [*values, None], condition, room)]
    named = [_membership(name, values, condition, math.inf)] if values else []
    if condition.missing:
        return [*named, f"isnan({name})"]
    return [" and ".join([*named, f"not isnan({name})"])]


def statement(code: str, depth: int) -> str:
    """Indent one statement, and have black lay it out unless it is sure to be stable.

    black takes about a second for a thousand lines, so it sees only those that need it.
    """
    indent = INDENT * depth
    room = LINE_LENGTH - len(indent)
    lines = code.splitlines()
    # A character outside ASCII may be two columns wide.
    widest = max(2 * len(line) - len(line.encode("ascii", "ignore")) for line in lines)
    if widest > room or '\\"' in code:
        lines = _blacken(code, depth)
    return "".join(f"{indent}{line}\n" for line in lines)


@lru_cache(maxsize=4096)
def _blacken(code: str, depth: int) -> list[str]:
    import black

    # black needs a whole program, at the true indentation.
    before = [INDENT * level + "if _:" for level in range(depth)]
    indent = INDENT * depth
    if code.startswith("elif "):
        before += [f"{indent}if _:", f"{indent}{INDENT}pass"]
    after = [f"{indent}{INDENT}pass"] if code.endswith(":\n") else []
    program = [*before, *(indent + line for line in code.splitlines()), *after, ""]
    lines = black.format_str("\n".join(program), mode=black.Mode()).splitlines()
    return [
        line[len(indent) :] for line in lines[len(before) : len(lines) - len(after)]
    ]


def _membership(
    name: str, values: list[Value | None], condition: Among, room: float
) -> str:
    if values == [None]:
        return f"{name} is not None" if condition.negated else f"{name} is None"
    items = [literal(value) for value in values]
    if len(items) == 1:
        return f"{name} {'!=' if condition.negated else '=='} {items[0]}"
    test = f"{name} {'not in' if condition.negated else 'in'} "
    one_line = test + "{" + ", ".join(items) + "}"
    if len(one_line) <= room:
        return one_line
    return test + "{\n" + "".join(f"{INDENT}{item},\n" for item in items) + "}"


def _range(condition: Between, name: str) -> list[str]:
    low, high = (literal(bound).removesuffix(".0") for bound in condition[1:3])
    if not condition.has_present:
        tests = []
    elif condition.has_every_present:
        tests = [f"not isnan({name})"]
    elif condition.low == -math.inf:
        tests = [f"{name} <= {high}"]
    elif condition.high == math.inf:
        tests = [f"{name} > {low}"]
    else:
        tests = [f"{low} < {name} <= {high}"]
    return tests + [f"isnan({name})"] * condition.missing


def _is_safe(character: str) -> bool:
    # Every Python that runs the rules knows the letters of this old Unicode version.
    category = unicodedata.ucd_3_2_0.category(character)
    return character in "0123456789" or (
        category in ("Ll", "Lu", "Lo") and character.isidentifier()
    )
