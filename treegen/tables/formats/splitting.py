"""Split delimited lines into cells with the `csv` module."""

import io
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec, module_from_spec
from typing import Any

from treegen.limits import MAX_CELL_BYTES, MAX_LINE_CELLS


def _private_csv() -> Any:
    """`csv` keeps one limit on a cell's size for the whole process. A copy has its own."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_BYTES)
    return module


_csv = _private_csv()
SplitError: type[Exception] = _csv.Error


class TooManyCells(Exception):
    """A line has so many separators that its list of cells would fill the memory."""


def reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    def checked() -> Iterator[str]:
        for line in lines:
            if len(line) > MAX_LINE_CELLS and line.count(separator) > MAX_LINE_CELLS:
                raise TooManyCells
            yield line

    return _csv.reader(checked(), delimiter=separator, strict=strict)


def lines_of(block: str) -> Iterable[str]:
    return io.StringIO(block, newline="")


def unpadded(block: str, separator: str) -> str:
    """Without the spaces around quoted cells."""
    return _rewrite_padded(block, separator, r"\2")


def requoted(block: str, separator: str) -> str:
    """With padded cells quoted so that they read as `csv.DictReader` gives them.

    Spaces after the closing quote are part of the text. With spaces before the opening
    quote, so are the quotes; but a separator between them does not split the cell.
    """

    def requote(found: re.Match[str]) -> str:
        before, cell, after = found.groups()
        if before:
            return '"' + found[0].replace('"', '""') + '"'
        return f'{cell[:-1]}{after}"'

    return _rewrite_padded(block, separator, requote)


def _rewrite_padded(block: str, separator: str, replacement: Any) -> str:
    # A search for one character is much faster than a search for two.
    if separator == " " or '"' not in block or not (' "' in block or '" ' in block):
        return block
    edge = rf"[^{re.escape(separator)}\r\n]"
    quoted = rf'(?<!{edge})( *+)("(?:[^"]++|"")*+")( *+)(?!{edge})'
    return re.sub(quoted, replacement, block)
