"""A small tree with every kind of column, and ways to damage its artifacts."""

import treegen
from tests.support.needs import need
from treegen.model.tree import Column, Node, Split, Tree
from treegen.model.validate import validate
from treegen.verification.runners.jsonlogic import engines

FILES = {
    "python": "rules.py",
    "sql": "rules.sql",
    "json": "rules.json",
    "jsonlogic": "logic.json",
}
COLUMNS = (
    Column("age", "number", "threshold"),
    Column("job", "text", "category", ("clerk", "nurse", "pilot")),
    Column("owner", "boolean", "category", (False, True)),
)
_NO, _YES = Node((3, 1), 0), Node((1, 3), 1)
LOANS = validate(
    Tree(
        "approved",
        (False, True),
        COLUMNS,
        (
            Node((10, 10), 0, Split(0, 0, thresholds=(37.5,)), (1, 2)),
            Node((4, 4), 0, Split(1, 1, (("nurse", "pilot"),)), (3, 4)),
            Node((4, 4), 0, Split(2, 1, ((True,),)), (5, 6)),
            *(_YES, _NO, _YES, _NO),
        ),
    )
)


def write(folder, to, old="", new="", *, tree=LOANS, **options):
    """Export `tree`, with the first `old` replaced by `new`."""
    if to == "jsonlogic":
        need(engines(), "a JsonLogic engine")
    text = treegen.export(tree, to, **options)
    assert old in text
    path = folder / FILES[to]
    path.write_bytes(text.replace(old, new, 1).encode())
    return path
