"""Count tables, node x feature x code x class, without their empty cells."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treegen.learn.arrays import Array, Ints, ranges


class Tally(NamedTuple):
    # Rising keys, laid out as `Schema.layout` says.
    keys: Ints
    rows: Ints
    # In fixed point; None where every row weighs the same.
    weights: Ints | None = None

    def pick(self, where: Array | slice) -> "Tally":
        weights = None if self.weights is None else self.weights[where]
        return Tally(self.keys[where], self.rows[where], weights)

    def prefixed(self, prefixes: Ints, shift: int) -> tuple["Tally", Ints]:
        """The entries whose `key >> shift` is among `prefixes`, and how many for each."""
        starts = self.keys.searchsorted(prefixes << shift)
        lengths = self.keys.searchsorted((prefixes + 1) << shift) - starts
        return self.pick(ranges(starts, lengths)), lengths

    def pieces(self, size: int, shift: int) -> Iterator["Tally"]:
        """Slices of about `size` entries that keep each `key >> shift` together."""
        if len(self.keys) > size:
            starts = np.unique(
                self.keys.searchsorted(self.keys[::size] >> shift << shift)
            )
            for start, end in zip(starts, [*starts[1:], len(self.keys)], strict=True):
                yield self.pick(slice(start, end))
        elif len(self.keys):
            yield self


class Subtraction(NamedTuple):
    """Nodes whose tally is their parent's less their sibling's, and is not counted."""

    parent_slots: Ints
    sibling_slots: Ints
    # They take the slots from here on. Counted slots that high are only siblings.
    first_slot: int


def joined(tallies: Sequence[Tally]) -> Tally:
    weights = [tally.weights for tally in tallies if tally.weights is not None]
    return Tally(
        np.concatenate([tally.keys for tally in tallies]),
        np.concatenate([tally.rows for tally in tallies]),
        np.concatenate(weights) if weights else None,
    )


def completed(counted: Tally, above: Tally, plan: Subtraction, shift: int) -> Tally:
    """The tally of every open node, from the counted ones and the level above."""
    slots = plan.first_slot + np.arange(len(plan.parent_slots))

    def moved(tally: Tally, old_slots: Ints) -> Tally:
        part, lengths = tally.prefixed(old_slots, shift)
        part.keys[:] += np.repeat((slots - old_slots) << shift, lengths)
        return part

    rest, siblings = moved(above, plan.parent_slots), moved(counted, plan.sibling_slots)
    places = rest.keys.searchsorted(siblings.keys)
    rest.rows[places] -= siblings.rows
    if rest.weights is not None and siblings.weights is not None:
        rest.weights[places] -= siblings.weights
    own = counted.pick(slice(counted.keys.searchsorted(plan.first_slot << shift)))
    return joined([own, rest.pick(np.flatnonzero(rest.rows != 0))])
