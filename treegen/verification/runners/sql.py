"""Run an SQL artifact's own text on its real engine.

Where an engine allows it, text columns ignore case, so that an artifact that leans on
a column's collation is caught.
"""

import json
import math
import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from decimal import Decimal
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from treegen.database.connection import Database, QueryError, connect, dialect_of
from treegen.database.drivers import open_duckdb
from treegen.errors import MismatchError, TreegenError
from treegen.model.tree import Column, Tree
from treegen.targets.options import ExportOptions
from treegen.targets.registry import InputForms
from treegen.targets.sql.dialects import get_dialect
from treegen.verification.artifacts import Artifact
from treegen.verification.runners import Engine, Rows, Runner
from treegen.verification.runners.process import patience_for
from treegen.verification.runners.sql_query import scoring_query
from treegen.verification.runners.sql_rows import (
    POSITION,
    SqlColumn,
    raw_fields,
    typed_fields,
)

# Given what follows FROM, the query for each row's position and answer.
Query = Callable[[str], str]
Answers = Iterator[Sequence[Any]]
_SERVERS = ("postgresql", "mysql")
# Rows are held in numbered columns with this prefix.
_HELD = "treegen_"
_MYSQL_BATCH_BYTES = 1 << 21
_ADVICE = {
    "postgresql": "name a server with --db postgresql://USER@HOST/DATABASE",
    "mysql": "name a server with --db mysql://USER@HOST/DATABASE",
    "spark": "install Java and treegen's spark extra",
    "clickhouse": "install treegen's clickhouse extra",
}


def _engines(tree: Tree, options: ExportOptions, db: str | None) -> dict[str, Engine]:
    def run(text: str, rows: Rows) -> list[Any]:
        return run_sql(text, options, tree.known_columns, rows, db)

    name = engine_for(options.dialect or "", db)
    return {name: run} if name else {}


def _advice(options: ExportOptions) -> str:
    otherwise = "treegen has no runner for it, so compare it with `treegen predict`"
    return _ADVICE.get(options.dialect or "", otherwise)


def _input_forms(tree: Tree, artifact: Artifact) -> InputForms:
    dialect = get_dialect(artifact.options.dialect)
    # Only SQLite compares a long integer with text exactly, and hand-written SQL
    # is for columns of the right types.
    has_long_integers = any(c.has_long_integers for c in tree.known_columns)
    return InputForms(
        text=dialect.untyped or artifact.model is not None and not has_long_integers,
        typed_columns=not dialect.untyped,
        markers=not dialect.cast_raises,
        booleans=bool(dialect.is_boolean),
        integers=bool(dialect.is_integer),
        stops_on_junk=dialect.cast_raises,
    )


def engine_for(dialect: str, db: str | None = None) -> str | None:
    """The real engine at hand for `dialect`, with its version."""
    name = get_dialect(dialect).name
    if not _can_run(name, db):
        return None
    if name in _SERVERS:
        with connect(db) as database:
            return database.engine
    if name == "sqlite":
        return f"SQLite {sqlite3.sqlite_version}"
    if name == "clickhouse":
        return f"ClickHouse {str(_clickhouse_session().query('SELECT version()', 'TSV')).strip()}"
    return (
        f"Spark {version('pyspark')}"
        if name == "spark"
        else f"DuckDB {version('duckdb')}"
    )


def run_sql(
    text: str,
    options: ExportOptions,
    columns: Sequence[Column],
    rows: Sequence[Mapping[str, Any]],
    db: str | None = None,
) -> list[Any]:
    """The artifact's answer for each row. A boolean may come back as 1 or 0.

    `columns` are those that the tree uses, and `rows` go by the artifact's names.
    """
    dialect = get_dialect(options.dialect)
    if not _can_run(dialect.name, db):
        raise TreegenError(
            f"there is no {dialect.name} engine here; PostgreSQL and MySQL need --db URL,"
            " and Spark and ClickHouse need treegen's extra of that name"
        )

    def query(source: str) -> str:
        return scoring_query(text, options, source, [POSITION])

    named = {options.name_of(column.name): column for column in columns}
    tables = raw_fields if dialect.name == "sqlite" else typed_fields
    run = _ON_ENGINE[dialect.name]
    found = (pair for t in tables(named, rows) for pair in run(t, query, db))
    return _in_order(found, len(rows))


