import csv
import itertools
import math
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from treegen import TreegenError

EXAMPLES = Path(__file__).parents[2] / "generated_examples"
FISH = [[1, 1, "yes"], [1, 1, "yes"], [1, 0, "no"], [0, 1, "no"], [0, 1, "no"]]
# Quinlan's (1986) weather table: outlook, temperature, humidity, windy, play.
WEATHER = """
sunny hot high 0 no, sunny hot high 1 no, overcast hot high 0 yes, rainy mild high 0 yes,
rainy cool normal 0 yes, rainy cool normal 1 no, overcast cool normal 1 yes,
sunny mild high 0 no, sunny cool normal 0 yes, rainy mild normal 0 yes,
sunny mild normal 1 yes, overcast mild high 1 yes, overcast hot normal 0 yes,
rainy mild high 1 no
"""


def hiring():
    with open(EXAMPLES / "hiring" / "hiring.csv", newline="") as file:
        return [(row, row.pop("hired") == "True") for row in csv.DictReader(file)]


def seen_leaves(tree):
    return sum(not rule.default for rule in treegen.flatten(tree))


def test_hiring():
    expected = (
        "level",
        {
            "Mid": True,
            "Senior": ("tweets", {"yes": True, "no": False, None: False}),
            "Junior": ("phd", {"no": True, "yes": False, None: True}),
            None: True,
        },
    )
    assert treegen.to_tuples(treegen.build_tree(hiring())) == expected
    assert treegen.to_tuples(treegen.train(iter(hiring()))) == expected
    from_file = treegen.train(EXAMPLES / "hiring" / "hiring.csv", "hired")
    assert treegen.to_tuples(from_file) == expected


@pytest.mark.parametrize(
    ("column", "bits"),
    [("level", 0.6935), ("tweets", 0.7885), ("lang", 0.8601), ("phd", 0.8922)],
)
def test_hiring_entropies(column, bits):
    assert treegen.partition_entropy(hiring(), column) == pytest.approx(bits, abs=5e-5)
    gain = treegen.information_gain(hiring(), column)
    assert gain == pytest.approx(0.9403 - bits, abs=1e-4)


def test_fish():
    tree = treegen.build_tree(FISH, ["no surfacing", "flippers"])
    expected = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    assert treegen.to_dicts(tree) == expected
    assert treegen.entropy(FISH) == pytest.approx(0.9710, abs=5e-5)
    assert treegen.information_gain(FISH, 0) == pytest.approx(0.42, abs=1e-4)
    assert treegen.partition_entropy([["a", "b"], ["a", "a"]]) == 0.5


def test_weather():
    rows = [row.split() for row in WEATHER.split(",")]
    tree = treegen.build_tree(
        rows, ["outlook", "temperature", "humidity", "windy", "play"]
    )
    assert treegen.to_dicts(tree) == {
        "outlook": {
            "overcast": "yes",
            "sunny": {"humidity": {"high": "no", "normal": "yes"}},
            "rainy": {"windy": {"0": "yes", "1": "no"}},
        }
    }
    assert seen_leaves(tree) == 5


def test_contact_lenses():
    tree = treegen.train(
        EXAMPLES / "contact-lenses/contact-lenses.csv", "contact-lenses"
    )
    column, branches = treegen.to_tuples(tree)
    assert (column, branches["normal"][0]) == ("tear-prod-rate", "astigmatism")
    assert seen_leaves(tree) == 9


def test_xor_is_learnt():
    rows = [[a, b, a != b] for a, b in itertools.product((0, 1), repeat=2)]
    tree = treegen.build_tree(rows, ["a", "b"])
    assert [treegen.classify(tree, {"a": a, "b": b}) for a, b, _ in rows] == [
        label for *_, label in rows
    ]


def test_ties_go_to_the_greatest_label_in_a_leaf_and_the_least_in_a_default():
    tree = treegen.build_tree([({"a": "x"}, True), ({"a": "x"}, False)])
    assert treegen.to_tuples(tree) == ("a", {"x": True, None: False})


def test_fractions_split_by_threshold_and_again():
    rows = [[1.5, "low"], [2.4, "low"], [2.6, "mid"], [7.25, "low"], [None, "mid"]]
    tree = treegen.build_tree(rows, ["x"])
    assert [node.split.thresholds for node in tree.nodes if node.split] == [
        (2.5,),
        (5.0,),
    ]
    assert treegen.classify(tree, {}) == "low"


