"""Find the engines for an artifact, and run it on them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from treegen.emit.sql.dialects import get_dialect
from treegen.errors import MismatchError
from treegen.model.tree import Tree
from treegen.rules.wording import visible
from treegen.verification.artifacts import Artifact
from treegen.verification.engines import json_runner, python_runner
from treegen.verification.witnesses.rows import Row
from treegen.verification.witnesses.spellings import Inputs

# Rows, keyed by the artifact's column names -> an answer for each.
Run = Callable[[Sequence[Row]], list[Any]]


def runners_for(tree: Tree, artifact: Artifact, db: str | None) -> dict[str, Run]:
    """Each engine at hand, by its name and version."""
    options = artifact.options
    runners: dict[str, Callable[..., list[Any]]]
    if options.to == "python":
        runners = {python_runner.ENGINE: python_runner.run_python}
    elif options.to == "json":
        runners = {json_runner.ENGINE: json_runner.run_json}
    elif options.to == "jsonlogic":
        from treegen.verification.engines.jsonlogic_runner import engines

        runners = engines()
    else:
        from treegen.verification.engines.sql_runner import engine_for, run_sql

        def on_sql(text: str, rows: Sequence[Row]) -> list[Any]:
            return run_sql(text, options, tree.known_columns, rows, db)

        engine = engine_for(options.dialect or "", db)
        runners = {engine: on_sql} if engine else {}
    return {name: partial(_run, artifact, name, run) for name, run in runners.items()}


def inputs_of(tree: Tree, artifact: Artifact) -> Inputs:
    options = artifact.options
    if options.to == "jsonlogic":
        return Inputs(padding=False, nan=False)
    if options.to != "sql":
        return Inputs(objects=True)
    dialect = get_dialect(options.dialect)
    # Only SQLite compares a long integer with text exactly, and hand-written SQL
    # is for columns of the right types.
    has_long_integers = any(c.has_long_integers for c in tree.known_columns)
    takes_text = artifact.model is not None and not has_long_integers
    return Inputs(
        text=dialect.untyped or takes_text,
        typed_columns=not dialect.untyped,
        markers=not dialect.cast_raises,
        booleans=bool(dialect.is_boolean),
        integers=bool(dialect.is_integer),
        stops_on_junk=dialect.cast_raises,
    )


def missing_engine(artifact: Artifact) -> str:
    """Why an artifact cannot be run here, and the mend."""
    engine = artifact.options.dialect or "jsonlogic"
    mend = {
        "postgresql": "name a server with --db postgresql://USER@HOST/DATABASE",
        "mysql": "name a server with --db mysql://USER@HOST/DATABASE",
        "spark": "install Java and treegen's spark extra",
        "clickhouse": "install treegen's clickhouse extra",
        "jsonlogic": "install treegen's jsonlogic extra, or json-logic-js for Node",
    }.get(engine, "treegen has no runner for it, so compare it with `treegen predict`")
    return f"cannot verify {artifact.name}: there is no {engine} engine here; {mend}"


def _run(
    artifact: Artifact, engine: str, run: Callable[..., list[Any]], rows: Sequence[Row]
) -> list[Any]:
    try:
        return run(artifact.text, rows)
    except MismatchError as error:
        message = f"{artifact.name} does not run on {engine}: {error}"
        raise MismatchError(visible(message)) from None
