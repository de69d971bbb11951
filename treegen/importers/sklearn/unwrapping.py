"""Take a model apart into its preprocessing steps and its tree."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from treegen.errors import TreegenError

_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The transformers in order, and the fitted tree that follows them."""
    *steps, last = flat_steps(model) or [model]
    # A subclass may predict in another way, so types must match exactly.
    if type(last) not in _TREES:
        if hasattr(last, "refit"):
            raise TreegenError(
                f"this {type(last).__name__} has no best estimator; fit it, with refit on"
            )
        subclass = " (a subclass)" if isinstance(last, (Pipeline, *_TREES)) else ""
        raise TreegenError(
            f"cannot import {type(last).__name__}{subclass}; give a fitted"
            " DecisionTreeClassifier or ExtraTreeClassifier, alone or at the end of a"
            " Pipeline"
        )
    if not hasattr(last, "tree_"):
        raise TreegenError(f"this {type(last).__name__} is not fitted; call fit first")
    if last.n_outputs_ > 1:
        raise TreegenError(
            f"cannot import a tree with several outputs ({last.n_outputs_});"
            " fit one tree for each"
        )
    return steps, last


def flat_steps(model: Any) -> list[Any]:
    """The estimators inside nested pipelines and searches, in the order they run."""
    if hasattr(model, "best_estimator_"):
        return flat_steps(model.best_estimator_)
    if type(model) is not Pipeline:
        return [model]
    steps = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in flat_steps(step)]
