"""The public `from_sklearn`."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from treegen.model.tree import Tree


def from_sklearn(
    model: Any,
    data: Any = None,
    *,
    target: str = "label",
    columns: Sequence[str] | None = None,
    dummies: Mapping[str, Mapping[str, Any]] | Sequence[str] = (),
    short_thresholds: bool = False,
) -> Tree:
    """A tree on the raw columns that answers exactly as a fitted scikit-learn one does.

    `model` is a decision tree, a pipeline that ends in one, or a search over either.
    `data` is its raw training rows; the result is then checked on those too.
    `columns` names the inputs of a model that was fitted on an array.
    `dummies` names the columns that went through `pandas.get_dummies`.
    With `short_thresholds`, the result is exact only on the values in `data`.
    """
    # The work is imported here so that `from treegen import *` needs no extra.
    require_extra()
    from treegen.importers.sklearn.conversion import convert

    return convert(model, data, target, columns, dummies, short_thresholds)


def require_extra() -> None:
    for module, package in (("sklearn", "scikit-learn"), ("pandas", "pandas")):
        if find_spec(module) is None:
            raise ModuleNotFoundError(
                f"{package} is not installed; install treegen with its sklearn extra,"
                " as in: pip install '.[sklearn]'",
                name=module,
            )
