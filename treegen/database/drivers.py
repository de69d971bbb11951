"""How each engine is opened read-only, asked for rows, and interrupted."""

import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from uuid import uuid4

from treegen.errors import TreegenError
from treegen.model.tree import Kind
from treegen.signals import wait_for

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from sqlalchemy import URL

_Item = TypeVar("_Item")
Stream = Generator[_Item, None, None]
Rows = Sequence[Sequence[Any]]

_BATCH_ROWS = 10_000
# Once Polars is loaded, Ctrl-C ends a wait on a socket only if it has a time limit.
_SOCKET_SECONDS = 20 * 24 * 3600
_TYPE_NAMES: dict[Kind, str] = {
    "boolean": r"bool(ean)?",
    "number": r"(unsigned )?(big |u?(tiny|small|medium|big|huge)?)int(eger|\d+)?"
    r"|float\d*|double|real|numeric|decimal|number",
    "text": r"(n|var|nvar|bp)?char(acter)?|(ci)?text|clob|string|enum|name",
}


def kind_of(type_name: str) -> Kind | None:
    for kind, pattern in _TYPE_NAMES.items():
        if re.fullmatch(rf"({pattern})([ (].*)?(?<!\])", type_name, re.I | re.S):
            return kind
    return None


def open_duckdb(
    path: str | os.PathLike[str] = ":memory:", read_only: bool = False, **settings: Any
) -> "DuckDBPyConnection":
    """A connection that downloads no extension, and draws no progress bar."""
    import duckdb

    config = {**settings, "autoinstall_known_extensions": False}
    connection = duckdb.connect(os.fspath(path), read_only=read_only, config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection


class Driver(ABC):
    dialect: str
    # What comes before a parameter's position. None of these is read inside quotes.
    placeholder: str

    def __init__(self, connection: Any):
        self.connection = connection

    @abstractmethod
    def engine(self) -> str: ...

    @abstractmethod
    def batches(self, sql: str, parameters: Sequence[Any]) -> Stream[Rows]: ...

    @abstractmethod
    def describe(self, sql: str) -> Stream[tuple[str, str]]: ...

    @abstractmethod
    def cancel(self) -> None: ...

    def was_interrupted(self, error: Exception) -> bool:
        """Whether the engine turned Ctrl-C into this error of its own."""
        return False

    def is_lost(self, error: Exception) -> bool:
        return False

    def close(self) -> None:
        self.connection.close()


class Sqlite(Driver):
    dialect, placeholder = "sqlite", "?"

    @classmethod
    def open(cls, url: "URL") -> Self:
        uri = f"{_existing_file(url).as_uri()}?mode=ro"
        connection = sqlite3.connect(uri, uri=True, isolation_level=None)
        # Python sees Ctrl-C only while it runs Python code.
        connection.set_progress_handler(lambda: False, 1_000_000)
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM sqlite_master")
        return cls(connection)

    def engine(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def batches(self, sql: str, parameters: Sequence[Any]) -> Stream[Rows]:
        yield from _fetch(self.connection.execute(sql, parameters))

    def describe(self, sql: str) -> Stream[tuple[str, str]]:
        # Python hides declared types. A temporary view, kept outside the file, has them.
        self.connection.execute(f"CREATE TEMP VIEW treegen_described AS {sql}")
        try:
            query = "SELECT name, type FROM pragma_table_info('treegen_described')"
            yield from self.connection.execute(query).fetchall()
        finally:
            self.connection.execute("DROP VIEW temp.treegen_described")

    def cancel(self) -> None:
        self.connection.interrupt()

    def was_interrupted(self, error: Exception) -> bool:
        return getattr(error, "sqlite_errorname", "") == "SQLITE_INTERRUPT"


class Duckdb(Driver):
    dialect, placeholder = "duckdb", "$"

    @classmethod
    def open(cls, url: "URL") -> Self:
        connection = open_duckdb(_existing_file(url), read_only=True)
        connection.begin()
        return cls(connection)

    def engine(self) -> str:
        import duckdb

        return f"DuckDB {duckdb.__version__}"

    def batches(self, sql: str, parameters: Sequence[Any]) -> Stream[Rows]:
        result = self._execute(sql, parameters)
        while batch := self._wait_for(result.fetchmany, _BATCH_ROWS):
            yield batch

    def describe(self, sql: str) -> Stream[tuple[str, str]]:
        for name, type_, *_ in self._execute(f"{sql} LIMIT 0", ()).description:
            yield name, str(type_)

    def cancel(self) -> None:
        self.connection.interrupt()

    def _execute(self, sql: str, parameters: Sequence[Any]) -> Any:
        # Even a read-only database lets COPY write a file.
        statements = self.connection.extract_statements(sql)
        if [statement.type.name for statement in statements] != ["SELECT"]:
            raise TreegenError("it must be a single SELECT")
        return self._wait_for(self.connection.execute, statements[0], parameters)

    def _wait_for(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """DuckDB can miss Ctrl-C while its workers are busy, so wait in Python."""
        return wait_for(partial(call, *arguments), self.cancel)


class Postgresql(Driver):
    dialect, placeholder = "postgresql", "$"

    @classmethod
    def open(cls, url: "URL") -> Self:
        import psycopg

        connection = _connect(url, "postgresql+psycopg", client_encoding="utf8")
        connection.read_only = True
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        # Compiling a large CASE takes far longer than running it.
        connection.execute("SET LOCAL jit = off; SET LOCAL extra_float_digits = 3")
        return cls(connection)

    def engine(self) -> str:
        version = self.connection.info.parameter_status("server_version")
        return f"PostgreSQL {version.split()[0]}"

    def batches(self, sql: str, parameters: Sequence[Any]) -> Stream[Rows]:
        import psycopg

        # A raw cursor leaves % alone, and a stream takes only one statement. The
        # savepoint keeps the snapshot usable after an error.
        size = _BATCH_ROWS if psycopg.capabilities.has_stream_chunked() else 1
        cursor = psycopg.RawCursor(self.connection)
        rows: Any = cursor.stream(sql, parameters or None, size=size)
        with self.connection.transaction(), closing(rows):
            while batch := list(islice(rows, _BATCH_ROWS)):
                yield batch

    def describe(self, sql: str) -> Stream[tuple[str, str]]:
        with self.connection.transaction():
            # In binary too, only one statement is taken.
            columns = self.connection.execute(f"{sql} LIMIT 0", binary=True).description
        query = (
            "SELECT CASE typtype WHEN 'e' THEN 'enum' ELSE format_type(oid, NULL) END"
            " FROM pg_type WHERE oid = %s"
        )
        for column in columns:
            (name,) = self.connection.execute(query, [column.type_code]).fetchone()
            yield column.name, name

    def cancel(self) -> None:
        self.connection.cancel_safe()

    def is_lost(self, error: Exception) -> bool:
        return bool(self.connection.closed)


class Mysql(Driver):
    dialect, placeholder = "mysql", "@treegen_"
    _url: "URL"

    @classmethod
    def open(cls, url: "URL") -> Self:
        limit = {} if "read_timeout" in url.query else {"read_timeout": _SOCKET_SECONDS}
        driver = cls(_connect(url, "mysql+pymysql", charset="utf8mb4", **limit))
        driver._url = url
        cursor = driver.connection.cursor()
        cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        return driver

    def engine(self) -> str:
        version = self.connection.get_server_info().removeprefix("5.5.5-")
        product = "MariaDB" if "MariaDB" in version else "MySQL"
        return f"{product} {version.partition('-')[0]}"

    def batches(self, sql: str, parameters: Sequence[Any]) -> Stream[Rows]:
        from pymysql.cursors import SSCursor

        cursor = self.connection.cursor(SSCursor)
        # The driver would take every % in the query for a parameter.
        for position, value in enumerate(parameters, 1):
            cursor.execute(f"SET {self.placeholder}{position} = %s", [value])
        cursor.execute(sql)
        try:
            yield from _fetch(cursor)
        except GeneratorExit:
            # Closing the cursor reads every row that is left.
            with suppress(Exception):
                self.cancel()
                cursor.close()
            raise

    def describe(self, sql: str) -> Stream[tuple[str, str]]:
        cursor = self.connection.cursor()
        cursor.execute(f"{sql} LIMIT 0")
        for field in cursor._result.fields:
            yield field.name, _mysql_type(field)

    def cancel(self) -> None:
        with closing(_connect(self._url, "mysql+pymysql")) as other:
            other.cursor().execute(f"KILL QUERY {self.connection.thread_id()}")

    def is_lost(self, error: Exception) -> bool:
        killed = error.args[:1] in ((1053,), (1927,))
        return killed or not self.connection.open


class Spark(Driver):
    dialect, placeholder = "spark", ":p"

    def __init__(self, connection: Any):
        super().__init__(connection)
        self._tag = f"treegen-{uuid4().hex}"

    def engine(self) -> str:
        return f"Spark {self.connection.version}"

    def batches(self, sql: str, parameters: Sequence[Any]) -> Stream[Rows]:
        self.connection.addTag(self._tag)
        try:
            frame = self._query(sql, parameters)
            yield from ([tuple(row)] for row in frame.toLocalIterator())
        finally:
            self.connection.removeTag(self._tag)

    def describe(self, sql: str) -> Stream[tuple[str, str]]:
        yield from self._query(sql, ()).dtypes

    def cancel(self) -> None:
        self.connection.interruptTag(self._tag)

    def is_lost(self, error: Exception) -> bool:
        return isinstance(error, ConnectionError) or "Network" in type(error).__name__

    def _query(self, sql: str, parameters: Sequence[Any]) -> Any:
        named = {f"p{position}": v for position, v in enumerate(parameters, 1)}
        # Spark runs a command at once, and none can start with a parenthesis.
        return self.connection.sql(f"({sql}\n)", named or None)


def borrow(connection: Any) -> Driver:
    if isinstance(connection, sqlite3.Connection):
        return Sqlite(connection)
    if hasattr(connection, "extract_statements"):
        return Duckdb(connection)
    if hasattr(connection, "createDataFrame"):
        return Spark(connection)
    raise TreegenError(
        f"cannot connect to a {type(connection).__name__}; give a URL or a SparkSession"
    )


def _fetch(cursor: Any) -> Stream[Rows]:
    while batch := cursor.fetchmany(_BATCH_ROWS):
        yield batch


def _existing_file(url: "URL") -> Path:
    path = Path(os.path.realpath(url.database or ""))
    if not path.is_file():
        raise TreegenError(f"there is no file {url.database or ''!r}")
    return path


def _connect(url: "URL", driver: str, **settings: Any) -> Any:
    """The driver's own connection. SQLAlchemy only translates the URL."""
    from sqlalchemy import create_engine

    url = url.set(drivername=driver)
    dialect = create_engine(url).dialect
    arguments, keywords = dialect.create_connect_args(url)
    return dialect.connect(*arguments, **{**keywords, **settings})


def _mysql_type(field: Any) -> str:
    from pymysql.constants import FIELD_TYPE

    code = field.type_code
    if code in (FIELD_TYPE.TINY, FIELD_TYPE.BIT) and field.length == 1:
        return "boolean"
    if code >= FIELD_TYPE.ENUM or code == FIELD_TYPE.VARCHAR:
        return "binary" if field.charsetnr == 63 else "text"
    if code == FIELD_TYPE.NEWDECIMAL:
        return "decimal"
    name = next(name for name, value in vars(FIELD_TYPE).items() if value == code)
    whole = name in ("TINY", "SHORT", "LONG", "LONGLONG", "INT24", "YEAR")
    return "integer" if whole else name.lower()
