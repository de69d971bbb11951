"""treegen as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any

from treegen.importers.sklearn import require_extra

if TYPE_CHECKING:
    from treegen.sklearn.estimator import TreeGenClassifier as TreeGenClassifier

__all__ = ["TreeGenClassifier"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra()
    from treegen.sklearn.estimator import TreeGenClassifier

    return TreeGenClassifier
