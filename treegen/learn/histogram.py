"""A tally arranged for the search: a cell for each code, a segment for each feature."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from treegen.learn.arrays import Array, Floats, Ints, run_numbers, run_starts
from treegen.learn.counts.tally import Tally
from treegen.learn.schema import KeyLayout
from treegen.learn.weights import Weighing

# A piece of this many numbers stays in the processor's cache.
_PIECE = 1 << 17
# Nodes are searched in bands, by how many classes they still hold.
_BANDS = np.array([4, 8, 16, 48, 128, 384])


class Histogram:
    """The codes that occur at some nodes. A segment is one node's run for one feature."""

    def __init__(
        self, tally: Tally, layout: KeyLayout, weighing: Weighing, rank: Ints | None
    ) -> None:
        """`rank[slot, class]` renumbers each node's classes, to skip absent ones."""
        self.tally, self.unit = tally, weighing.unit
        self.entry_class = tally.keys & ((1 << layout.code) - 1)
        self.entry_mass = weighing.masses(tally, self.entry_class)
        keys = tally.keys >> layout.code
        firsts = run_starts(keys)
        self.entry_cell = run_numbers(firsts, len(keys))
        keys = keys.take(firsts)

        code_bits, feature_bits = (
            layout.feature - layout.code,
            layout.slot - layout.feature,
        )
        self.code = keys & ((1 << code_bits) - 1)
        keys >>= code_bits
        self.starts = run_starts(keys)
        self.ends = np.append(self.starts[1:], len(keys))
        self.segment = run_numbers(self.starts, len(keys))
        keys = keys.take(self.starts)
        self.slot, self.feature = keys >> feature_bits, keys & ((1 << feature_bits) - 1)

        lines = self.entry_class
        if rank is not None:
            lines = rank[tally.keys >> layout.slot, lines]
        # mass[class, cell]. Whole numbers, so every sum of them is exact.
        self.mass = np.zeros((int(lines.max()) + 1, len(firsts)), dtype=np.int64)
        self.mass.ravel()[lines * len(firsts) + self.entry_cell] = self.entry_mass
        self.rows = self.mass.sum(axis=0)
        if weighing.is_used:
            self.rows = np.add.reduceat(tally.rows, firsts)

    @cached_property
    def lengths(self) -> Ints:
        lengths: Ints = self.ends - self.starts
        return lengths

    def totals(self, values: Array) -> Array:
        """Whole numbers summed within each segment, along their last axis."""
        sums: Array = values.cumsum(axis=-1).take(self.ends - 1, axis=-1)
        sums[..., 1:] = np.diff(sums)
        return sums

    def running(self, values: Ints) -> tuple[Ints, Ints]:
        """For each cell, the sums up to and including it, and the sums after it."""
        sums = values.cumsum(axis=-1)
        ends = sums.take(self.ends - 1, axis=-1)
        after = ends.take(self.segment, axis=-1)
        after -= sums
        before = np.zeros_like(ends)
        before[..., 1:] = ends[..., :-1]
        sums -= before.take(self.segment, axis=-1)
        return sums, after

    def first_least(self, bits: Floats, slack: Floats) -> Ints:
        """Each segment's first cell whose `bits` are within its slack of the least."""
        least = np.minimum.reduceat(bits, self.starts) + slack
        near = np.flatnonzero(bits <= least.take(self.segment))
        return near.take(near.searchsorted(self.starts))


def arrange(
    tally: Tally, counts: Ints, layout: KeyLayout, weighing: Weighing
) -> Iterator[Histogram]:
    """A tally as pieces of bounded size. `counts` holds each slot's rows by class."""
    classes = counts.shape[1]
    if classes <= _BANDS[0] or len(tally.keys) * classes <= _PIECE:
        for piece in tally.pieces(_PIECE * 2 // classes, layout.feature):
            yield Histogram(piece, layout, weighing, None)
        return
    rank = (counts > 0).cumsum(axis=1) - 1
    bands = _BANDS.searchsorted(rank[:, -1] + 1)
    for band in np.unique(bands):
        slots = np.flatnonzero(bands == band)
        part, _ = tally.prefixed(slots, layout.slot)
        width = int(rank[slots, -1].max()) + 1
        for piece in part.pieces(max(_PIECE * 2 // width, 4096), layout.feature):
            yield Histogram(piece, layout, weighing, rank)
