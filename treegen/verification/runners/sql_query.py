"""Point an SQL artifact at the rows to check."""

import re
from collections.abc import Sequence

from treegen.errors import MismatchError
from treegen.model.answers import each_output
from treegen.targets.options import ExportOptions
from treegen.targets.sql.dialects import get_dialect
from treegen.targets.sql.wrapping import wrapping_of

_COMMENTS = re.compile(r"(?:\s*--[^\r\n]*)*\s*")
_OUTPUT = re.compile(r"""(?m) AS ([`"\[]?\w+[`"\]]?),?\s*$""")


def scoring_query(
    text: str, options: ExportOptions, source: str, beside: Sequence[str]
) -> str:
    """A query for the expressions `beside`, then the artifact's outputs, from `source`.

    A statement has its table swapped for `source`, and a view is run as its SELECT, so
    nothing needs creating.
    """
    alias = get_dialect(options.dialect).quote_name(options.alias or "treegen_rows")
    statement = wrapping_of(options)
    if statement is None:
        return f"SELECT {', '.join([*beside, text])}\nFROM {source} AS {alias}"
    opening = f"CREATE VIEW {statement.view} AS" if statement.view else ""
    ending = f"FROM {statement.table}" + (f" AS {alias}" if statement.alias else "")
    body = _COMMENTS.sub("", text, count=1).rstrip().removesuffix(";").rstrip()
    select = body.removeprefix(opening).removesuffix(ending)
    count = len(each_output(options.returns))
    outputs = _OUTPUT.findall(select)[-count:]
    if not (
        body.startswith(opening) and body.endswith(ending) and len(outputs) == count
    ):
        raise MismatchError(
            f"the artifact is not the {options.wrap} of {options.table!r} that its"
            " header describes; export it again"
        )
    return (
        f"SELECT {', '.join([*beside, *outputs])}"
        f" FROM ({select}FROM {source} AS {alias}) AS treegen_scored"
    )
