"""Give a table's columns their kinds for training, and say what was left out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from treegen.errors import TreegenError
from treegen.tables.batch import Batch
from treegen.tables.kinds import DATES, Plan, Role, plan_column
from treegen.tables.names import match_columns
from treegen.tables.options import ReadOptions
from treegen.tables.parsing import is_text
from treegen.tables.records import stack
from treegen.tables.sources import Source
from treegen.tables.survey import Survey
from treegen.tables.typed import holds_dates, spells_numbers, usable


@dataclass(frozen=True)
class Choices:
    """What the user said about columns, by the names that they typed."""

    target: str
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()

    def roles(self, batch: Batch) -> tuple[str, dict[str, Role]]:
        """The target's name, and the role of each column that is not ignored."""
        names = batch.frame.columns
        (target,), ignore, categorical, numeric = (
            match_columns(
                [given] if isinstance(given, str) else given, names, batch.origin
            )
            for given in ([self.target], self.ignore, self.categorical, self.numeric)
        )
        if target in ignore:
            raise TreegenError(f"{target!r} is the target; take it out of --ignore")
        if both := sorted(set(categorical) & set(numeric)):
            raise TreegenError(
                f"{both[0]!r} is given as --categorical and --numeric; choose one"
            )
        roles: dict[str, Role] = dict.fromkeys(names, "feature")
        roles[target] = "target"
        roles.update(dict.fromkeys(categorical, "categorical"))
        roles.update(dict.fromkeys(numeric, "numeric"))
        for name in ignore:
            roles.pop(name, None)
        return target, roles


@dataclass
class Typed:
    target: str
    # The usable columns, some rows at a time. It can be read once.
    frames: Iterable[pl.DataFrame] = ()
    set_aside: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def type_columns(
    source: Source, choices: Choices, reading: ReadOptions, kept_bytes: int = 0
) -> Typed:
    """Written cells are read twice, to survey and to convert, unless they are kept."""
    batches = source.batches()
    first = next(batches)
    if first.cells == "typed":
        return _keep_types([first, *batches], choices, reading)
    if first.cells == "strings" and first.frame.is_empty():
        raise _no_rows(first)
    target, roles = choices.roles(first)
    survey, kept = Survey(reading), [first]
    survey.add(first, list(roles))
    rows, size, notes = first.frame.height, 0.0, list(first.notes)
    for batch in batches:
        if batch.cells != first.cells:
            raise _mixed_formats(batch)
        survey.add(batch, list(roles))
        rows += batch.frame.height
        notes += batch.notes
        size += batch.frame.estimated_size() + 16 * batch.frame.height * len(roles)
        kept = [*kept, batch] if size < kept_bytes else []
    if not rows:
        raise _no_rows(first)
    if kept:
        source = replace(source, batches=lambda: iter(kept))

    typed = Typed(target)
    plans: dict[str, Plan] = {}
    for name, role in roles.items():
        if role == "feature" and not first.headings.get(name, name).strip():
            if survey.tallies[name].forms:
                typed.set_aside[name] = "it has no name"
        elif (plan := plan_column(survey, source, name, role)).kind == "date":
            typed.set_aside[name] = DATES
        else:
            plans[name] = plan
    typed.notes = notes + [plan.note for plan in plans.values() if plan.note]
    typed.frames = _converted(source, plans, survey)
    return typed


def _converted(
    source: Source, plans: dict[str, Plan], survey: Survey
) -> Iterator[pl.DataFrame]:
    for batch in source.batches():
        yield pl.DataFrame({n: p.apply(batch, n, survey) for n, p in plans.items()})


def _keep_types(batches: list[Batch], choices: Choices, reading: ReadOptions) -> Typed:
    if odd := next((batch for batch in batches if batch.cells != "typed"), None):
        raise _mixed_formats(odd)
    if not any(batch.frame.height for batch in batches):
        raise _no_rows(batches[0])
    target, roles = choices.roles(batches[0])
    typed, columns = Typed(target), {}
    for name, role in roles.items():
        values = usable(stack([b.frame[name] for b in batches]), reading.missing)
        if isinstance(values, str):
            if role != "feature":
                raise TreegenError(
                    f"column {name!r} cannot be used, since {values};"
                    " convert it to text or numbers"
                )
            typed.set_aside[name] = values
        elif role == "feature" and holds_dates(values):
            typed.set_aside[name] = DATES
        elif role == "numeric" and is_text(values):
            columns[name] = _as_numbers(batches, name, reading)
        else:
            columns[name] = values
            if role == "feature" and spells_numbers(values):
                typed.notes.append(
                    f"column {name!r} holds numbers as text, so they are categories;"
                    f" compare them by size with --numeric {name!r}"
                )
    typed.frames = [pl.DataFrame(columns)]
    return typed


def _as_numbers(batches: list[Batch], name: str, reading: ReadOptions) -> pl.Series:
    texts = [
        replace(b, frame=b.frame[name].cast(pl.String).to_frame()) for b in batches
    ]
    survey = Survey(reading)
    for batch in texts:
        survey.add(batch, [name])
    plan = plan_column(survey, Source(None, lambda: iter(texts)), name, "numeric")
    return stack([plan.apply(batch, name, survey) for batch in texts])


def _no_rows(batch: Batch) -> TreegenError:
    return TreegenError(f"{batch.origin} has no rows; training needs at least one")


def _mixed_formats(batch: Batch) -> TreegenError:
    return TreegenError(
        f"{batch.origin} is in another format than the files before it;"
        " narrow the pattern to one format"
    )
