"""A model's file as text, through `treegen.save` and `treegen.load`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import treegen


def dumps(tree):
    with TemporaryDirectory() as folder:
        treegen.save(tree, path := Path(folder, "model.json"))
        return path.read_bytes().decode()


def loads(text):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.json")).write_bytes(text.encode())
        return treegen.load(path)
