"""The errors that treegen raises on purpose."""


class TreegenError(ValueError):
    """Bad input or usage. The message is one line: the cause, then the fix."""


class MismatchError(Exception):
    """A check ran, and found two answers that differ."""