def run_after_read_csv(
    text: str, options: ExportOptions, cells: Any
) -> Iterator[list[Any]]:
    """The answers for a frame of text, once DuckDB has loaded it from a CSV file.

    If that makes booleans, they are given again for a query on the file itself.
    """
    names = [POSITION, *map(options.name_of, cells.columns)]
    fields = [SqlColumn(name, "double", [None] * cells.height) for name in names]
    numbered = cells.rename({n: f"{_HELD}{i}" for i, n in enumerate(cells.columns, 1)})
    with TemporaryDirectory() as folder, open_duckdb() as scratch:
        numbered.with_row_index(f"{_HELD}0").write_csv(path := Path(folder, "rows.csv"))
        file = (
            f"read_csv({get_dialect('duckdb').quote_text(str(path))}, header = true,"
            " delim = ',', quote = '\"', escape = '\"', sample_size = -1)"
        )
        scratch.execute(f"CREATE TABLE loaded AS FROM {file}")
        has_booleans = "BOOLEAN" in map(str, scratch.table("loaded").types)
        with connect(scratch) as database:
            for table in ["loaded", *[file] * has_booleans]:
                source = _selection("duckdb", fields, table)
                query = scoring_query(text, options, source, [POSITION])
                yield _in_order(_in_time(database, fields, query), cells.height)


def _in_order(pairs: Answers, rows: int) -> list[Any]:
    try:
        found = list(pairs)
    except QueryError as error:
        raise MismatchError(
            str(error).replace("the query", "the artifact", 1)
        ) from None
    answers = {position: outputs for position, *outputs in found}
    if len(found) != rows or answers.keys() != set(range(rows)):
        raise MismatchError("the artifact does not give one answer for each row")
    return [plain_answer(answers[position]) for position in range(rows)]


def plain_answer(outputs: Sequence[Any]) -> Any:
    """One row's outputs as an answer: a value, or a tuple if there are several."""
    return _plain(outputs[0]) if len(outputs) == 1 else tuple(map(_plain, outputs))


def _plain(answer: Any) -> Any:
    if isinstance(answer, Decimal):
        return int(answer) if answer.as_tuple().exponent == 0 else float(answer)
    return answer


@cache
def spark_session() -> Any:
    """The caller's active session, or a small local one that is kept for reuse."""
    from pyspark.sql import SparkSession

    if active := SparkSession.getActiveSession():
        return active
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.pyspark.python": sys.executable,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def _can_run(dialect: str, db: str | None) -> bool:
    if dialect in _SERVERS:
        return db is not None and dialect_of(db) == dialect
    if dialect == "spark":
        java = os.environ.get("JAVA_HOME") or shutil.which("java")
        return bool(find_spec("pyspark") and java)
    return bool(find_spec("chdb")) if dialect == "clickhouse" else dialect in _ON_ENGINE


def _in_time(
    database: Database, fields: list[SqlColumn], sql: str, *bound: Any
) -> Answers:
    with database.time_limit(patience_for(sql, len(fields[0].values))):
        yield from database.rows(sql, bound)


def _on_sqlite(fields: list[SqlColumn], query: Query, _: str | None) -> Answers:
    quote = get_dialect("sqlite").quote_name
    definitions = ", ".join(f"{quote(field.name)} COLLATE NOCASE" for field in fields)
    with closing(sqlite3.connect(":memory:")) as scratch, connect(scratch) as database:
        scratch.execute(f"CREATE TABLE witnesses ({definitions})")
        scratch.executemany(
            f"INSERT INTO witnesses VALUES ({', '.join('?' * len(fields))})",
            zip(*(field.values for field in fields), strict=True),
        )
        yield from _in_time(database, fields, query("witnesses"))


def _on_duckdb(fields: list[SqlColumn], query: Query, _: str | None) -> Answers:
    source = _selection("duckdb", fields, "witnesses", "COLLATE NOCASE")
    with TemporaryDirectory() as folder, open_duckdb() as scratch:
        scratch.read_parquet(_parquet(fields, folder)).create("witnesses")
        scratch.execute("SET enable_external_access = false")
        with connect(scratch) as database:
            yield from _in_time(database, fields, query(source))


