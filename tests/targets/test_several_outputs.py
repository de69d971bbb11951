"""The label, the rule and a probability from one artifact."""

import json
import sqlite3
from pathlib import Path

import black
import jsonschema
import pytest

import treegen
from tests.support.cli import run
from tests.support.engines import ENGINES, need_engine
from tests.support.trees import random_tree, wide_tree

ROWS = [
    {"debt": d + 0.5, "risk": "bad" if d > 4 or d == 1 else "good"} for d in range(9)
]
TREE = treegen.train(ROWS, "risk", max_depth=1)
RETURNS = ["label", "rule", "probability:bad"]
LOW, HIGH = ("good", 1, 0.2), ("bad", 2, 1.0)


def verified(tmp_path, tree, name, to, db=None, **options):
    (path := tmp_path / name).write_text(treegen.export(tree, to, **options), "utf-8")
    return treegen.verify(tree, path, db=db, returns=options["returns"])


def test_predict_gives_a_value_or_a_tuple_for_each_row():
    rows = [{"debt": 1}, {"debt": 8}]
    assert treegen.predict(TREE, rows, returns="probability:bad") == [0.2, 1.0]
    assert treegen.predict(TREE, rows, returns=RETURNS) == [LOW, HIGH]
    assert treegen.predict(TREE, rows, returns=["rule"]) == [(1,), (2,)]
    with pytest.raises(treegen.TreegenError, match="cannot return 'prize'"):
        treegen.predict(TREE, rows, returns=["label", "prize"])


@pytest.mark.parametrize("style", ["flat", "nested"])
def test_python_returns_a_named_record(style):
    exec(treegen.export(TREE, style=style, returns=RETURNS), scope := {"__name__": "r"})
    answer = scope["classify"]({"debt": 1})
    assert (answer.label, answer.rule, answer.probability_bad) == LOW


@pytest.mark.parametrize("tree", [wide_tree(40), *map(random_tree, range(8))])
def test_python_with_a_record_is_as_black_would_write_it(tmp_path, tree):
    options = {"style": "nested", "returns": ["rule", "label", "confidence"]}
    text = treegen.export(tree, **options)
    assert black.format_str(text, mode=black.Mode()) == text
    assert verified(tmp_path, tree, "rules.py", "python", **options).witness_rows


def test_sql_is_a_select_list_with_named_columns():
    text = treegen.export(TREE, "sql", returns=RETURNS)
    cursor = sqlite3.connect(":memory:").execute(
        f"SELECT {text} FROM (SELECT 8 AS debt)"
    )
    assert [column[0] for column in cursor.description] == [
        "prediction",
        "rule",
        "probability_bad",
    ]
    assert cursor.fetchall() == [HIGH]


@pytest.mark.parametrize("wrap", [{}, {"wrap": "view", "table": "loans"}])
@pytest.mark.parametrize("dialect", ENGINES)
def test_every_engine_runs_the_select_list(tmp_path, dialect, wrap):
    options = {"dialect": dialect, "returns": RETURNS, **wrap}
    db = need_engine(dialect)
    assert verified(tmp_path, TREE, "rules.sql", "sql", db, **options).witness_rows


def test_classes_that_differ_only_in_signs_get_names_that_tell_them_apart():
    tree = treegen.from_tuples(("x", {1: "<=50K", 2: ">50K", 3: "50k!", None: "50K"}))
    returns = [f"probability:{label}" for label in tree.classes]
    assert json.loads(treegen.export(tree, "json", returns=returns))["returns"] == [
        "probability_50k",
        "probability_50k_2",
        "probability_at_most_50k",
        "probability_over_50k",
    ]


@pytest.mark.parametrize(
    ("name", "to"),
    [("r.py", "python"), ("r.sql", "sql"), ("r.json", "json"), ("l.json", "jsonlogic")],
)
def test_every_output_is_verified(tmp_path, name, to):
    assert verified(tmp_path, TREE, name, to, returns=RETURNS).witness_rows
    path = tmp_path / name
    path.write_text(path.read_text().replace("0.2", "0.25"))
    with pytest.raises(treegen.MismatchError, match=r'model:    \("good", 1, 0.2\)'):
        treegen.verify(TREE, path, returns=RETURNS)


def test_the_option_is_repeatable_and_the_header_regenerates_it(tmp_path):
    data = tmp_path / "loans.csv"
    data.write_text(
        "debt,risk\n" + "".join("{debt},{risk}\n".format(**r) for r in ROWS)
    )
    words = [word for output in RETURNS for word in ("--returns", output)]
    run("build", data, "--target", "risk", "-o", tmp_path / "out", *words)
    text = (tmp_path / "out/rules.py").read_text()
    assert " ".join(words) in text
    model = tmp_path / "out/model.json"
    assert run("export", model, "--to", "python", *words).stdout == text


def test_json_rules_with_a_record_fit_the_schema():
    schema = Path(__file__).parents[2] / "docs/rules.schema.json"
    document = json.loads(treegen.export(TREE, "json", returns=RETURNS))
    jsonschema.validate(document, json.loads(schema.read_text()))
    assert document["returns"] == ["label", "id", "probability_bad"]


def test_junk_may_leave_an_output_that_does_not_depend_on_it(tmp_path):
    tree = treegen.from_tuples(("x", {1: "a", 2: "a", None: "a"}))
    options = {"style": "nested", "returns": ["label", "rule"]}
    assert verified(tmp_path, tree, "rules.sql", "sql", **options).witness_rows
    query = f"SELECT {treegen.export(tree, 'sql', **options)} FROM (SELECT 'junk' AS x)"
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [("a", None)]
