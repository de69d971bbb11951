"""`treegen build`."""

from pathlib import Path

import click

from treegen.cli.common import code_options, say
from treegen.cli.training import progress_line, training_options
from treegen.learn.options import Request
from treegen.model.answers import Returns
from treegen.targets.registry import TARGETS


@click.command("build")
@training_options
@click.option("-o", "--output", type=Path, required=True, help="The folder to write.")
@click.option(
    "--dialect",
    "dialects",
    multiple=True,
    help="An SQL dialect to write. Repeatable. Default: that of --db, or else sqlite.",
)
@code_options
def command(
    request: Request,
    output: Path,
    dialects: tuple[str, ...],
    style: str | None,
    returns: Returns,
) -> None:
    """Train, write every artifact, and verify each against the model.

    If any artifact differs from the model, nothing is written. Other artifacts of the
    folder's old model are regenerated too.

    \b
    Examples:
      treegen build loans.csv --target defaulted -o out
      treegen build loans.csv --target defaulted --dialect duckdb --max-rules 20 -o out
      treegen build --db postgresql://host/bank --table loans --target defaulted -o out
    """
    from treegen.cli.folder import MODEL, Folder
    from treegen.cli.inputs import training_inputs
    from treegen.cli.summary import aligned, training_summary
    from treegen.database.connection import dialect_of
    from treegen.learn.training import run
    from treegen.model.storage import dumps
    from treegen.targets.export import export
    from treegen.targets.sql.dialects import get_dialect
    from treegen.verification.verifying import verify_texts

    default = request.db and dialect_of(request.db)
    names = dict.fromkeys(get_dialect(name).name for name in dialects or [default])
    # File name -> its target and dialect.
    targets = {
        TARGETS["python"].file: ("python", None),
        **{f"rules.{name}.sql": ("sql", name) for name in names},
        TARGETS["json"].file: ("json", None),
    }
    reports = {TARGETS[to].file: to for to in ("html", "markdown")}
    folder = Folder(output, [MODEL, *targets, *reports], training_inputs(request))
    with progress_line() as progress, run(request, progress) as (tree, cells):
        progress("Exporting")
        code = {
            name: export(tree, to, style=style, returns=returns, dialect=dialect)
            for name, (to, dialect) in targets.items()
        }
        rebuild = folder.plan(tree)
        code |= rebuild.code
        progress("Verifying")
        checks = verify_texts(tree, code, cells, request.db, request.reading)
        progress("Writing the report")
        listing = style if style == "shortest" else None
        texts = {
            MODEL: dumps(tree),
            **code,
            **{name: export(tree, to, style=listing) for name, to in reports.items()},
            **rebuild.documents,
        }
        folder.write(texts, rebuild)
    verdicts = [("Verified" if c.engine else "Unverified", str(c)) for c in checks]
    wrote = ("Wrote", f"{output}: {', '.join(texts)}")
    notes = [("Note", note) for note in rebuild.notes]
    say(aligned([*training_summary(tree), *verdicts, wrote, *notes]))
