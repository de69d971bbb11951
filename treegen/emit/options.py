"""The choices that shape an artifact."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from treegen.model.keys import confusable
from treegen.model.tree import Tree

# Target -> its module in this package, which defines `emit(tree, options) -> str`.
TARGETS = {
    "python": "python.module",
    "sql": "sql.expression",
    "json": "json_rules",
    "jsonlogic": "jsonlogic",
    "markdown": "markdown",
    "html": "html",
    "dot": "dot",
}
STYLES = ("flat", "nested", "shortest")
WRAPS = ("select", "view")
MOST_FLAT_RULES = 32
# Flat rules repeat the tests above them, and SQL runs those for millions of rows.
DEEPEST_FLAT_SQL = 4


@dataclass(frozen=True)
class ExportOptions:
    to: str
    # None lets the target choose.
    style: str | None = None
    returns: str = "label"
    # Model column -> the name that it has where the artifact runs.
    rename: Mapping[str, str] = field(default_factory=dict)
    # The rest are for SQL alone.
    dialect: str | None = None
    wrap: str | None = None
    table: str | None = None
    view: str | None = None
    alias: str | None = None

    def name_of(self, column: str) -> str:
        return self.rename.get(column, column)

    def exact_names(self, tree: Tree) -> frozenset[str]:
        """The names that an artifact must not take for one another."""
        return confusable([tree.target, *(self.name_of(c.name) for c in tree.columns)])
