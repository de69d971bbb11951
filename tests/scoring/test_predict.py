"""`treegen predict` copies its input and adds the answers."""

import csv
import datetime
import gzip
import io
import json
import os

import polars as pl
import pytest

import treegen
from tests.support.cli import run
from treegen.scoring.streaming import score_table
from treegen.tables.formats import decoding
from treegen.tables.options import ReadOptions

ROWS = ',id,Light ,note\n0,007, red ,"a, ""b""\nc"\n1,1.50,blue,=SUM(A1)\n2,NA,?,\n'
SCORED = (
    ",id,Light ,note,prediction\n"
    '0,007, red ,"a, ""b""\nc",stop\n1,1.50,blue,\'=SUM(A1),go\n2,NA,?,,go\n'
)


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(ROWS.encode())
    return path


def test_cells_stay_as_written_and_odd_values_are_counted(model, data):
    result = run("predict", model, data)
    assert result.stdout == SCORED
    assert "Scored 3 rows." in result.stderr
    assert result.stderr.split()[-3:] == ["33.3%", "33.3%", "light"]
    assert (
        run("predict", model, "-", stdin=gzip.compress(ROWS.encode())).stdout == SCORED
    )


def test_the_rule_confidence_and_probabilities(model):
    extras = ["--add", "probabilities", "--add", "confidence", "--add", "rule"]
    result = run(
        "predict", model, "-", "--format", "jsonl", *extras, stdin="light\ngreen"
    )
    rules = treegen.flatten(treegen.load(model))
    assert json.loads(result.stdout) == {
        "light": "green",
        "prediction": "go",
        "rule": next(rule.id for rule in rules if rule.counts == (2, 1)),
        "confidence": 2 / 3,
        "probability_go": 2 / 3,
        "probability_stop": 1 / 3,
    }


