"""Conditions and values in plain words, on one line."""

from collections.abc import Iterable

from treegen.model.tree import Column, Value
from treegen.model.values import MISSING_MARKERS
from treegen.rules.conditions import Among, Condition

_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def visible(text: str) -> str:
    """Text with line breaks and other unprintable characters spelt as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def quoted(text: str) -> str:
    """Text in double quotes, which is also its Python literal."""
    return '"' + visible(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def describe_value(value: Value | None) -> str:
    if value is None:
        return "no label"
    if isinstance(value, str):
        return quoted(value)
    return repr(value).removesuffix(".0")


def describe_name(name: str) -> str:
    return (
        name if name and name == name.strip() and name.isprintable() else quoted(name)
    )


def describe_condition(condition: Condition, most: int | None = None) -> str:
    """For example `age <= 37.5 or missing`. `most` caps the values that are listed."""
    name = describe_name(condition.column)
    operator = condition.operator
    if operator == "is not missing" and condition.missing:
        return f"{name} is anything"
    if operator in ("is missing", "is not missing"):
        return f"{name} {operator}"
    if isinstance(condition, Among):
        return _describe_among(name, condition, most)
    *low, last = map(describe_value, condition.operands)
    text = f"{low[0]} < {name} <= {last}" if low else f"{name} {operator} {last}"
    return f"{text} (or missing)" if condition.missing else text


def describe_conditions(
    conditions: Iterable[Condition], most: int | None = None
) -> str:
    return " and ".join(describe_condition(c, most) for c in conditions) or "always"


def describe_reading(column: Column) -> str:
    """The steps that a reader would not take for granted; empty if there are none."""
    reading, steps = column.reading, []
    if reading.trim and column.kind == "text":
        steps.append("outer spaces are ignored")
    usual = MISSING_MARKERS if column.kind != "text" else ()
    if markers := [quoted(m) for m in reading.missing if m.lower() not in usual]:
        steps.append(f"{', '.join(markers)} {'are' if markers[1:] else 'is'} missing")
    if spellings := [pair for pair in reading.spellings if pair[0] != pair[1]]:
        more = f", and {len(spellings) - 1:,} more like it" * (len(spellings) > 1)
        steps.append(f"{quoted(spellings[0][0])} is {quoted(spellings[0][1])}{more}")
    if reading.thousands or reading.decimal != ".":
        steps.append(
            f"{quoted(f'1{reading.thousands}234{reading.decimal}5')} is 1234.5"
        )
    if symbols := [
        quoted(old) for old, new in reading.replace if not new and old != ")"
    ]:
        steps.append(f"{', '.join(symbols)} is ignored")
    if ("(", "-") in reading.replace:
        steps.append('"(12)" is -12')
    return "; ".join(steps)


def _describe_among(name: str, condition: Among, most: int | None) -> str:
    values = [describe_value(value) for value in condition.sorted_values[:most]]
    if hidden := len(condition.values) - len(values):
        values.append(f"{hidden:,} more")
    if len(values) == 1:
        text = f"{name} {'is not' if condition.negated else 'is'} {values[0]}"
    else:
        text = f"{name} {'not in' if condition.negated else 'in'} ({', '.join(values)})"
    if condition.missing:
        return f"{text} (or missing)"
    return f"{text} (and not missing)" if condition.negated else text


def _escape(character: str) -> str:
    return _SHORT_ESCAPES.get(character) or ascii(character)[1:-1]
