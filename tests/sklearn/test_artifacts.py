"""Artifacts of an imported tree, on their real engines, against the model itself."""

import pytest

import treegen
from tests.sklearn.pipelines import probes, quiet, random_pipeline
from treegen.targets.options import ExportOptions
from treegen.verification.artifacts import identify
from treegen.verification.runners.engines import engines_for

pytestmark = quiet
TARGETS = [("python", None), ("sql", "sqlite"), ("sql", "duckdb"), ("json", None)]
SUFFIXES = {"python": "py", "sql": "sql", "json": "json"}


@pytest.mark.parametrize("seed", range(20, 24))
def test_every_artifact_equals_the_model(seed):
    model, frame = random_pipeline(seed)
    tree = treegen.from_sklearn(model)
    frame = probes(model, tree, frame)
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    expected = {
        "label": model.predict(frame).tolist(),
        f"probability:{tree.classes[1]}": model.predict_proba(frame)[:, 1].tolist(),
    }
    assert treegen.predict(tree, frame) == expected["label"]
    for to, dialect in TARGETS:
        for returns, answers in expected.items():
            text = treegen.export(tree, to, dialect=dialect, returns=returns)
            artifact = identify(f"rules.{SUFFIXES[to]}", text, ExportOptions(""))
            (run,) = engines_for(tree, artifact, None).values()
            assert run(rows) == answers, (to, dialect, returns)
