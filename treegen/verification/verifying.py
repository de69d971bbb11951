"""The public `verify`: run artifacts on their engines, and compare with `classify`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treegen.errors import TreegenError
from treegen.files import StrPath, read_text
from treegen.model.answers import as_returns
from treegen.model.forms import as_tree
from treegen.model.tree import Tree
from treegen.tables.options import ReadOptions
from treegen.targets.export import check_options
from treegen.targets.options import ExportOptions
from treegen.verification.artifacts import Artifact, identify
from treegen.verification.comparison import Verified, compare, compare_table
from treegen.verification.runners.engines import engines_for, missing_engine


def verify(
    tree: Tree,
    artifact_path: StrPath,
    *,
    data: Any = None,
    db: str | None = None,
    table: str | None = None,
    returns: str | Sequence[str] = "label",
    rename: Mapping[str, str] | None = None,
    dialect: str | None = None,
    alias: str | None = None,
    **reading: Any,
) -> Verified:
    """Run an artifact on witness rows and `data`. Raise MismatchError if it differs.

    `returns`, `rename`, `dialect` and `alias` describe an artifact that has no header.
    `reading` takes the options for `data`, as in `train`.
    """
    assumed = ExportOptions(
        "", None, as_returns(returns), rename or {}, dialect, alias=alias
    )
    [record] = verify_files(
        as_tree(tree), [artifact_path], assumed, data, ReadOptions(**reading), db, table
    )
    return record


def verify_files(
    tree: Tree,
    paths: Iterable[StrPath],
    assumed: ExportOptions,
    data: Any,
    reading: ReadOptions,
    db: str | None,
    table: str | None,
) -> list[Verified]:
    """Verify files, which anyone may have edited. Each must have an engine."""
    artifacts = [identify(os.fspath(path), read_text(path), assumed) for path in paths]
    on_db = _artifacts_for(db, artifacts) if db is not None else []
    if table is not None and db is None:
        raise TreegenError("--table needs its database; add --db URL")
    for artifact in artifacts:
        check_options(tree, artifact.options)
        if not engines_for(tree, artifact, db):
            raise TreegenError(missing_engine(artifact))
    records = _compare(tree, artifacts, data, reading, db)
    if db is None or table is None:
        return records
    return [
        r._replace(table=compare_table(tree, a, db, table)) if a in on_db else r
        for a, r in zip(artifacts, records, strict=True)
    ]


def verify_texts(
    tree: Tree,
    texts: Mapping[Any, str],
    data: Any = None,
    db: str | None = None,
    reading: ReadOptions | None = None,
    assumed: Mapping[Any, ExportOptions] | None = None,
) -> list[Verified]:
    """Verify fresh exports by their file names, skipping those that have no engine.

    `assumed` gives the options of any that have no header.
    """
    artifacts = [
        identify(str(name), text, (assumed or {}).get(name, ExportOptions("")))
        for name, text in texts.items()
    ]
    return _compare(tree, artifacts, data, reading or ReadOptions(), db)


def _artifacts_for(db: str, artifacts: list[Artifact]) -> list[Artifact]:
    from treegen.database.connection import dialect_of

    dialect = dialect_of(db)
    if own := [a for a in artifacts if a.options.dialect == dialect]:
        return own
    raise TreegenError(
        f"--db names a {dialect} database, but no artifact is in that dialect;"
        f" export one with --to sql --dialect {dialect}"
    )


def _compare(
    tree: Tree,
    artifacts: list[Artifact],
    data: Any,
    reading: ReadOptions,
    db: str | None,
) -> list[Verified]:
    if data is None:
        return compare(tree, artifacts, None, db)
    from treegen.verification.data_rows import DataRows

    rows = DataRows(tree, data, reading)
    rows.check_known()
    return compare(tree, artifacts, rows, db)
