"""The user's options for reading a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from treegen.errors import TreegenError

# What a table can be written as.
FORMATS = ("csv", "tsv", "jsonl", "parquet")


@dataclass(frozen=True)
class ReadOptions:
    # A workbook's sheet, by name or counted from 1. None takes the one that fits.
    sheet: str | int | None = None
    encoding: str = "utf-8"
    # For these two, None takes the answer from the file.
    separator: str | None = None
    decimal: str | None = None
    # The names for a file that has no header.
    columns: Sequence[str] = ()
    # More cells that stand for no value.
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in ("columns", "missing"):
            given = getattr(self, field)
            items = [given] if isinstance(given, str | int | float) else given
            texts = () if items is None else tuple(map(str, items))
            object.__setattr__(self, field, texts)
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and not is_separator(self.separator):
            raise TreegenError(
                f"{self.separator!r} cannot separate cells;"
                " give --separator one ASCII character, or the word tab"
            )
        if self.decimal not in (None, ".", ","):
            raise TreegenError(
                f"{self.decimal!r} is not a decimal mark; give --decimal . or ,"
            )
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise TreegenError(
                f"there is no encoding {self.encoding!r};"
                " give --encoding a name such as utf-8, cp1252 or cp949"
            ) from None


def is_separator(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n'
