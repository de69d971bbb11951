"""Refuse SQL that is too large for its engine in any arrangement."""

import re

from treegen.errors import TreegenError
from treegen.targets.sql.dialects import Dialect

# Of a limit on the size of a query, this much is left for the user's own part.
_QUERY_ROOM = 4096
# Quoted text and comments are matched only so as to be skipped.
_KEYWORDS = re.compile(
    r"""'(?:[^'\\]|\\.)*'|`[^`]*`|\[[^\]]*\]|--.*|\b(CASE|END|WHEN|AND|OR)\b"""
)


def check_limits(text: str, dialect: Dialect, style: str) -> None:
    fix = "train a smaller tree (--max-depth, --min-leaf)"
    if style != "nested":
        fix = f"use --style nested, or {fix}"

    def check(size: int, limit: int | None, what: str, room: int = 0) -> None:
        if limit and size > limit - room:
            raise TreegenError(
                f"this SQL has {size:,} {what}, and the limit for {dialect.name} is"
                f" {limit:,}{' with the query around it' * bool(room)}; {fix}"
            )

    check(len(text.encode()), dialect.max_bytes, "bytes", _QUERY_ROOM)
    if dialect.max_tests:
        tests = _tests_by_case(text)
        check(sum(tests), dialect.max_tests, "comparisons")
        check(max(tests), dialect.max_case_tests, "comparisons in one CASE")


def _tests_by_case(text: str) -> list[int]:
    unfinished, finished = [0], []
    for word in _KEYWORDS.findall(text):
        if word == "CASE":
            unfinished.append(0)
        elif word == "END" and len(unfinished) > 1:
            finished.append(unfinished.pop())
        elif word:
            unfinished[-1] += 1
    return finished + unfinished
