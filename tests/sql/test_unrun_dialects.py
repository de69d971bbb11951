"""SQL Server, BigQuery and Snowflake, as far as sqlglot can stand in for them.

Each artifact is parsed as its own dialect, translated, and run on DuckDB. That checks
its syntax and its logic, but not how the real engine behaves.
"""

import random
import re

import pytest
import sqlglot
from sqlglot import exp

import treegen
from tests.sql.support import category_tree, expected
from tests.support.trees import (
    AWKWARD_NAMES,
    AWKWARD_TEXT,
    chain_tree,
    random_rows,
    random_tree,
    wide_tree,
)
from treegen.targets.options import ExportOptions
from treegen.verification.runners.sql import engine_for, run_sql

READERS = {"sqlserver": "tsql", "bigquery": "bigquery", "snowflake": "snowflake"}
NAMES = {"bigquery": ("age", "two words", "select", "kid's", "50%", "a:b", "나이")}
unrun = pytest.mark.parametrize("dialect", READERS)


def to_duckdb(node):
    if isinstance(node, exp.EQ | exp.Like) and re.match(
        r"TYPEOF|CAST\(SQL_VAR", node.sql()
    ):
        # Each engine has its own names for types.
        column, name = node.find(exp.Column).sql("duckdb"), node.expression.name
        own = "BOOLEAN" if "BOOL" in name else "BIGINT" if "INT" in name else "VARCHAR"
        return sqlglot.parse_one(f"typeof({column}) = '{own}'", "duckdb")
    if isinstance(node, exp.Collate):
        # DuckDB lacks these names, and the runner's columns ignore case.
        assert node.expression.name in ("Latin1_General_100_BIN2", "", "utf8")
        return exp.Collate(
            this=node.this.transform(to_duckdb), expression=exp.to_identifier("C", True)
        )
    if isinstance(node, exp.DataType) and node.is_type("float"):
        # SQL Server's float has 64 bits.
        return exp.DataType.build("double")
    if isinstance(node, exp.Add):
        # The artifact's only + joins text.
        left, right = (part.transform(to_duckdb) for part in node.iter_expressions())
        return exp.DPipe(this=left, expression=right)
    if isinstance(node, exp.National):
        return exp.Literal.string(node.this)
    if isinstance(node, exp.Anonymous) and node.name == "NCHAR":
        return exp.func("chr", *node.expressions)
    return node


def assert_translation_agrees(tree, rows, dialect, **options):
    if dialect != "snowflake":
        # SQL Server cannot store NaN, and BigQuery orders it unlike DuckDB.
        rows = [{k: v for k, v in row.items() if v == v} for row in rows]
    text = treegen.export(tree, "sql", dialect=dialect, **options)
    parsed = sqlglot.parse_one(f"SELECT {text} FROM t", READERS[dialect])
    sql = parsed.expressions[0].transform(to_duckdb).sql("duckdb", comments=False)
    answers = run_sql(sql, ExportOptions("sql", dialect="duckdb"), tree.columns, rows)
    assert answers == expected(tree, rows, options.get("returns", "label"))
    return parsed


@unrun
def test_random_trees(dialect):
    for seed in range(15):
        rng = random.Random(seed)
        tree = random_tree(seed, names=NAMES.get(dialect, AWKWARD_NAMES))
        assert_translation_agrees(
            tree,
            random_rows(tree, 100, seed),
            dialect,
            style=rng.choice(["flat", "nested"]),
            returns=rng.choice(["label", "rule", "confidence"]),
        )


@unrun
def test_awkward_text(dialect):
    tree = category_tree(*AWKWARD_TEXT, labels=[*AWKWARD_TEXT, None])
    assert_translation_agrees(tree, [{"c": text} for text in AWKWARD_TEXT], dialect)


@unrun
def test_deep_and_wide_trees(dialect):
    rows = [dict.fromkeys("xyz", value) for value in range(602)]
    parsed = assert_translation_agrees(chain_tree(300), rows, dialect, returns="rule")
    if dialect == "sqlserver":
        assert len(list(parsed.find_all(exp.Case))) < 10
    rows = [{"code": f"v{i:05}"} for i in range(0, 10_100, 99)]
    assert_translation_agrees(wide_tree(10_000), rows, dialect)


@unrun
def test_a_view_parses(dialect):
    options = {"wrap": "view", "table": "shop.orders", "alias": "o"}
    text = treegen.export(category_tree("a"), "sql", dialect=dialect, **options)
    view = sqlglot.parse_one(text, READERS[dialect])
    assert [(table.db, table.name) for table in view.find_all(exp.Table)] == [
        ("shop", "orders_scored"),
        ("shop", "orders"),
    ]


@unrun
def test_they_count_as_not_verified(dialect):
    assert engine_for(dialect) is None
    with pytest.raises(treegen.TreegenError, match=f"no {dialect} engine"):
        run_sql("1", ExportOptions("sql", dialect=dialect), [], [{}])
