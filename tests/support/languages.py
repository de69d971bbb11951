"""The targets that a compiler or an interpreter runs, and ways to put rows to them."""

import shutil
import subprocess

import treegen
from tests.support.needs import need
from treegen.targets.registry import TARGETS
from treegen.verification.runners.program import engine_for

LANGUAGES = [name for name, target in TARGETS.items() if target.runner == "program"]


def saved(folder, tree, to, **options):
    """The path of a fresh export, under its usual name."""
    need(engine_for(to), f"the tools for {to}")
    path = folder / TARGETS[to].file
    path.write_bytes(treegen.export(tree, to, **options).encode())
    return path


def tool(*command, cwd=None):
    """What a command prints. It must succeed."""
    need(shutil.which(command[0]), command[0])
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]
    return done.stdout
