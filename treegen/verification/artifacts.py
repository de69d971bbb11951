"""Tell what an artifact is, from its header, its name, or what the user says."""

import json
import re
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.targets.header import parse_settings, read_settings
from treegen.targets.options import ExportOptions
from treegen.targets.registry import TARGETS
from treegen.targets.sql.dialects import DIALECTS, get_dialect

_RUNNABLE = {name: target for name, target in TARGETS.items() if target.runner}
_SUFFIXES = {s: name for name, target in _RUNNABLE.items() for s in target.suffixes}
_FORMAT = re.compile(r'"format"\s*:\s*"treegen-(rules|model)"')
_SETTINGS = re.compile(r'"treegen"\s*:\s*')


class Artifact(NamedTuple):
    name: str
    text: str
    options: ExportOptions
    # The hash of the model that it was made from, if it has a header.
    model: str | None


def identify(name: str, text: str, assumed: ExportOptions) -> Artifact:
    """`assumed` stands in for a header that is not there."""
    path = PurePath(name.lower())
    to = _SUFFIXES.get(path.suffix)
    if to in ("json", "jsonlogic") or (to is None and text.lstrip().startswith("{")):
        to, header = _identify_json(name, text)
    else:
        header = read_settings(text)
    model, options = header or (None, assumed)
    to = to or (options.to if header else None)
    if to is None or to not in _RUNNABLE:
        raise TreegenError(
            f"cannot run {name}; verify runs files that end in {', '.join(_SUFFIXES)}"
        )
    options = ExportOptions(to, **{n: getattr(options, n) for n in TARGETS[to].options})
    if "dialect" not in TARGETS[to].options:
        return Artifact(name, text, options, model)
    named = next((s[1:] for s in path.suffixes if s[1:] in DIALECTS), None)
    dialect = get_dialect(options.dialect or named).name
    return Artifact(name, text, replace(options, dialect=dialect), model)


def _identify_json(
    name: str, text: str
) -> tuple[str, tuple[str, ExportOptions] | None]:
    if not (format := _FORMAT.search(text)):
        return "jsonlogic", None
    if format[1] == "model":
        raise TreegenError(f"{name} is a model, not an artifact; name a file of rules")
    if not (key := _SETTINGS.search(text)):
        return "json", None
    try:
        settings, _ = json.JSONDecoder().raw_decode(text, key.end())
    except (ValueError, RecursionError):
        # The file does not parse, and its runner will say so.
        return "json", None
    return "json", parse_settings(json.dumps(settings))