def naive(pairs, columns, depth=math.inf, min_leaf=1):
    """ID3 as the textbook recurses. A threshold is given as the greatest value below it."""
    counts = Counter(label for _, label in pairs)
    common = sorted(label for label, n in counts.items() if n == max(counts.values()))

    def bits(groups):
        if any(0 < len(group) < min_leaf for group in groups.values()):
            return math.inf
        return sum(
            -n * math.log2(n / len(group))
            for group in groups.values()
            for n in Counter(label for _, label in group).values()
        )

    def grouped(column, key):
        groups = {}
        for row, label in pairs:
            value = row[column]
            groups.setdefault(None if value is None else key(value), []).append(
                (row, label)
            )
        return groups

    options = []
    for column, by_threshold in columns.items():
        values = sorted({row[column] for row, _ in pairs} - {None})
        if by_threshold:
            options += [(column, grouped(column, cut.__lt__)) for cut in values[:-1]]
        elif values:
            options.append((column, grouped(column, lambda value: value)))
    least = min((bits(groups) for _, groups in options), default=math.inf)
    if len(counts) == 1 or depth == 0 or least == math.inf:
        return common[-1]
    column, groups = next(o for o in options if bits(o[1]) < least + 1e-9)
    rest = {name: kind for name, kind in columns.items() if kind or name != column}
    branches = {
        value: naive(group, rest, depth - 1, min_leaf)
        for value, group in groups.items()
        if value is not None
    }
    return column, branches | {None: common[0]}


def shape(tree, index=0):
    node = tree.nodes[index]
    if node.split is None:
        return tree.label(index)
    keys = [group[0] for group in node.split.groups] or [False, True]
    below = [shape(tree, child) for child in node.children]
    return tree.columns[node.split.column].name, dict(
        zip([*keys, None], below, strict=True)
    )


ROWS = st.fixed_dictionaries(
    {
        "text": st.sampled_from(["a", "b", "c", "d", None]),
        "fraction": st.sampled_from([-1.5, 0.25, 0.5, 3.5, None]),
        "whole": st.sampled_from([0, 1, 7]),
        "flag": st.sampled_from([True, False, None]),
    }
).map(lambda row: dict(sorted(row.items())))


@given(
    st.lists(st.tuples(ROWS, st.integers(0, 5)), min_size=1, max_size=60),
    st.sampled_from([None, None, 0, 2]),
    st.sampled_from([1, 1, 3]),
)
def test_random_tables_give_the_naive_tree(pairs, depth, min_leaf):
    tree = treegen.build_tree(pairs, max_depth=depth, min_leaf=min_leaf)
    columns = {name: name == "fraction" for name in pairs[0][0]}
    assert shape(tree) == naive(
        pairs, columns, math.inf if depth is None else depth, min_leaf
    )
    assert treegen.build_tree(pairs[::-1], max_depth=depth, min_leaf=min_leaf) == tree
    assert sum(rule.support for rule in treegen.flatten(tree)) == len(pairs)


def test_decimals_train_alike_as_dicts_and_as_pairs():
    prices = {Decimal("1.50"): "low", Decimal("2"): "low", Decimal("9.75"): "high"}
    pairs = [({"price": price}, label) for price, label in prices.items()]
    dicts = [row | {"label": label} for row, label in pairs]
    tree = treegen.build_tree(pairs)
    assert tree == treegen.train(dicts, "label", algorithm="id3")
    assert [treegen.classify(tree, row) for row, _ in pairs] == list(prices.values())


@pytest.mark.parametrize(
    ("data", "columns", "cause"),
    [
        ([], None, "no rows"),
        (FISH, None, "names"),
        ([[1, "yes"], [1]], ["a"], "row 2 has 1 values"),
        ([[1, "yes"], ["one", "no"]], ["a"], "mixes"),
        ([({"a": 1}, True), ({"a": 2}, 1)], None, "mixes"),
        ([({"a": 1}, None)], None, "no row has a value"),
    ],
)
def test_bad_textbook_data(data, columns, cause):
    with pytest.raises(TreegenError, match=cause):
        treegen.build_tree(data, columns)
