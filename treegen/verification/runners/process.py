"""Run programs in a scratch folder. This serves every language."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from treegen.errors import MismatchError

# Seconds that a small artifact may go without answering, before it counts as hung.
PATIENCE = 15.0
# Seconds more for each character: once, and for each row.
_TO_COMPILE, _TO_RUN = 1e-4, 2e-8
# A compiler's first complaint, or an exception's name and message.
_ERROR_LINE = re.compile(r"(?m)^(?:\S+: (?:fatal )?error\b|\w*Error\b|\S+\.go:\d).*")


def patience_for(text: str, rows: int) -> float:
    """Large artifacts are slow to compile, and a list may be read whole for each row."""
    return PATIENCE + len(text) * (_TO_COMPILE + rows * _TO_RUN)


def run_commands(
    files: Mapping[str, bytes],
    commands: Sequence[Sequence[str]],
    patience: float,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """The file `answers`, which the last command writes. Those before it compile.

    The artifact may print, so standard output could not carry the answers.
    """
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        for command in commands:
            limit = patience if command is commands[-1] else None
            _run(command, folder, limit, {**os.environ, **(environment or {})})
        if not (answers := Path(folder, "answers")).exists():
            raise MismatchError("it stopped before it gave any answer")
        return answers.read_bytes()


def output_of(*command: str, **environment: str) -> str | None:
    """What a program prints, such as its version; None if it is absent, or fails."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | environment,
        )
    except OSError:
        return None
    printed = (done.stdout or done.stderr).decode(errors="replace").strip()
    return None if done.returncode else printed


def _run(
    command: Sequence[str],
    folder: str,
    patience: float | None,
    environment: Mapping[str, str],
) -> None:
    program, *words = command
    try:
        done = subprocess.run(
            [Path(folder, program) if program.startswith("./") else program, *words],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=patience,
        )
    except subprocess.TimeoutExpired:
        raise MismatchError(f"it gave no answer for {patience:.0f} seconds") from None
    except OSError as error:
        raise MismatchError(f"cannot start {program}: {error.strerror}") from None
    if done.returncode:
        errors = done.stderr.decode(errors="replace").strip()
        found = _ERROR_LINE.search(errors)
        reason = found[0] if found else errors.rpartition("\n")[2]
        raise MismatchError(reason[:500] or f"it stopped with status {done.returncode}")
