"""The names in the SELECT or view that `--wrap` puts around the expression."""

from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.model.tree import Tree
from treegen.targets.options import WRAPS, ExportOptions
from treegen.targets.outputs import output_names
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


def added_columns(tree: Tree, options: ExportOptions) -> list[str]:
    """The quoted name of each output, which none of the model's columns may share."""
    own = [tree.target, *(options.name_of(column.name) for column in tree.columns)]
    taken, quote = set(map(str.lower, own)), get_dialect(options.dialect).quote_name
    names = []
    for name in output_names(options.returns):
        name = "prediction" if name == "label" else name
        while name in taken:
            name += "_"
        names.append(quote(name))
    return names
