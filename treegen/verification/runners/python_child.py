"""Run a Python artifact on some rows. This is a script, for a process of its own.

It can import only the standard library.
"""

import marshal
import pickle
import sys
from types import ModuleType
from typing import Any

_PLAIN = (str, int, float, bool, type(None))


def main() -> None:
    with open("job", "rb") as file:
        text, rows = pickle.load(file)
    module = sys.modules["rules"] = ModuleType("rules")
    exec(compile(text, "artifact", "exec", dont_inherit=True), vars(module))
    classify = module.classify
    answers: list[Any] = []
    for row in rows:
        try:
            answer = classify(row)
        except Exception as error:
            refused = isinstance(error, ValueError)
            answers.append([f"{type(error).__name__}: {error}", refused])
        else:
            plain = type(answer) in _PLAIN
            answers.append(answer if plain else [f"{answer!r:.200}", False])
    with open("answers", "wb") as file:
        marshal.dump(answers, file)


if __name__ == "__main__":
    main()
