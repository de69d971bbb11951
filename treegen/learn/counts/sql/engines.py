"""What differs between the engines that can count, and how they bin a number."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from treegen.learn.arrays import Array, Floats
from treegen.targets.sql.dialects import get_dialect

# A first guess at the bin comes from a table with this many cells.
_GUESS_CELLS = 1024


class CountingSql(NamedTuple):
    dialect: str
    text_type: str
    double_type: str
    # An integer hash of the comma-separated columns {0}.
    row_hash: str
    # Within a factor of two of the distinct values of {0}.
    rough_distinct: str = "approx_count_distinct({0})"
    # Item {position}, from 1, of the constant list {items} of the type {type}.
    # A string parses far faster than a list of literals. None means `width_bucket`.
    item: str | None = None

    def number(self, number: float) -> str:
        spelt = get_dialect(self.dialect).spell_float(number)
        return f"CAST({spelt} AS {self.double_type})"

    def with_bins(
        self, query: str, kept: Iterable[str], edges: Mapping[str, Floats]
    ) -> str:
        """`query`, with each column in `edges` replaced by its bin, from 0."""
        kept = list(kept)
        if self.item is None:
            bins = [
                f"width_bucket({name}, '{{{_listed(found)}}}'::float8[]) AS {name}"
                for name, found in edges.items()
            ]
            return _select([*kept, *bins], query)
        # A branchless binary search, one step to a subquery, is far faster than CASE.
        guesses = {name: self._guess(name, found) for name, found in edges.items()}
        places = [f"{guess} AS {name}_0" for name, (guess, _) in guesses.items()]
        query = _select([*kept, *edges, *places], query)
        layers = max((steps for _, steps in guesses.values()), default=0)
        for layer in range(layers):
            places = []
            for name, (_, steps) in guesses.items():
                place = f"{name}_{layer}"
                if layer < steps:
                    step = 1 << (steps - layer - 1)
                    # Nothing reaches a NaN here, as these engines sort it highest.
                    padded = np.append(edges[name], [np.nan] * (1 << steps))
                    edge = self._item(padded, "DOUBLE", f"{place} + {step}")
                    place += f" + {step} * CAST({name} >= {edge} AS INT)"
                places.append(f"{place} AS {name}_{layer + 1}")
            query = _select([*kept, *edges, *places], query)
        return _select([*kept, *(f"{n}_{layers} AS {n}" for n in edges)], query)

    def _guess(self, name: str, edges: Floats) -> tuple[str, int]:
        """SQL for a lower bound on the bin, and the binary search steps that remain."""
        low, high = float(edges[0]), float(edges[-1])
        if not 1e-280 < high - low < 1e280:
            return "0", len(edges).bit_length()
        scale = _GUESS_CELLS / (high - low)
        cells = np.floor((edges - low) * scale).astype(np.int64)
        below = cells.searchsorted(np.arange(cells[-1] + 1))
        least, most, factor = map(self.number, (low, high, scale))
        inside = f"LEAST(GREATEST({name}, {least}), {most})"
        cell = f"CAST(FLOOR(({inside} - {least}) * {factor}) AS INT)"
        steps = int(np.bincount(cells).max()).bit_length()
        return self._item(below, "INT", f"{cell} + 1"), steps

    def _item(self, items: Array, type: str, position: str) -> str:
        assert self.item is not None
        return self.item.format(items=_listed(items), type=type, position=position)


COUNTING = {
    engine.dialect: engine
    for engine in (
        CountingSql(
            "duckdb",
            "VARCHAR",
            "DOUBLE",
            "hash({0})",
            item="CAST('[{items}]' AS {type}[])[{position}]",
        ),
        CountingSql(
            "postgresql",
            "text",
            "float8",
            "hashtextextended(ROW({0})::text, 0)",
            rough_distinct="COUNT(DISTINCT {0})",
        ),
        CountingSql(
            "spark",
            "STRING",
            "DOUBLE",
            "xxhash64({0})",
            rough_distinct="approx_count_distinct({0}, 0.13)",
            item="element_at(CAST(split('{items}', ',') AS ARRAY<{type}>), {position})",
        ),
    )
}


def _listed(numbers: Array) -> str:
    return ",".join(map(repr, numbers.tolist()))


def _select(columns: list[str], query: str) -> str:
    return f"SELECT {', '.join(columns)} FROM ({query}) AS step"
