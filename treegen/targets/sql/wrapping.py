"""The names in the SELECT or view that `--wrap` puts around the expression."""

from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.model.tree import Tree
from treegen.targets.options import WRAPS, ExportOptions
from treegen.targets.sql.dialects import get_dialect, table_parts


class Wrapping(NamedTuple):
    """Each name is quoted."""

    table: str
    view: str | None
    alias: str | None


def wrapping_of(options: ExportOptions) -> Wrapping | None:
    """None for a bare expression."""
    if options.wrap not in (None, *WRAPS):
        raise TreegenError(f"cannot wrap as {options.wrap!r}; choose select or view")
    if options.view and options.wrap != "view":
        raise TreegenError("--view names the view that --wrap view creates; add that")
    if not options.wrap:
        if options.table:
            raise TreegenError("--table needs a statement; add --wrap select or view")
        return None
    if not options.table:
        raise TreegenError(f"--wrap {options.wrap} needs a table to read; add --table")
    dialect = get_dialect(options.dialect)
    *schema, table = table_parts(options.table)
    view = table_parts(options.view) if options.view else [*schema, f"{table}_scored"]
    if [*map(dialect.fold_name, view)] == [*map(dialect.fold_name, [*schema, table])]:
        raise TreegenError("the view would have its table's name; change --view")
    return Wrapping(
        dialect.quote_table(options.table),
        ".".join(map(dialect.quote_name, view)) if options.wrap == "view" else None,
        dialect.quote_name(options.alias) if options.alias else None,
    )


def output_name(tree: Tree, options: ExportOptions) -> str:
    """The quoted name of the added column, which none of the model's may share."""
    name = options.returns.partition(":")[0].replace("label", "prediction")
    names = [tree.target, *(options.name_of(column.name) for column in tree.columns)]
    while name in map(str.lower, names):
        name += "_"
    return get_dialect(options.dialect).quote_name(name)
