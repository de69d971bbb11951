import pytest
from hypothesis import given

import treegen
from tests.support.trees import random_rows, trees
from treegen.model.values import read_value


@given(trees)
def test_each_row_meets_exactly_the_rule_of_its_leaf(tree):
    rules = treegen.flatten(tree)
    for row in random_rows(tree, 50):
        values = {c.name: read_value(c, row.get(c.name)) for c in tree.columns}
        (rule,) = (
            r for r in rules if all(c.holds(values[c.column]) for c in r.conditions)
        )
        assert rule.id == treegen.explain(tree, row).rule.id
        assert rule.label == treegen.classify(tree, row)
        assert len({condition.column for condition in rule.conditions}) == len(
            rule.conditions
        )


def test_a_default_takes_its_confidence_from_its_parent():
    rows = [["a", "yes"], ["a", "yes"], ["b", "no"]]
    *seen, default = treegen.flatten(treegen.build_tree(rows, ["x"]))
    assert [(r.default, r.support, r.confidence) for r in seen] == [
        (False, 2, 1),
        (False, 1, 1),
    ]
    assert (default.default, default.support, default.label) == (True, 0, "yes")
    assert default.confidence == pytest.approx(2 / 3)


def test_an_otherwise_leaf_with_rows_is_no_default():
    rows = [["a", "yes"], ["a", "yes"], [None, "no"]]
    otherwise = treegen.flatten(treegen.build_tree(rows, ["x"]))[-1]
    assert (otherwise.default, otherwise.support, otherwise.confidence) == (False, 1, 0)
