"""Seeded random pipelines, and probes that do not depend on the import's own check."""

import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import treegen

NUMBERS = ["age", "two words", "나이", "code"]
TEXTS = ["kid's", "select"]
WORDS = ["a", "A", "a ", "kid's car", '32" tv', "장르", "{{ x }}", "007", "?"]
LABELS = [[False, True], [-1, 0, 3], ["no", "yes", "it's"]]


def fitted(columns, labels, *steps, **options):
    """A pipeline of `steps` and a tree, and the frame that it was fitted on."""
    frame = pd.DataFrame(columns)
    classifier = DecisionTreeClassifier(random_state=0, **options)
    return make_pipeline(*steps, classifier).fit(frame, labels), frame


def rules(tree):
    """Each rule's conditions, in words -> its label."""
    return {
        str(rule).partition(": if ")[2].rpartition(" then ")[0]: rule.label
        for rule in treegen.flatten(tree)
    }


def training_rows(seed=0, count=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(17, 90, count),
            "kid's": rng.choice(WORDS, count, p=np.arange(1, 10) / 45),
            "two words": rng.normal(1000, 3, count).round(2),
            "flag": rng.random(count) < 0.4,
            "나이": rng.normal(0, 10.0 ** rng.integers(-4, 9), count),
            "select": rng.choice(WORDS[:3], count),
            "code": rng.integers(-1, 4, count),
        }
    )
    for name in ("kid's", "나이"):
        frame.loc[rng.random(count) < 0.15, name] = np.nan
    return frame, rng.choice(LABELS[seed % 3], count)


def random_pipeline(seed):
    """A fitted pipeline, and the rows that it was fitted on."""
    rng = random.Random(seed)
    frame, labels = training_rows(seed)
    as_frames = rng.random() < 0.2
    sparse = not as_frames and rng.random() < 0.4
    parts = [
        ("numbers", _number_steps(rng, fill=sparse), rng.sample(NUMBERS[:3], 3)),
        ("texts", _category_steps(rng, sparse, "absent"), TEXTS),
        ("flag", rng.choice([OneHotEncoder(sparse_output=sparse), "drop"]), [3]),
    ]
    if rng.random() < 0.6:
        parts.append(("codes", _category_steps(rng, sparse, 9), ["code"]))
    if rng.random() < 0.5:
        imputer = SimpleImputer(missing_values=-1, add_indicator=rng.random() < 0.5)
        parts.append(("sentinel", make_pipeline(imputer, _scaler(rng)), ["code"]))
    rng.shuffle(parts)
    remainder = rng.choice(["drop", "passthrough"])
    steps = [ColumnTransformer(parts, remainder=remainder, sparse_threshold=sparse)]
    if rng.random() < 0.3:
        steps.append(StandardScaler(with_mean=not sparse))
    classifier = rng.choice([DecisionTreeClassifier, ExtraTreeClassifier])(
        max_leaf_nodes=rng.choice([6, 25, None]),
        class_weight=rng.choice([None, None, "balanced"]),
        random_state=seed,
    )
    model = make_pipeline(*steps, classifier)
    if as_frames:
        model.set_output(transform="pandas")
    weights = rng.choice([None, None, [rng.choice([0, 0.3, 2]) for _ in labels]])
    model.fit(frame, labels, **{f"{model.steps[-1][0]}__sample_weight": weights})
    return model, frame


def probes(model, tree, frame):
    """The training rows, and copies with one value on a boundary, missing or unseen."""
    rows = frame.to_dict("records")
    reaching = {}
    for row in rows:
        index = treegen.explain(tree, row).rule.leaf
        while index >= 0 and reaching.setdefault(index, row) is row:
            index = tree.parents[index]
    changed, closed = [], set()
    for name in frame.columns:
        unseen = 7 if pd.api.types.is_numeric_dtype(frame[name]) else "unseen"
        for value in [math.nan, unseen] * (frame[name].dtype != bool):
            if _answers(model, pd.DataFrame([{**rows[0], name: value}, *rows])):
                changed += [{**row, name: value} for row in rows[::4]]
            elif value is unseen:
                closed.add(name)
    for index, row in reaching.items():
        split = tree.nodes[index].split
        if split and (name := tree.columns[split.column].name) not in closed:
            changed += [
                {**row, name: math.nextafter(threshold, toward)}
                for threshold in split.thresholds
                for toward in (-math.inf, threshold, math.inf)
            ]
    return pd.DataFrame(rows + changed)


def assert_same(model, tree, frame, encode=lambda frame: frame):
    leaves = [treegen.explain(tree, row).rule.leaf for row in frame.to_dict("records")]
    given = encode(frame)
    assert [tree.label(leaf) for leaf in leaves] == model.predict(given).tolist()
    shares = [list(tree.probabilities(leaf)) for leaf in leaves]
    assert shares == model.predict_proba(given).tolist()


def assert_exact(model, tree, frame):
    assert_same(model, tree, probes(model, tree, frame))


quiet = pytest.mark.filterwarnings("ignore::UserWarning")


def _answers(model, frame):
    try:
        model.predict(frame)
    except ValueError:
        return False
    return True


def _scaler(rng):
    return rng.choice(
        [
            "passthrough",
            StandardScaler(),
            StandardScaler(with_std=False),
            MinMaxScaler((-3, 7), clip=rng.random() < 0.5),
            RobustScaler(with_centering=rng.random() < 0.5),
        ]
    )


def _number_steps(rng, fill):
    steps = [_scaler(rng), _scaler(rng)]
    if fill or rng.random() < 0.5:
        strategy = rng.choice(["mean", "median", "most_frequent", "constant"])
        imputer = SimpleImputer(strategy=strategy, add_indicator=rng.random() < 0.5)
        steps.insert(rng.randint(0, 2), imputer)
    return make_pipeline(*steps)


def _category_steps(rng, sparse, fill):
    rare = rng.choice([{}, {}, {"min_frequency": 12}, {"max_categories": 3}])
    if rng.random() < 0.6:
        unknown = rng.choice(["error", "ignore", "infrequent_if_exist", "warn"])
        drop = rng.choice([None, "first", "if_binary"])
        steps = [
            OneHotEncoder(
                drop=drop, handle_unknown=unknown, sparse_output=sparse, **rare
            )
        ]
    else:
        unknown = rng.choice([None, -1, np.nan])
        handling = "error" if unknown is None else "use_encoded_value"
        steps = [OrdinalEncoder(handle_unknown=handling, unknown_value=unknown, **rare)]
        if sparse or rng.random() < 0.4:
            steps.append(SimpleImputer(add_indicator=rng.random() < 0.5))
    if rng.random() < 0.5:
        strategy = rng.choice(["most_frequent", "constant"])
        steps.insert(0, SimpleImputer(strategy=strategy, fill_value=fill))
    if rng.random() < 0.3:
        steps.append(StandardScaler(with_mean=False))
    return make_pipeline(*steps)