def _on_postgresql(fields: list[SqlColumn], query: Query, db: str | None) -> Answers:
    types = {"double": "float8"}
    arrays = ", ".join(
        f"unnest(${position}::{types.get(field.type, field.type)}[]) AS {_HELD}{position - 1}"
        for position, field in enumerate(fields, 1)
    )
    source = _selection("postgresql", fields, f"(SELECT {arrays}) AS bound")
    with connect(db) as database:
        yield from _in_time(
            database, fields, query(source), *(f.values for f in fields)
        )


def _on_mysql(fields: list[SqlColumn], query: Query, db: str | None) -> Answers:
    types = {"text": "LONGTEXT CHARACTER SET utf8mb4"}
    paths = ", ".join(
        f"{_HELD}{position} {types.get(field.type, field.type)} PATH '$[{position}]'"
        for position, field in enumerate(fields)
    )
    rows = zip(*(map(_mysql_cell, field.values) for field in fields), strict=True)
    with connect(db) as database:
        table = (
            f"JSON_TABLE({database.placeholder(1)}, '$[*]' COLUMNS ({paths})) AS bound"
        )
        sql = query(_selection("mysql", fields, table))
        for batch in _json_batches(rows):
            yield from _in_time(database, fields, sql, batch)


def _on_spark(fields: list[SqlColumn], query: Query, _: str | None) -> Answers:
    with TemporaryDirectory() as folder, connect(spark_session()) as database:
        table = f"parquet.`{Path(_parquet(fields, folder)).as_uri()}`"
        source = _selection("spark", fields, table, "COLLATE UTF8_LCASE")
        yield from database.rows(query(source))


def _on_clickhouse(fields: list[SqlColumn], query: Query, _: str | None) -> Answers:
    with TemporaryDirectory() as folder:
        path = get_dialect("clickhouse").quote_text(_parquet(fields, folder))
        sql = query(_selection("clickhouse", fields, f"file({path}, Parquet)"))
        try:
            result = _clickhouse_session().query(sql, "JSONCompactEachRow")
        except RuntimeError as error:
            reason = str(error).partition("\n")[0][:300]
            raise QueryError(f"clickhouse rejected the query: {reason}") from None
    yield from map(json.loads, result.bytes().splitlines())


@cache
def _clickhouse_session() -> Any:
    from chdb.session import Session

    session = Session()
    session.query("SET output_format_json_quote_64bit_integers = 0, readonly = 2")
    return session


def _selection(
    dialect: str, fields: list[SqlColumn], table: str, collate: str = ""
) -> str:
    """A subquery that gives the numbered columns of `table` their real names."""
    quote = get_dialect(dialect).quote_name
    listed = ", ".join(
        f"{_HELD}{position} {collate if field.type == 'text' else ''} AS {quote(field.name)}"
        for position, field in enumerate(fields)
    )
    return f"(SELECT {listed} FROM {table})"


def _parquet(fields: list[SqlColumn], folder: str) -> str:
    import polars as pl

    types = {"text": str, "double": float, "bigint": int, "boolean": bool}
    path = os.path.join(folder, "rows.parquet")
    pl.DataFrame(
        {f"{_HELD}{i}": field.values for i, field in enumerate(fields)},
        schema={f"{_HELD}{i}": types[field.type] for i, field in enumerate(fields)},
    ).write_parquet(path, statistics=False)
    return path


def _mysql_cell(value: Any) -> Any:
    """MySQL stores no NaN or infinity, and reads a float exactly only from text."""
    if not isinstance(value, float):
        return int(value) if isinstance(value, bool) else value
    if math.isnan(value):
        return None
    return repr(max(-sys.float_info.max, min(value, sys.float_info.max)))


def _json_batches(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for row in rows:
        if size > _MYSQL_BATCH_BYTES:
            yield f"[{','.join(batch)}]"
            batch, size = [], 0
        batch.append(json.dumps(row))
        size += len(batch[-1])
    yield f"[{','.join(batch)}]"


_ON_ENGINE = {
    "sqlite": _on_sqlite,
    "duckdb": _on_duckdb,
    "postgresql": _on_postgresql,
    "mysql": _on_mysql,
    "spark": _on_spark,
    "clickhouse": _on_clickhouse,
}
RUNNER = Runner(_engines, _advice, input_forms=_input_forms)
