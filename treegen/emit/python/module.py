"""Standalone Python: one `classify(row)` function, flat or nested."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from treegen.emit.cases import code_style, flat_cases, rule_note
from treegen.emit.header import header_lines
from treegen.emit.options import ExportOptions
from treegen.emit.python import spelling
from treegen.emit.python.nested import NestedBody
from treegen.emit.python.readers import Readers
from treegen.emit.python.spelling import Variable, alternatives, conjunction
from treegen.emit.rendering import render
from treegen.model.answers import leaf_answers
from treegen.model.tree import Tree, Value
from treegen.rules.nesting import nest
from treegen.rules.wording import describe_conditions

# CPython cannot compile a chain of about 3,000. Each arm returns, so `if` does as well.
_MOST_ELIFS = 500
_FILTERS: dict[str, Any] = {
    "comment": spelling.comment,
    "literal": spelling.literal,
    "statement": spelling.statement,
}


class _Branch(NamedTuple):
    keyword: str
    test: str
    note: str
    # The last rule's conditions in words, since it needs no test.
    implied: str
    answer: Value | None


def emit(tree: Tree, options: ExportOptions) -> str:
    readers = Readers(tree, options)
    variables = readers.variables
    answers = leaf_answers(tree, options.returns)
    body: dict[str, Any]
    if code_style(tree, options) == "nested":
        nested = NestedBody(nest(tree, answers), variables)
        template, read = "python_nested.py.j2", nested.read
        tests = [subject for _, action, subject in nested.steps if action == "test"]
        body = {"steps": nested.steps, "tables": nested.tables}
    else:
        branches, read = _branches(tree, options, variables)
        template, tests = "python_flat.py.j2", [branch.test for branch in branches]
        body = {"branches": branches, "variables": read, "tables": []}

    context = readers.context(read)
    body["tables"] += context["spellings"]
    has_numbers = "_number" in context["readers"]
    calls_isnan = has_numbers and any("isnan(" in test for test in tests)
    return render(
        template,
        _FILTERS,
        header=header_lines(tree, options),
        answer_type=_type_of(answers.values()),
        math_names=["isnan"] * calls_isnan + ["nan"] * has_numbers,
        **context,
        **body,
    )


def _branches(
    tree: Tree, options: ExportOptions, variables: Mapping[str, Variable]
) -> tuple[list[_Branch], list[Variable]]:
    *tested, last = flat_cases(tree, options)
    chained = len(tested) <= _MOST_ELIFS
    branches: list[_Branch] = []
    for rule, answer in tested:
        tests = [alternatives(c, variables[c.column]) for c in rule.conditions]
        keyword = "elif" if branches and chained else "if"
        branches.append(
            _Branch(keyword, conjunction(tests), rule_note(rule), "", answer)
        )
    conditions = last.rule.conditions
    implied = describe_conditions(conditions, most=8) if conditions else ""
    keyword = "else" if tested and chained else ""
    branches.append(_Branch(keyword, "", rule_note(last.rule), implied, last.answer))
    used = {condition.column for case in tested for condition in case.rule.conditions}
    return branches, [v for column, v in variables.items() if column in used]


def _type_of(answers: Iterable[Value | None]) -> str:
    kinds = {type(answer) for answer in answers}
    names = {bool: "bool", int: "int", float: "float", str: "str", type(None): "None"}
    return " | ".join(name for kind, name in names.items() if kind in kinds)
