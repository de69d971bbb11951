"""Say which rows the reader left out."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

from treegen.rules.measures import counted
from treegen.tables.batch import Batch


def announced(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same batches, and after the last a warning if any row was left out."""
    skipped: Counter[str] = Counter()
    for batch in batches:
        skipped.update(batch.skipped)
        yield batch
    if skipped:
        kinds = ", ".join(counted(rows, kind) for kind, rows in skipped.items())
        warnings.warn(f"skipped {kinds}", stacklevel=1)
