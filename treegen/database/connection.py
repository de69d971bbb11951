"""A read-only connection to a user's database, whatever the engine."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from threading import Event, Timer
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, quote_plus
from weakref import WeakSet

from treegen.database import drivers
from treegen.errors import TreegenError
from treegen.model.tree import Kind
from treegen.rules.wording import visible
from treegen.signals import let_ctrl_c_end_a_wait
from treegen.targets.sql.dialects import get_dialect

if TYPE_CHECKING:
    from sqlalchemy import URL

_DRIVERS: dict[
    str, type[drivers.Sqlite | drivers.Duckdb | drivers.Postgresql | drivers.Mysql]
] = {
    "sqlite": drivers.Sqlite,
    "duckdb": drivers.Duckdb,
    "postgresql": drivers.Postgresql,
    "postgres": drivers.Postgresql,
    "mysql": drivers.Mysql,
    "mariadb": drivers.Mysql,
}


class QueryError(TreegenError):
    """The engine rejected a query. The connection itself was sound."""


class TableColumn(NamedTuple):
    name: str
    # The engine's name for the type. SQLite may have none.
    type: str
    # None for a type that is none of treegen's kinds, such as a date.
    kind: Kind | None


class Database:
    def __init__(self, driver: drivers.Driver, secrets: Sequence[str] = ()):
        self._driver, self._secrets = driver, secrets
        self.dialect = driver.dialect
        self._streams: WeakSet[drivers.Stream[Any]] = WeakSet()

    @property
    def engine(self) -> str:
        """The product and its version."""
        return self._driver.engine()

    def quote_table(self, table: str) -> str:
        return get_dialect(self.dialect).quote_table(table)

    def placeholder(self, position: int) -> str:
        """How a query refers to a parameter. Positions count from 1."""
        return f"{self._driver.placeholder}{position}"

    def columns(self, source: str) -> list[TableColumn]:
        """The columns of what may follow FROM: a quoted table, or `(query) AS name`."""
        described = self._each(self._driver.describe(f"SELECT * FROM {source}"))
        return [TableColumn(n, type_, drivers.kind_of(type_)) for n, type_ in described]

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Stream the rows of one query, as tuples. Finish it before the next one."""
        for batch in self._each(self._driver.batches(sql, parameters)):
            yield from batch

    def close(self) -> None:
        """Stop any query whose rows were not all read."""
        for stream in list(self._streams):
            with suppress(Exception):
                stream.close()

    @contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """Cancel the query that is still running after `seconds`, as a QueryError."""
        expired = Event()

        def cancel() -> None:
            expired.set()
            self._driver.cancel()

        timer = Timer(seconds, cancel)
        timer.start()
        try:
            yield
        # Some engines report a cancelled query as they do Ctrl-C.
        except (TreegenError, KeyboardInterrupt):
            if not expired.is_set():
                raise
        finally:
            timer.cancel()
        if expired.is_set():
            raise QueryError(f"the query gave no answer for {seconds:.0f} seconds")

    def _each(self, results: drivers.Stream[Any]) -> Iterator[Any]:
        self._streams.add(results)
        let_ctrl_c_end_a_wait()
        with closing(results):
            try:
                yield from results
                return
            except KeyboardInterrupt:
                with suppress(Exception):
                    self._driver.cancel()
                raise
            except Exception as error:
                if self._driver.was_interrupted(error):
                    raise KeyboardInterrupt from None
                reason, lost = _reason(error, self._secrets), self._driver.is_lost(
                    error
                )
        # Raised out here, so that the driver's error is not chained to ours.
        if lost:
            raise TreegenError(
                f"the connection to {self.dialect} was lost ({reason}); run this again"
            )
        raise QueryError(f"{self.dialect} rejected the query: {reason}")


@contextmanager
def connect(source: Any) -> Iterator[Database]:
    """Open an SQLAlchemy URL. A SparkSession or DuckDB connection is only borrowed."""
    if not isinstance(source, str):
        with closing(Database(drivers.borrow(source))) as database:
            yield database
        return
    url = _parse(source)
    secrets = _secrets(url)
    driver = _open(url, secrets)
    try:
        with closing(Database(driver, secrets)) as database:
            yield database
    finally:
        with suppress(Exception):
            driver.close()


def dialect_of(url: str) -> str:
    return _DRIVERS[_parse(url).get_backend_name()].dialect


def database_files(url: str) -> list[str]:
    """The file that holds an embedded database, and its logs; none for a server."""
    if dialect_of(url) not in ("sqlite", "duckdb"):
        return []
    path = os.path.realpath(_parse(url).database or "")
    return [path + ending for ending in ("", "-wal", "-shm", "-journal", ".wal")]


def _parse(text: str) -> "URL":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    # No message quotes the URL: in a malformed one, any part may be the password.
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
        # A bare @ in a password leaves the rest of it in the host or the path.
        leaked = url.password and "@" in f"{url.host}{url.database}"
        if url.get_backend_name() in _DRIVERS and not leaked:
            return url
    raise TreegenError(
        "cannot read the database URL; write postgresql://USER:PASSWORD@HOST/DATABASE"
        " (or mysql://, mariadb://), sqlite:///FILE or duckdb:///FILE,"
        " with %40 for any further @"
    )


def _open(url: "URL", secrets: Sequence[str]) -> drivers.Driver:
    driver = _DRIVERS[url.get_backend_name()]
    try:
        return driver.open(url)
    except ImportError:
        problem = (
            f"its driver is not installed; install treegen's [{driver.dialect}] extra"
        )
    except Exception as error:
        reason = _reason(error, secrets)
        is_open = "different configuration than existing connections" in str(error)
        fix = (
            "pass the open connection in place of its URL"
            if is_open
            else "check the URL"
        )
        problem = f"{reason}; {fix}"
    raise TreegenError(f"cannot open the {driver.dialect} database: {problem}")


def _secrets(url: "URL") -> list[str]:
    found = [url.password] if url.password else []
    for key, values in url.normalized_query.items():
        if "pass" in key.lower() or "pwd" in key.lower():
            found += values
    forms = {form for s in found for form in (s, quote(s, safe=""), quote_plus(s))}
    return sorted(filter(None, forms), key=len, reverse=True)


def _reason(error: Exception, secrets: Sequence[str]) -> str:
    text = str(getattr(error, "java_exception", error))
    for secret in secrets:
        text = text.replace(secret, "***")
    return visible(text.strip().partition("\n")[0][:300]) or type(error).__name__
