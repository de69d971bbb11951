"""The stages of an import, in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.binary_tree import BinaryTree
from treegen.importers.layout import to_tree, with_note
from treegen.importers.short_thresholds import SHORT_NOTE, shorten
from treegen.importers.sklearn.checking import check_data, check_witnesses
from treegen.importers.sklearn.columns import plain_values
from treegen.importers.sklearn.inputs import Dummies, find_inputs
from treegen.importers.sklearn.node_tests import find_columns, find_tests
from treegen.importers.sklearn.probing import Preprocessor
from treegen.importers.sklearn.tracing import trace, unwrap
from treegen.model.tree import Training, Tree
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_for_model


def convert(
    model: Any,
    data: Any,
    target: str,
    names: Sequence[str] | None,
    dummies: Dummies,
    short_thresholds: bool,
) -> Tree:
    if short_thresholds and data is None:
        raise TreegenError("short thresholds need the training rows; give them as data")
    steps, classifier = unwrap(model)
    inputs = find_inputs([*steps, classifier][0], data, names, dummies)
    features = trace(steps, inputs.features)
    structure, preprocessor = classifier.tree_, Preprocessor(inputs, steps, classifier)
    columns = find_columns(inputs.raw_columns, structure, features)
    binary = BinaryTree(
        find_tests(columns, structure, features, preprocessor),
        structure.children_left.tolist(),
        structure.children_right.tolist(),
        structure.value[:, 0, :],
        _class_rows(structure),
    )
    classes = tuple(plain_values(classifier.classes_))
    bare = Tree(target, classes, columns, (), _training(classifier))

    tree = to_tree(bare, binary)
    check_witnesses(tree, inputs, preprocessor)
    if data is not None:
        frame = read_for_model(tree, inputs.samples(), ReadOptions())
        if short_thresholds:
            tree = to_tree(with_note(bare, SHORT_NOTE), shorten(binary, frame))
        check_data(tree, frame, model, inputs.as_fitted(data))
    return tree


def _class_rows(structure: Any) -> Any:
    """Each node's training rows by class. scikit-learn keeps only their weights."""
    shares, rows = structure.value[:, 0, :], structure.n_node_samples
    weights = shares * structure.weighted_n_node_samples[:, None]
    # Class weights can be undone: one factor a class makes every node's rows add up.
    factors = 1 + np.linalg.lstsq(weights, rows - weights.sum(axis=1))[0]
    counts = weights * factors
    whole = counts.round()
    if (
        np.allclose(counts, whole, rtol=0, atol=1e-4)
        and (whole >= 0).all()
        and (whole.sum(axis=1) == rows).all()
    ):
        return whole
    return shares * rows[:, None]


def _training(classifier: Any) -> Training:
    """The classifier's name, and each parameter that is not at its default."""
    defaults = type(classifier)().get_params()
    options = {"estimator": type(classifier).__name__}
    for name, value in classifier.get_params().items():
        if isinstance(value, dict):
            value = {str(label): float(weight) for label, weight in value.items()}
        elif hasattr(value, "tolist"):
            value = value.tolist()
        # A RandomState object has no place in a model file.
        if isinstance(value, str | int | float | list | dict | None):
            options |= {name: value} if value != defaults[name] else {}
    return Training("scikit-learn", options)
