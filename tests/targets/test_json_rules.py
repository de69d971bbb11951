import json
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.support.trees import random_rows, random_tree, trees, with_readings
from treegen.model.answers import leaf_answers
from treegen.model.walk import find_leaf
from treegen.verification.runners import json_evaluator

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "json-rules.md").read_text(encoding="utf-8")
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((DOCS / "rules.schema.json").read_text())
)


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@given(trees, st.sampled_from(["label", "rule", "confidence", "probability", "short"]))
def test_the_documented_evaluator_gives_the_models_answers(tree, what):
    returns = {"probability": f"probability:{tree.classes[0]}", "short": "label"}
    returns = returns.get(what, what)
    style = "shortest" if what == "short" else None
    document = json.loads(treegen.export(tree, "json", style=style, returns=returns))
    SCHEMA.validate(document)
    namespace, answers = {}, leaf_answers(tree, returns)
    exec(block("python"), namespace)
    for row in random_rows(tree, 60):
        assert namespace["evaluate"](document, row) == answers[find_leaf(tree, row)]


def test_verification_runs_the_very_evaluator_that_is_documented():
    assert block("python") == Path(json_evaluator.__file__).read_text(encoding="utf-8")


@given(trees, st.integers(0, 99))
def test_readings_fit_the_schema(tree, seed):
    SCHEMA.validate(json.loads(treegen.export(with_readings(tree, seed), "json")))


def test_the_documented_example_fits_the_schema():
    SCHEMA.validate(json.loads(block("json")))


def test_the_schema_rejects_an_unknown_operator():
    document = json.loads(treegen.export(random_tree(1, splits=3), "json"))
    document["rules"][0]["conditions"][0]["operator"] = "<"
    with pytest.raises(jsonschema.ValidationError):
        SCHEMA.validate(document)
