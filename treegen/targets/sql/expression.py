"""A tree as an SQL expression or a select list, or as a SELECT or a view around it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from treegen.errors import TreegenError
from treegen.model.answers import each_output, leaf_values
from treegen.model.tree import Tree, Value
from treegen.rules.nesting import nest, tested_columns
from treegen.rules.wording import visible
from treegen.targets.cases import code_style, flat_cases, rule_note
from treegen.targets.header import header_lines
from treegen.targets.options import ExportOptions
from treegen.targets.rendering import render
from treegen.targets.sql.conditions import ColumnSql
from treegen.targets.sql.dialects import Dialect, get_dialect
from treegen.targets.sql.layout import Layout
from treegen.targets.sql.limits import check_limits
from treegen.targets.sql.literals import UTF8MB4, chained
from treegen.targets.sql.wrapping import added_columns, wrapping_of


def emit(tree: Tree, options: ExportOptions) -> str:
    dialect = get_dialect(options.dialect)
    options = replace(options, dialect=dialect.name)
    statement = wrapping_of(options)
    expressions = [
        _expression(tree, options, leaf_values(tree, output))
        for output in each_output(options.returns)
    ]
    text = render(
        "rules.sql.j2",
        {"comment": _comment},
        header=header_lines(tree, options),
        statement=statement,
        outputs=list(zip(expressions, added_columns(tree, options), strict=True)),
    )
    check_limits(text, dialect, code_style(tree, options))
    return text


def case_expression(
    tree: Tree, answers: Mapping[int, Value | None], dialect: str, style: str = "nested"
) -> str:
    """The bare expression that gives `answers[leaf]` for a row that reaches `leaf`.

    It does not look for junk, so the rows must be known to hold none.
    """
    options = ExportOptions("sql", style, dialect=dialect)
    return _expression(tree, options, answers, refuse_junk=False)


def _expression(
    tree: Tree,
    options: ExportOptions,
    answers: Mapping[int, Value | None],
    refuse_junk: bool = True,
) -> str:
    dialect = get_dialect(options.dialect)
    columns = _columns(tree, options, dialect)
    spelt = _spell_answers(answers.values(), dialect)

    def refusal(tested: Collection[str]) -> str:
        read = (
            c.reading for name, c in columns.items() if name in tested and refuse_junk
        )
        return chained("\n    OR ", [test for r in read for test in r.refusals()])

    if code_style(tree, options) == "nested" or len(spelt) == 1:
        root = nest(tree, answers)
        room = dialect.max_depth - max((c.levels for c in columns.values()), default=0)
        lines = Layout(columns, spelt).lines(
            root, max(room, 1), refusal(tested_columns(root))
        )
        return render("nested.sql.j2", {}, lines=lines).rstrip()
    listed = flat_cases(tree, options)
    cases = [
        (
            [columns[c.column].test(c) for c in rule.conditions],
            spelt[rule.label if rule.leaf is None else answers[rule.leaf]],
            rule_note(rule),
        )
        for rule, _ in listed
    ]
    tested = {c.column for case in listed[:-1] for c in case.rule.conditions}
    return render(
        "flat.sql.j2", {"all_of": _all_of}, cases=cases, refusal=refusal(tested)
    ).rstrip()


def _columns(
    tree: Tree, options: ExportOptions, dialect: Dialect
) -> dict[str, ColumnSql]:
    qualifier = f"{dialect.quote_name(options.alias)}." if options.alias else ""
    columns: dict[str, ColumnSql] = {}
    seen: dict[object, str] = {}
    for column in tree.known_columns:
        name = options.name_of(column.name)
        if (other := seen.setdefault(dialect.fold_name(name), name)) != name:
            raise TreegenError(
                f"{dialect.name} takes {other!r} and {name!r} for one column;"
                " tell them apart with --rename COLUMN=NAME"
            )
        quoted = qualifier + dialect.quote_name(name)
        columns[column.name] = ColumnSql(column, dialect, quoted)
    return columns


def _spell_answers(
    answers: Iterable[Value | None], dialect: Dialect
) -> dict[Value | None, str]:
    spelt = {answer: dialect.literal(answer) for answer in dict.fromkeys(answers)}
    if any(isinstance(answer, float) for answer in spelt):
        # A CASE has one type, so its whole numbers become floats too.
        for answer in spelt:
            if isinstance(answer, int | float):
                spelt[answer] = dialect.quote_float(answer) + dialect.float_cast
    # MySQL refuses a CASE whose results differ in collation.
    if any(literal.startswith(UTF8MB4) for literal in spelt.values()):
        return {a: UTF8MB4 + s if s[0] == "'" else s for a, s in spelt.items()}
    return spelt


def _all_of(tests: list[str]) -> str:
    return chained("\n    AND ", tests)


def _comment(line: str) -> str:
    # Spark substitutes ${...} even in a comment.
    return visible(line).replace("${", "$\\{")
