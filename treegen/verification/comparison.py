"""Run artifacts on witness rows and on given rows, sharing the work among them."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from treegen.emit.options import MOST_FLAT_RULES
from treegen.errors import MismatchError
from treegen.model.answers import leaf_answers
from treegen.model.tree import Tree
from treegen.rules.wording import visible
from treegen.verification.artifacts import Artifact
from treegen.verification.engines.runners import runners_for
from treegen.verification.messages import difference_lines, table_lines
from treegen.verification.trial import Trial
from treegen.verification.witnesses.edits import edit_probes, style_of
from treegen.verification.witnesses.probes import Prober
from treegen.verification.witnesses.rows import Row, Sample, witnesses
from treegen.verification.witnesses.rule_probes import evenly, list_probes
from treegen.verification.witnesses.split_probes import SplitProbes

if TYPE_CHECKING:
    from treegen.verification.sql_table import TableReport


class Verified(NamedTuple):
    artifact: str
    # None if no engine was at hand, so that nothing was run.
    engine: str | None
    witness_rows: int = 0
    data_rows: int = 0
    table: TableReport | None = None

    def __str__(self) -> str:
        if self.engine is None:
            return f"{self.artifact}: no engine is at hand; `treegen verify` says how to get one"
        rows = [f"{self.witness_rows:,} witness rows"]
        if self.data_rows:
            rows.append(f"{self.data_rows:,} data rows")
        if self.table:
            rows.append(f"{self.table.rows:,} table rows")
        return f"{self.artifact} on {' and '.join(rows)} ({self.engine})"


def compare(
    tree: Tree, artifacts: Sequence[Artifact], rows: list[Row], db: str | None = None
) -> list[Verified]:
    """Raise MismatchError if any artifact differs from `classify`."""
    prober, data = Prober(tree), Sample(tree, rows)

    @cache
    def sample(style: str, returns: str) -> Sample:
        answers = leaf_answers(tree, returns)
        if style == "nested":
            return witnesses(tree, SplitProbes(tree, answers, prober).branches())
        # One piece of code writes every rule, so a long list is sampled until edited.
        choose = partial(evenly, MOST_FLAT_RULES)
        return witnesses(tree, list_probes(tree, style, answers, prober, choose))

    records, trials = [], []
    for artifact in artifacts:
        if not (engines := " and ".join(runners_for(tree, artifact, db))):
            records.append(Verified(artifact.name, None))
            continue
        options = artifact.options
        styles = dict.fromkeys(["nested", style_of(tree, options)])
        samples = [sample(style, options.returns) for style in styles]
        trials.append(Trial(tree, artifact, [*samples, data]))
        witness_rows = len(trials[-1].rows) - len(rows)
        records.append(Verified(artifact.name, engines, witness_rows, len(rows)))
    _run(tree, trials, db)
    return records


def compare_rows(
    tree: Tree, artifacts: Sequence[Artifact], rows: list[Row], db: str | None
) -> None:
    """The same with no witnesses."""
    data = Sample(tree, rows)
    _run(tree, [Trial(tree, artifact, [data]) for artifact in artifacts], db)


def compare_edits(tree: Tree, artifact: Artifact, db: str | None) -> int:
    """The same for rows that are aimed at an artifact's edits. Returns how many."""
    if not (probes := list(edit_probes(tree, artifact))):
        return 0
    trial = Trial(tree, artifact, [witnesses(tree, probes)])
    _run(tree, [trial], db)
    return len(trial.rows)


def compare_table(tree: Tree, artifact: Artifact, db: str, table: str) -> TableReport:
    """The same for an SQL artifact over every row of a user's table."""
    from treegen.verification.sql_table import check_table

    report = check_table(tree, artifact.text, artifact.options, db, table)
    if report.first_difference is None:
        return report
    lines = [
        f"{artifact.name} differs from the model on {report.differences:,} of"
        f" {report.rows:,} rows of {table} ({report.engine}). The first:",
        *difference_lines(tree, artifact, *report.first_difference),
        *table_lines(report),
    ]
    raise MismatchError("\n".join(map(visible, lines)))


def _run(tree: Tree, trials: Sequence[Trial], db: str | None) -> None:
    here, elsewhere = [], []
    with ThreadPoolExecutor() as pool:
        for trial in trials:
            for engine, run in runners_for(tree, trial.artifact, db).items():
                if trial.artifact.options.to == "python":
                    # It has a process of its own, so this one can get on with the rest.
                    elsewhere.append((trial, engine, pool.submit(run, trial.rows)))
                else:
                    here.append((trial, engine, run))
        for trial, engine, run in here:
            trial.judge(engine, run(trial.rows))
        for trial, engine, future in elsewhere:
            trial.judge(engine, future.result())