@pytest.mark.parametrize("ending", ["csv", "CSV.gz", "tsv", "jsonl", "parquet"])
@pytest.mark.parametrize("rows", [0, 50])
def test_each_format_holds_every_batch(model, data, ending, rows, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", 60)
    data.write_text("n;light\n" + "".join(f"{n};red\n" for n in range(rows)))
    output = data.with_name(f"out.{ending}")
    run("predict", model, data, "-o", output)
    if ending == "jsonl":
        found = [tuple(json.loads(line).values()) for line in output.open()]
    elif ending == "parquet":
        found = pl.read_parquet(output).rows()
    else:
        separator = "\t" if ending == "tsv" else ","
        found = pl.read_csv(output, separator=separator, infer_schema=False).rows()
    assert found == [(str(n), "red", "stop") for n in range(rows)]


def test_typed_columns_pass_through(model, tmp_path):
    frame = pl.DataFrame(
        {"light": ["red"], "day": [datetime.date(2024, 1, 31)], "tags": [["a", "b"]]}
    )
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    frame.write_parquet(source)
    run("predict", model, source, "-o", output)
    assert pl.read_parquet(output).equals(frame.with_columns(prediction=pl.lit("stop")))
    lines = run("predict", model, source).stdout.splitlines()
    assert next(csv.reader(lines[1:])) == ["red", "2024-01-31", '["a", "b"]', "stop"]

    records = [{"light": "red", "x": {"a": [1]}}, {"light": "off", "x": 2}]
    text = "\n".join(map(json.dumps, records))
    lines = run("predict", model, "-", "--format", "jsonl", stdin=text).stdout
    assert [json.loads(line)["x"] for line in lines.splitlines()] == [{"a": [1]}, 2]
    run("predict", model, "-", "-o", output, stdin=text)
    assert pl.read_parquet(output)["x"].to_list() == ['{"a": [1]}', "2"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_late_error_leaves_no_file(model, data, ending, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", 60)
    data.write_text("n,light\n" + "1,red\n" * 50 + "1,red,extra\n")
    result = run(
        "predict", model, data, "-o", data.with_name(f"out.{ending}"), status=2
    )
    assert "line 52 has 3 cells" in result.stderr
    assert sorted(data.parent.iterdir()) == [data, model]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_full_disk_is_a_plain_error(model, data, form):
    result = run("predict", model, data, "-o", "/dev/full", "--format", form, status=2)
    assert "No space left" in result.stderr


def test_an_absent_column_is_an_error(model):
    result = run("predict", model, "-", stdin="lights,n\nred,1\n", status=2)
    assert "no column 'light'; did you mean 'lights'" in result.stderr
    assert not result.stdout


def test_reading_options_reach_the_reader(model):
    options = ["--columns", "n, light", "--separator", ":", "--encoding", "cp1252"]
    result = run(
        "predict", model, "-", *options, "--missing", "red", stdin=b"\xe9:red\n"
    )
    assert result.stdout == "n,light,prediction\né,red,go\n"


def test_no_input_is_overwritten(model, data):
    for source, output in [(data, data), (data, model), (data.parent / "*.csv", data)]:
        assert (
            "also an input"
            in run(
                "predict", model, source, "-o", output, "--format", "csv", status=2
            ).stderr
        )
    assert data.read_bytes() == ROWS.encode()


def test_no_column_is_overwritten(model):
    assert "--prefix" in run("predict", model, "-", stdin=SCORED, status=2).stderr
    result = run("predict", model, "-", "--prefix", "new_", stdin=SCORED)
    assert result.stdout.startswith(",id,Light ,note,prediction,new_prediction\n")


FORMULAS = ["=A1", "+1+1", "-2+3", "=SUM (A1)", "@f(x)", " =1", "\t=1", "-A1", "＝1"]


@pytest.mark.parametrize("text", FORMULAS)
@pytest.mark.parametrize("source", ["csv", "json"])
def test_text_never_becomes_a_formula(model, text, source):
    treegen.save(treegen.from_tuples(("light", {"red": text})), model)
    table = json.dumps({"light": "red", text: text})
    if source == "csv":
        table = f'light,"{text}"\nred,"{text}"\n'
    result = run("predict", model, "-", stdin=table)
    assert list(csv.reader(io.StringIO(result.stdout))) == [
        ["light", f"'{text}", "prediction"],
        ["red", f"'{text}", f"'{text}"],
    ]
    assert "before 3 cells" in result.stderr
    result = run("predict", model, "-", "--format", "jsonl", stdin=table)
    assert list(json.loads(result.stdout).values()) == ["red", text, text]


def test_a_cell_with_a_space_before_its_quote_stays_text(model):
    result = run("predict", model, "-", stdin='light,note\nred, "=SUM(1)"\n')
    assert result.stdout.splitlines()[1] == 'red," ""=SUM(1)""",stop'


def test_a_company_named_total_is_scored(model, data):
    data.write_text("company,light,n\nShell,red,1\nBP,off,1\nTotal,green,2\n")
    assert run("predict", model, data).stdout.endswith("Total,green,2,go\n")
    assert treegen.predict(treegen.load(model), data) == ["stop", "go", "go"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ('light\nred\n\n""\noff\n', "skipped 2 empty rows"),
        ("light,n\nred,1\n\n,\noff,2\n", "skipped 2 empty rows"),
        ("light,n\nred,1\nPart 2\nlight,n\noff,2\n", "2 repeated header or title rows"),
        ("light,n\nResponse,Response\nred,a\noff,b\n", "1 second header row"),
    ],
)
def test_skipped_rows_are_counted(model, data, text, note):
    data.write_text(text)
    for ending in ("csv", "parquet"):
        result = run("predict", model, data, "-o", data.with_name(f"out.{ending}"))
        assert note in result.stderr and "Scored 2 rows" in result.stderr
    with pytest.warns(UserWarning, match=note):
        assert treegen.predict(treegen.load(model), data) == ["stop", "go"]


@pytest.mark.parametrize(
    "label", ["+", "-", "--", "-5", "+1.5e-3", "-$5", "-5%", "-inf", "<=50K", "a=b"]
)
def test_labels_that_are_no_formulas_are_written_exactly(model, label):
    treegen.save(treegen.from_tuples(("light", {"red": label})), model)
    result = run("predict", model, "-", stdin="light\nred\noff\n")
    assert result.stdout == f"light,prediction\nred,{label}\noff,\n"


def test_a_cell_cannot_command_a_terminal(model):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    screen = Terminal()
    score_table(treegen.load(model), [{"light": "\x1b[2J"}], ReadOptions(), screen)
    assert screen.getvalue() == b"light,prediction\n\\x1b[2J,go\n"
