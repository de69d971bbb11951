"""The choices that shape training."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from treegen.errors import TreegenError
from treegen.model.tree import Value
from treegen.tables.options import ReadOptions

ALGORITHMS = ("auto", "id3", "compact")


@dataclass(frozen=True)
class TrainOptions:
    algorithm: str = "auto"
    max_depth: int | None = None
    min_leaf: int | None = None
    max_rules: int | None = None
    # "balanced", or class -> weight.
    class_weight: str | Mapping[Value, float] | None = None
    # The rest name columns.
    weight: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    keep_spellings: tuple[str, ...] = ()
    merge_spellings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise TreegenError(
                f"there is no algorithm {self.algorithm!r};"
                f" choose {', '.join(ALGORITHMS)}"
            )
        for name, least in (("max_depth", 0), ("min_leaf", 1), ("max_rules", 1)):
            if (value := getattr(self, name)) is None:
                continue
            if not isinstance(value, Integral) or int(value) < least:
                raise TreegenError(
                    f"--{name.replace('_', '-')} is {value!r};"
                    f" give a whole number of at least {least}"
                )
            # A NumPy integer could not be saved.
            object.__setattr__(self, name, int(value))
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
                    raise TreegenError(
                        f"class {label!r} has the weight {weight!r};"
                        " give a number above zero"
                    )
        elif self.class_weight not in (None, "balanced"):
            raise TreegenError(
                f"there is no class weight {self.class_weight!r};"
                " give 'balanced', or a weight for each class"
            )

    @property
    def column_roles(self) -> dict[str, tuple[str, ...]]:
        """What a table's reader must know about its columns."""
        numeric = (*self.numeric, *filter(None, [self.weight]))
        return {
            "ignore": self.ignore,
            "categorical": self.categorical,
            "numeric": numeric,
            "keep_spellings": self.keep_spellings,
            "merge_spellings": self.merge_spellings,
        }


class Request(NamedTuple):
    """A whole training job. The rows are `data`, or else a table or a query in `db`."""

    data: Any
    target: str | None
    options: TrainOptions
    reading: ReadOptions
    held_out: bool
    db: Any = None
    table: str | None = None
    query: str | None = None
