from types import SimpleNamespace

import pytest

from treegen.tables.choices import Choices
from treegen.tables.formats import decoding
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_training_table
from treegen.tables.sources import open_source


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Read a file's content, or any other source, for training on `label`."""

    def table(data, target="label", **options):
        roles = {k: options.pop(k) for k in Choices.__annotations__ if k in options}
        data, reading = (
            saved(data) if isinstance(data, str | bytes) else data
        ), ReadOptions(**options)
        with open_source(data, reading, [target]) as source:
            frame, found = read_training_table(
                source, Choices(target, **roles), reading
            )
        return SimpleNamespace(
            frame=frame, name=source.name, target=found.roles.target, **vars(found)
        )

    return table


@pytest.fixture(params=["whole", "in small blocks"])
def any_block_size(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", 150)
