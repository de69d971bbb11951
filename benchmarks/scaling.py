"""How time and memory grow with the leaves of a tree, and with the size of a table."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import treegen
from benchmarks.commands import cost_of
from benchmarks.harness import print_table, run_process, side_by_side
from benchmarks.synthetic import bushy_tree, mixed_table

# Loading is not timed, but the frame does count towards the peak.
TRAIN_SCRIPT = """
import sys, time, polars as pl, treegen
frame, train = pl.read_parquet(sys.argv[1]), treegen.train
start = time.perf_counter()
tree = train(frame, "label")
open(sys.argv[2], "w").write(f"{time.perf_counter() - start} {len(tree.rule_ids)}")
"""


def report(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (_tree_jobs(leaves, Path(scratch)) for leaves in (2000, 20_000))
        print_table(
            ["job", "2,000 leaves s", "20,000 leaves s", "time ratio", "memory ratio"],
            (
                [job, time, large[job][0], large[job][0] / time, large[job][1] / memory]
                for job, (time, memory) in small.items()
            ),
        )
        unrelated = bushy_tree(1000), bushy_tree(1000, seed=1)
        (seconds,) = side_by_side(lambda: treegen.diff(*unrelated), rounds=1)
        print(f"diff of two unrelated 1,000-leaf trees: {seconds:.1f} s\n")
        print_table(["training", "leaves", "s", "peak MiB"], _table_rows(Path(scratch)))


def _tree_jobs(leaves: int, out: Path) -> dict[str, tuple[float, float]]:
    tree = bushy_tree(leaves)
    relabelled = (
        n._replace(label=0) if i % 50 == 0 else n for i, n in enumerate(tree.nodes)
    )
    other = replace(tree, nodes=tuple(relabelled))
    for name, to in (("rules.py", "python"), ("rules.sql", "sql")):
        (out / name).write_text(treegen.export(tree, to), encoding="utf-8")
    # A copy, so that nothing is remembered from one call to the next.
    jobs: dict[str, Callable[[], Any]] = {
        "save": lambda: treegen.save(replace(tree), out / "model.json"),
        "load": lambda: treegen.load(out / "model.json"),
        "flatten": lambda: treegen.flatten(replace(tree)),
        "flatten, shortest": lambda: treegen.flatten(replace(tree), "shortest"),
        "diff": lambda: treegen.diff(replace(tree), other),
        "report": lambda: treegen.export(replace(tree), "html"),
        "verify Python": lambda: treegen.verify(replace(tree), out / "rules.py"),
        "verify SQLite": lambda: treegen.verify(replace(tree), out / "rules.sql"),
    }
    return {job: cost_of(call) for job, call in jobs.items()}


def _table_rows(out: Path) -> Iterator[list[Any]]:
    tables: dict[str, Callable[[], pl.DataFrame]] = {
        "1M rows x 20": lambda: mixed_table(1_000_000),
        "10M rows x 20": lambda: mixed_table(10_000_000),
        "1M rows x 20, one with 100,000 categories": _many_categories,
        "100,000 rows x 500": lambda: mixed_table(100_000, columns=500),
        "100,000 rows x 20, 200 classes": _many_classes,
    }
    for name, make in tables.items():
        make().write_parquet(out / "table.parquet")
        command = (
            sys.executable,
            "-c",
            TRAIN_SCRIPT,
            out / "table.parquet",
            out / "result",
        )
        peak = run_process(*command).peak_mib
        seconds, leaves = (out / "result").read_text().split()
        yield [name, leaves, float(seconds), peak]


def _many_categories() -> pl.DataFrame:
    """One shop in ten turns the label round."""
    frame = mixed_table(1_000_000)
    shops = pl.Series(np.random.default_rng(1).integers(0, 100_000, len(frame)))
    label = (frame["label"] == "class 1") ^ (shops % 10 == 0)
    return frame.with_columns(c19="shop " + shops.cast(pl.String), label=label)


def _many_classes() -> pl.DataFrame:
    """Twenty bands of one column by ten of another. A tenth of the labels are random."""
    frame, rng = mixed_table(100_000), np.random.default_rng(1)
    label = _bands(frame["c0"], 20) * 10 + _bands(frame["c2"], 10)
    noisy = np.where(rng.random(len(frame)) < 0.1, rng.permutation(label), label)
    return frame.with_columns(label=noisy)


def _bands(column: pl.Series, count: int) -> Any:
    return column.to_numpy().argsort().argsort() * count // len(column)
