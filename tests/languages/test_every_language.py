"""What holds for every language. A new one joins by its line in the registry."""

import os
from dataclasses import replace

import pytest

import treegen
from tests.fuzz import differential, mutation
from tests.raw.awkward import TABLE
from tests.support.cli import run
from tests.support.languages import LANGUAGES, saved
from tests.support.needs import need
from tests.support.trees import (
    awkward_tree,
    bushy_tree,
    chain_tree,
    one_long_list,
    wide_tree,
)
from treegen.targets.registry import TARGETS
from treegen.verification.runners.program import engine_for

pytestmark = pytest.mark.parametrize("to", LANGUAGES)

LOANS = "debt,job,owner,risk\n" + "".join(
    f"{n % 9}.5,{['nurse', 'clerk ', '?'][n % 3]},{n % 2 == 0},"
    f"{'bad' if n % 9 > 4 and n % 2 or n % 3 == 1 else 'good'}\n"
    for n in range(36)
)


@pytest.fixture(autouse=True)
def tools(to):
    need(engine_for(to), f"the tools for {to}")


@pytest.mark.parametrize("style", ["flat", "nested"])
def test_names_and_values_stay_text(tmp_path, to, style):
    tree = awkward_tree()
    returns = ["label", "probability:*/", "probability:장르"]
    path = saved(tmp_path, tree, to, style=style, returns=returns)
    assert treegen.verify(tree, path).witness_rows > len(tree.columns)


@pytest.mark.parametrize("name", TABLE)
def test_every_step_of_a_reading_is_spelt_or_refused(tmp_path, to, name):
    tree = TABLE[name][0]
    if tree.columns[0].reading.float_thousands and not TARGETS[to].inputs.text:
        with pytest.raises(treegen.TreegenError, match="column 'x'.*train again"):
            treegen.export(tree, to)
    else:
        assert treegen.verify(tree, saved(tmp_path, tree, to)).witness_rows


@pytest.mark.parametrize("labels", [("a", "b"), (False, True), (0, 2**40), (0.5, 2)])
@pytest.mark.parametrize("returns", ["label", ["label", "rule", "confidence"]])
def test_every_type_of_label_and_a_leaf_with_none(tmp_path, to, labels, returns):
    tree = treegen.from_tuples(("x", {"p": labels[0], "q": labels[1], "r": labels[0]}))
    nodes = (*tree.nodes[:-1], tree.nodes[-1]._replace(label=None))
    tree = replace(tree, nodes=nodes)
    assert treegen.verify(tree, saved(tmp_path, tree, to, returns=returns)).witness_rows


def test_a_tree_that_is_one_leaf(tmp_path, to):
    tree = treegen.from_tuples("always")
    assert treegen.verify(tree, saved(tmp_path, tree, to)).witness_rows


@pytest.mark.parametrize("form", [("x", {2**53 + 1: "a", None: "b"}), 2**53 + 1])
def test_integers_that_a_float_cannot_hold_are_refused(to, form):
    with pytest.raises(
        treegen.TreegenError, match=r"past 2\^53.*make that column text"
    ):
        treegen.export(treegen.from_tuples(form), to)


@pytest.mark.parametrize(
    ("make", "size", "options"),
    [
        (chain_tree, 300, {"style": "nested"}),
        (chain_tree, 300, {"style": "flat"}),
        (bushy_tree, 600, {"style": "flat"}),
        (wide_tree, 2_000, {"returns": "rule"}),
        (one_long_list, 30_000, {}),
        pytest.param(bushy_tree, 50_000, {"returns": "rule"}, id="50_000 leaves"),
    ],
)
def test_large_trees_compile_and_run(tmp_path, to, make, size, options):
    tree = make(size)
    assert treegen.verify(tree, saved(tmp_path, tree, to, **options)).witness_rows


def test_the_differential_run_finds_no_difference(to):
    found = list(differential.run(45, [to]))
    assert [o for o in found if o.difference] == []
    assert sum(bool(o.rows) for o in found) >= 8


def test_no_mutant_that_changes_behaviour_survives(to):
    found = list(mutation.run(2, [to], first_seed=8, each=1))
    assert [o for o in found if o.behaviour != "same" and not o.caught] == []
    assert len({o.kind for o in found if o.behaviour == "differs"}) >= 3


def test_build_adds_it_and_runs_the_files_own_rows(tmp_path, to):
    (data := tmp_path / "loans.csv").write_text(LOANS)
    words = ["build", data, "--target", "risk", "-o", tmp_path / "out"]
    name = TARGETS[to].file
    assert f"Verified   {name} on" in (said := run(*words, "--to", to).stderr)
    assert said.count("36 data rows") == 4
    # A later build keeps it in step with the model, unasked.
    assert f"Verified   {name} on" in run(*words, "--max-depth", "1").stderr


def test_an_artifact_that_does_not_compile_is_a_difference(tmp_path, to):
    tree = treegen.from_tuples(("x", {"p": "a", None: "b"}))
    path = saved(tmp_path, tree, to)
    path.write_text(path.read_text("utf-8").replace('return "a"', "return ("), "utf-8")
    with pytest.raises(
        treegen.MismatchError, match="(?i)does not run on.*(error|expected)"
    ):
        treegen.verify(tree, path)


def test_absent_tools_are_named(tmp_path, to, monkeypatch):
    tree = treegen.from_tuples("always")
    path = saved(tmp_path, tree, to)
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    engine_for.cache_clear()
    try:
        with pytest.raises(treegen.TreegenError, match=f"no {to} engine here; install"):
            treegen.verify(tree, path)
    finally:
        engine_for.cache_clear()
