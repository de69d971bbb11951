import shutil
from importlib.util import find_spec

import pytest

from tests.audit.test_documents import LOANS, MARKUP, with_text
from tests.raw.awkward import JUNK, TABLE, label_of
from tests.support.needs import need
from tests.support.trees import bushy_tree, random_rows, random_tree
from treegen import explain, export, flatten
from treegen.model.values import is_missing
from treegen.report.documents import class_names
from treegen.rules.wording import describe_value

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Fills the form as a reader would, by what its fields and choices say.
TRY_ROWS = """rows => rows.map(row => {
  const form = document.getElementById("row");
  [...form.elements].forEach((field, i) => {
    if (!field.options) field.value = row[i];
    else {
      const chosen = [...field.options].findIndex(o => o.textContent === (row[i] || "missing"));
      field.selectedIndex = chosen < 0 ? field.length - 1 : chosen;
    }
  });
  form.dispatchEvent(new Event("input"));
  return document.querySelector("#outcome p").textContent;
})"""


@pytest.fixture(scope="module")
def browser():
    need(find_spec("playwright"), "playwright")
    path = need(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def report(browser, tmp_path):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def show(tree, style=None):
        path = tmp_path / f"{tree.fingerprint}.html"
        path.write_bytes(export(tree, "html", style=style).encode())
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not faults


def typed_in(column, raw):
    if is_missing(raw):
        return ""
    return repr(raw) if column.split_by == "threshold" else describe_value(raw)


def listed(page):
    return page.locator(".rules tbody th:visible").all_text_contents()


@pytest.mark.parametrize("style", ["flat", "shortest"])
def test_the_form_answers_as_the_model_does(report, style):
    for seed in range(0, 16, 2):
        tree = random_tree(seed, splits=seed)
        rows = random_rows(tree, 60)
        ids = {own: r.id for r in flatten(tree, style) for own in r.covers or [r.id]}
        rules = [explain(tree, row).rule for row in rows]
        names = class_names(tree)
        fields = [[typed_in(c, r.get(c.name)) for c in tree.used_columns] for r in rows]
        assert report(tree, style).evaluate(TRY_ROWS, fields) == [
            f"{names[tree.nodes[rule.leaf].label]} by rule {ids[rule.id]}"
            for rule in rules
        ]


def test_the_form_reads_numbers_as_the_model_does(report):
    page = report(LOANS)
    good = [" 37.5 ", "3.75e1", "+38.", ".5", "NA", "?", "-inf", "Infinity"]
    answers = page.evaluate(TRY_ROWS, [[text, ""] for text in good])
    assert [answer[-1] for answer in answers] == [
        str(explain(LOANS, {"age": text}).rule.id) for text in good
    ]
    answers = page.evaluate(TRY_ROWS, [[text, ""] for text in ("0x10", "1,5", "old")])
    assert set(answers) == {"age needs a number, such as 12.5."}


def test_everything_works_by_keyboard(report):
    page = report(LOANS)
    page.get_by_label("Search").focus()
    page.keyboard.type("JOB yes")
    assert listed(page) == ["3"]
    page.get_by_label("Search").clear()
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    assert listed(page) == ["3", "1", "2"]
    page.keyboard.press("Enter")
    assert listed(page) == ["2", "1", "3"]
    for key in ["Tab"] * 3 + ["4", "0", "Tab", "ArrowDown", "ArrowDown"]:
        page.keyboard.press(key)
    assert page.locator("#outcome p").first.text_content() == "no by rule 2"
    assert page.locator("#outcome li").all_text_contents() == [
        "age > 37.5 (or missing) given: 40",
        'job is "cook" given: "cook"',
    ]


def test_a_large_tree_opens_a_little_at_a_time_and_prints_whole(report):
    page = report(bushy_tree(130))
    parts = page.locator("figure:visible")
    assert (len(listed(page)), parts.count()) == (100, 1)
    link = page.locator(".onward:visible").first
    target = link.get_attribute("href")
    link.click()
    assert f"#{parts.get_attribute('id')}" == target
    page.goto(page.url.split("#")[0] + "#rule-130")
    page.locator("#rule-130").wait_for()
    page.emulate_media(media="print")
    assert (len(listed(page)), parts.count()) == (130, page.locator("figure").count())


@pytest.mark.parametrize("tree", [with_text(MARKUP + "x" * 90), bushy_tree(60)])
def test_nothing_overflows_a_phone(report, tree):
    page = report(tree)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    "name",
    [n for n, (tree, _) in TABLE.items() if tree.columns[0].split_by == "threshold"],
)
def test_the_form_reads_awkward_numbers_as_classify_does_or_refuses(report, name):
    tree, cases = TABLE[name]
    cases = [case for case in cases if isinstance(case.raw, str)]
    shown = report(tree).evaluate(TRY_ROWS, [[case.raw] for case in cases])
    wrong = {}
    for case, text in zip(cases, shown, strict=True):
        right = label_of(tree, case.value)
        if "needs a number" in text:
            is_right = right == JUNK or not case.everywhere
        else:
            is_right = right in text.replace('"', " ").split()
        if not is_right:
            wrong[case.raw] = text
    assert wrong == {}
