"""Read JSON Lines, or a JSON array of objects.

Polars' own readers are not used, because they turn mixed types into text silently.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from treegen.errors import TreegenError
from treegen.limits import MAX_LINE_CHARACTERS
from treegen.tables.batch import Batch
from treegen.tables.formats.decoding import TextBlocks
from treegen.tables.formats.uniform import uniform_batches
from treegen.tables.names import check_width
from treegen.tables.records import check_density, records_frame

Record = dict[str, Any]

_SPACE = re.compile(r"\s*")
_decode = json.JSONDecoder().raw_decode


def json_batches(text: TextBlocks) -> Iterator[Batch]:
    parse = _array_batches if text.peek().lstrip().startswith("[") else _line_batches

    def read() -> Iterator[Batch]:
        text.rewind()
        batches = (batch for batch in parse(text) if batch.frame.height)
        if (first := next(batches, None)) is None:
            raise TreegenError(f"{text.origin} is empty; check how it was saved")
        return chain([first], batches)

    return uniform_batches(read)


def _batch(
    records: list[Record], origin: str, numbers: Sequence[int], unit: str
) -> Batch:
    keys = len(set(chain.from_iterable(records)))
    check_width(keys, origin)
    check_density(len(records), keys, sum(map(len, records)), origin)
    batch = Batch(records_frame(records, origin), "typed", origin, numbers, unit)
    batch.check_cell_sizes()
    return batch


def _line_batches(text: TextBlocks) -> Iterator[Batch]:
    while lines := text.numbered_lines():
        filled = [(number, line) for number, line in lines if line.strip()]
        records = [_record(line, text.origin, number) for number, line in filled]
        yield _batch(records, text.origin, [number for number, _ in filled], "line")


def _record(line: str, origin: str, number: int) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise TreegenError(
            f"{origin}, line {number} is not a JSON object: {line.strip()!r:.60};"
            " write one whole object on each line, or one array of objects"
        )
    return record


def _array_batches(text: TextBlocks) -> Iterator[Batch]:
    """An array is often one endless line, so it is read an object at a time."""
    rest, done = "", 0
    while len(rest) <= MAX_LINE_CHARACTERS and (more := text.characters()):
        records, rest = _leading_objects(rest + more, is_first=not done)
        numbers = range(done + 1, done + len(records) + 1)
        yield _batch(records, text.origin, numbers, "record")
        done += len(records)
    if not re.fullmatch(r"\]\s*" if done else r"\[\s*\]\s*", rest):
        raise TreegenError(
            f"{text.origin}, record {done + 1} is not a whole JSON object:"
            f" {rest[:80].lstrip('[,').strip()!r:.60}; write one array of objects,"
            " and check that the file is not cut short"
        )


def _leading_objects(text: str, is_first: bool) -> tuple[list[Record], str]:
    """The whole objects at the start, each after its [ or comma, and the rest."""
    records: list[Record] = []
    position = _skip_space(text, 0)
    while text.startswith("[" if is_first and not records else ",", position):
        try:
            record, end = _decode(text, _skip_space(text, position + 1))
        except (ValueError, RecursionError):
            break
        if not isinstance(record, dict):
            break
        records.append(record)
        position = _skip_space(text, end)
    return records, text[position:]


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
