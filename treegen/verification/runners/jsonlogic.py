"""Run JsonLogic on the reference json-logic-js under Node, and on datalogic-py."""

import json
import math
import sys
from collections.abc import Mapping
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from treegen.errors import MismatchError
from treegen.verification.runners import Engine, NoAnswer, Rows, Runner
from treegen.verification.runners.process import output_of, patience_for, run_commands

_FIND_PACKAGE = """JSON.stringify([
  require("json-logic-js/package.json").version, require.resolve("json-logic-js")
])"""
_NODE_RUN = """
const fs = require("fs");
const [library, text, rows] = JSON.parse(fs.readFileSync("job", "utf8"));
const logic = require(library);
const rule = JSON.parse(text);
fs.writeFileSync("answers", JSON.stringify(rows.map((row) => {
  try {
    return { answer: logic.apply(rule, row) };
  } catch (error) {
    return { error: String(error) };
  }
})));
"""


@cache
def engines() -> dict[str, Engine]:
    """Each engine at hand, by its name and version."""
    found: dict[str, Engine] = {}
    if package := output_of("node", "-p", _FIND_PACKAGE):
        release, library = json.loads(package)
        found[f"json-logic-js {release}"] = partial(_on_node, library)
    if find_spec("datalogic_py"):
        found[f"datalogic-py {version('datalogic-py')}"] = _on_datalogic
    return found


def _on_node(library: str, text: str, rows: Rows) -> list[Any]:
    job = json.dumps([library, text, [_as_json(row) for row in rows]]).encode()
    command = ["node", "-e", _NODE_RUN]
    written = run_commands({"job": job}, [command], patience_for(text, len(rows)))
    return [
        NoAnswer(result["error"]) if "error" in result else _plain(result.get("answer"))
        for result in json.loads(written)
    ]


def _on_datalogic(text: str, rows: Rows) -> list[Any]:
    import datalogic_py
    from datalogic_py import DataLogicError

    try:
        rule = datalogic_py.Engine().compile(text)
    except DataLogicError as error:
        raise MismatchError(str(error)) from None
    answers = []
    for row in rows:
        try:
            answers.append(_plain(rule.evaluate(_as_json(row))))
        except DataLogicError as error:
            answers.append(NoAnswer(str(error)))
    return answers


def _plain(answer: Any) -> Any:
    """Several outputs come as an array."""
    return tuple(answer) if isinstance(answer, list) else answer


def _as_json(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """JSON has no NaN, which is sent as null, and no infinity, sent as the largest float."""
    sendable = {
        name: None if value != value else math.copysign(sys.float_info.max, value)
        for name, value in row.items()
        if type(value) is float and not math.isfinite(value)
    }
    return {**row, **sendable} if sendable else row


RUNNER = Runner(
    lambda *_: engines(),
    lambda _: "install treegen's jsonlogic extra, or json-logic-js for Node",
)
