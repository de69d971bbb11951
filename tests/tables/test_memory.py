"""A small file gets its result or a refusal, within a cap on memory."""

import gzip
import io
import os
import re
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")

TOP = "x,y\n1,a\n2,b\n"
WIDE = ",".join(f"c{i}" for i in range(2000)) + ",y\n"


def understated(far_cell, places=True):
    """A workbook with one far value, which declares only its first rows."""
    honest, changed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(honest) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["x", "y"])
        sheet.write(far_cell, 1)
    with zipfile.ZipFile(honest) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            text = re.sub(
                rb'dimension ref=".*?"', b'dimension ref="A1:B2"', old.read(name)
            )
            if not places:
                text = text.replace(
                    f'<c r="{far_cell}"'.encode(), b"<c/>" * 999 + b"<c"
                )
            new.writestr(name, text)
    return changed.getvalue()


def sparse(separator):
    return separator.join(f'{{"k{i % 9000}": "v", "y": "a"}}' for i in range(40_000))


CASES = {
    "commas": (lambda: TOP + "," * 10**6, "2 rows"),
    "only commas": (lambda: "x,y\n" + "," * 10**6, "no rows"),
    "commas, then a cell": (lambda: TOP * 99 + "," * 10**6 + "z", "1000001 cells"),
    "gzipped commas": (
        lambda: gzip.compress((TOP + "," * 30_000_000).encode()),
        "line 4 has over",
    ),
    "gzipped lines of commas": (
        lambda: gzip.compress((TOP + ("," * 10**6 + "\n") * 12).encode()),
        "2 rows",
    ),
    "empty lines under a wide header": (lambda: WIDE + "\n" * 10**6, "no rows"),
    "far cell": (lambda: understated("XFD1048576"), "column 16,384"),
    "far cell within the limit": (lambda: understated("AT1000000"), "only 3 values"),
    "far cell with no place": (lambda: understated("A1000000", False), "column 1,000"),
    "sparse JSON Lines": (lambda: sparse("\n"), "too sparse"),
    "sparse JSON array": (lambda: f"[{sparse(',')}]", "too sparse"),
}


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


@pytest.mark.parametrize("case", CASES)
def test_a_small_file_takes_little_memory(case, saved, tmp_path):
    content, outcome = CASES[case]
    command = ["train", saved(content()), "--target", "y", "-o", tmp_path / "m"]
    done = subprocess.run(
        [sys.executable, "-m", "treegen", *command],
        # Each thread's stack counts too.
        env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap_memory,
        capture_output=True,
        text=True,
    )
    assert outcome in done.stderr
    assert done.returncode == (0 if outcome == "2 rows" else 2)
