"""Run a Python artifact in a fresh process that sees no packages and no settings."""

import marshal
import pickle
import sys
from pathlib import Path
from typing import Any

from treegen.verification.runners import NoAnswer, Rows, Runner
from treegen.verification.runners.process import patience_for, run_commands

_ENGINE = "Python {}.{}.{}".format(*sys.version_info)
_CHILD = str(Path(__file__).with_name("python_child.py"))


def run_python(text: str, rows: Rows) -> list[Any]:
    written = run_commands(
        {"job": pickle.dumps((text, rows))},
        [[sys.executable, "-I", "-S", "-X", "utf8", _CHILD]],
        patience_for(text, len(rows)),
    )
    return [NoAnswer(*a) if type(a) is list else a for a in marshal.loads(written)]


RUNNER = Runner(lambda *_: {_ENGINE: run_python}, own_process=True, exact_types=True)
