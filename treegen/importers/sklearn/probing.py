"""Run a model's own steps on probes: raw values that are chosen to test it."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.utils import gen_batches

from treegen.errors import TreegenError
from treegen.importers.sklearn.columns import RawColumn
from treegen.importers.sklearn.inputs import ModelInputs
from treegen.importers.sklearn.tracing import flat_steps

# Some raw columns and their values. Other columns, and short ones, are filled in.
Probes = Mapping[RawColumn, Any]

_BATCH_CELLS = 1 << 22


class Preprocessor:
    """A copy of the model that answers where an encoder would refuse a value."""

    def __init__(self, inputs: ModelInputs, steps: list[Any], classifier: Any) -> None:
        self._inputs = inputs
        self._steps = copy.deepcopy(steps)
        self._classifier = classifier
        _accept_unknown(self._steps)

    def features(self, probes: Probes, wanted: list[int]) -> Any:
        """The `wanted` features as the tree sees them, with a row for each probe."""
        blocks = [_dense(block[:, wanted]) for block in self._transform(probes)]
        return np.vstack(blocks)

    def answers(self, probes: Probes) -> Any:
        """`predict_proba`, with a row for each probe."""
        return np.vstack(
            [
                # Dense and unchecked, the tree also routes NaN and overflowed numbers.
                self._classifier.predict_proba(_dense(block[rows]), check_input=False)
                for block in self._transform(probes)
                for rows in gen_batches(block.shape[0], _batch(block.shape[1]))
            ]
        )

    def _transform(self, probes: Probes) -> Iterator[Any]:
        raw_columns = self._inputs.raw_columns
        count = max(map(len, probes.values()), default=1)
        start, size = 0, _batch(len(raw_columns) + self._classifier.n_features_in_)
        while start < count:
            rows = slice(start, min(start + size, count))
            columns = {s: _filled(s, probes.get(s, ()), rows) for s in raw_columns}
            with running("cannot run the model on trial values"):
                block = self._inputs.table(columns)
                for step in self._steps:
                    block = step.transform(block)
                if issparse(block):
                    block, size = block.tocsr().astype(np.float32), _batch(
                        len(raw_columns)
                    )
                else:
                    block = np.asarray(block).astype(np.float32)
            yield block
            start = rows.stop


@contextmanager
def running(failure: str) -> Iterator[None]:
    """Run scikit-learn without its warnings about odd values."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, TypeError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".:")
        raise TreegenError(
            f"{failure} ({cause:.200}); check that each column holds one type,"
            " and one form of missing value"
        ) from error


def _accept_unknown(steps: list[Any]) -> None:
    for step in steps:
        if isinstance(step, ColumnTransformer):
            for _, transformer, _ in step.transformers_:
                _accept_unknown(flat_steps(transformer))
        elif isinstance(step, OneHotEncoder) and step.handle_unknown == "error":
            step.set_params(handle_unknown="ignore")
        elif isinstance(step, OrdinalEncoder) and step.handle_unknown == "error":
            step.set_params(
                handle_unknown="use_encoded_value",
                unknown_value=step.encoded_missing_value,
                dtype=np.result_type(step.dtype, np.float32),
            )


def _filled(raw: RawColumn, values: Any, rows: slice) -> Any:
    column = np.full(rows.stop - rows.start, raw.filler, dtype=raw.dtype)
    given = values[rows]
    column[: len(given)] = given
    return column


def _batch(width: int) -> int:
    return max(1, _BATCH_CELLS // width)


def _dense(block: Any) -> Any:
    return block.toarray() if issparse(block) else block
