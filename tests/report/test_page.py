"""`owed report`, as a file and in headless Chromium."""

import json
import re
import shutil

import pytest

from support import SPEC, Project, bound_to, lacking

MARKUP = "</pre></script><img src=x onerror=document.title=1><b>bold</b>"
PORT = f"""
## Completion Criteria

### Rule: greeting — It greets
Owner: new.sh
Requires: positive

Scenario: it says hello
  Run: greet hello

### Rule: parting — It parts
Owner: new.sh
Requires: positive, negative, malformed
Needs: greeting

Scenario: it says goodbye {MARKUP}
  Run: greet bye

Scenario: nothing is said for nothing
  Kind: negative
  Run: greet
"""
NOTES = """
## Completion Criteria

Scenario: the note reads well
  Review: human
  Run: note
  Expect: noted

Scenario: the tone is kind
  Review: ai
  When it is read
  Then it is kind
"""
OLD = 'echo "$1"\n[ "$1" != bye ] || printf "%s\\n" "-- see you soon" last\n'
NEW = f'echo "$1"\n[ "$1" != bye ] || printf "%s\\n" "-- see you later" "{MARKUP}" last\n'


def report(project, *arguments, out="report.html"):
    run = project.owed("report", "--out", out, *arguments)
    assert run.code == 0, run
    return run


def noting(project, path=SPEC, body=NOTES):
    project.write("note.sh", "echo noted\n")
    project.spec(body, "rebuild: sh ./note.sh\nprogram: note", path)


@pytest.fixture
def passed(project):
    allowed = "## Boundaries\n### Allowed Changes\n- note.sh\n\n"
    noting(
        project, body=f"{allowed}## Completion Criteria\n\nScenario: it notes\n  Run: note\n  Expect: noted\n"
    )
    project.commit()
    assert project.lifecycle().code == 0
    return project


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        lacking("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield started
        started.close()


@pytest.fixture
def visit(browser):
    """Opens a page, which must ask for nothing but itself and raise no complaint."""
    contexts, trouble = [], []

    def opened(file, **settings):
        contexts.append(browser.new_context(offline=True, **settings))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(file.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A port that went from bad to better, a contract that rests on people's word, and a broken one."""
    project = Project(tmp_path_factory.mktemp("page") / "project")
    project.git("init", "--quiet")
    notes = "specs/notes.spec.md"
    noting(project, notes)
    project.write("old.sh", OLD)
    project.write("new.sh", "echo wrong\n")
    project.spec(PORT, "original: sh ./old.sh\nrebuild: sh ./new.sh\nprogram: greet")
    assert project.owed("record", SPEC).code == 0
    project.lifecycle()
    project.write("new.sh", NEW)
    project.lifecycle()
    project.lifecycle("--ai-mode", "caller", spec=notes)
    decision = {
        "scenario_name": "the tone is kind",
        "verdict": "pass",
        "confidence": 0.9,
        "reasoning": "warm",
    }
    for *words, stdin in (
        ("approve", notes, "--scenario", "the note reads well", ""),
        ("resolve-ai", notes, "--decisions", "-", json.dumps([{**decision, "model": "judge-1"}])),
        ("amend", SPEC, "--reason", "partings were underspecified", ""),
        ("dispute", SPEC, "--scenario", f"it says goodbye {MARKUP}", "--reason", "later is politer", ""),
    ):
        run = project.owed(*words, stdin=stdin)
        assert run.code == 0, run
    project.write("specs/broken.spec.md", "spec: tusk\n---\n")
    assert "still owed, 1 of 3 contracts proven" in report(project).stdout
    return project.root / "report.html"


def names(page):
    return page.locator("details.result > summary .name:visible").all_inner_texts()


def test_proven_stands_against_owed_and_an_opinion_is_not_counted_as_proof(visit, written):
    page = visit(written)
    assert page.inner_text("h1") == "Still owed"
    assert page.locator(".meter p:first-child").all_inner_texts() == [
        "1 of 3 contracts proven",
        "1 of 2 obligations proven",
        "3 of 5 scenarios proven",
        "3 of 4 cases the same",
    ]
    assert "tusk" in page.inner_text(".contract:has(.badge:text-is('broken'))")


def test_an_obligation_shows_its_owner_kinds_diagnostics_and_a_diff_of_two_sides(visit, written):
    parting = visit(written).locator("[id='obligation-task.parting']")
    assert "Owner new.sh" in parting.locator("dl").inner_text()
    assert parting.locator(".kinds li").all_text_contents() == [
        "positive 0 of 1",
        "negative 1 of 1",
        "malformed missing",
        "cancellation not asked",
        "teardown not asked",
    ]
    assert "missing-case" in parting.locator(".facts").inner_text()
    rows = [row.locator("th, td").all_inner_texts() for row in parting.locator(".diff tr").all()]
    assert rows == [
        ["original", "rebuild"],
        ["bye", "bye"],
        ["-- see you soon", "-- see you later"],
        ["", MARKUP],
        ["last", "last"],
    ]
    assert parting.locator("mark").all_inner_texts() == ["soon", "later"]


def test_what_rests_on_somebodys_word_or_was_not_checked_is_marked(visit, written):
    page = visit(written)
    said = page.inner_text("#word")
    for words in ("later is politer", "partings were underspecified", "opinion of judge-1", "(not signed)"):
        assert words in said
    marks = set(page.locator(".result .badge.word:not(.verdict)").all_text_contents())
    assert marks == {"disputed", "inferential", "approved, not signed"}
    assert "integrity" in page.inner_text("#not-checked")


def test_the_graph_leads_to_an_obligation_and_the_burn_down_follows_the_runs(visit, written):
    page = visit(written)
    assert page.locator(".graph title").all_text_contents() == [
        "task.greeting: proven",
        "task.parting: failed; needs task.greeting",
    ]
    assert page.locator(".chart .obligations title").all_text_contents() == [
        "run #1, obligations owed: 2",
        "run #2, obligations owed: 1",
    ]
    page.check("[value=failed]")
    page.locator(".graph a").first.press("Enter")
    assert "it says hello" in names(page)


def test_names_and_output_stay_text_under_a_policy_that_allows_nothing_else(visit, written):
    page = visit(written)
    assert f"it says goodbye {MARKUP}" in names(page)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_it_filters_searches_and_unfolds_by_keyboard_alone(visit, written):
    page = visit(written)
    at_first, keys = names(page), page.keyboard
    keys.press("/")
    keys.type("SAYS hello")
    assert names(page) == ["it says hello"]
    for key in ("Enter", "j", "Enter"):
        keys.press(key)
    assert page.is_visible("code:text-is('greet hello')")
    keys.press("/")
    keys.type("nowhere")
    assert (names(page), page.inner_text("#shown")) == ([], "Nothing matches")
    keys.press("Escape")
    assert names(page) == at_first
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight"):
        keys.press(key)
    assert sorted(names(page)) == ["it says hello", "nothing is said for nothing", "the note reads well"]


def test_it_follows_the_theme_fits_a_phone_and_is_whole_without_its_script(visit, written):
    page = visit(written, color_scheme="dark", viewport={"width": 340, "height": 700})
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(15, 18, 24)"
    page.click("#theme")
    assert page.evaluate(background) == "rgb(245, 246, 248)"
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    plain = visit(written, java_script_enabled=False)
    assert plain.is_visible(".diff") and not plain.is_visible("#search")


def test_one_among_5000_scenarios_is_found(visit, project):
    project.spec(bound_to(*(f"test_{number:04}" for number in range(5000))))
    report(project)
    page = visit(project.root / "report.html")
    page.fill("#search", "test_4321")
    assert page.inner_text("#shown") == "1 of 5,000 results"
    assert "no whole run" in page.inner_text("#not-checked")


def test_writing_the_page_is_no_change_but_editing_it_or_the_code_is(passed):
    assert "nothing owed" in report(passed).stdout
    first = passed.read("report.html")
    assert report(passed).stderr == ""
    assert passed.read("report.html") == first and str(passed.root) not in first
    assert passed.owed("status").code == 0
    assert "no change set" in first
    assert passed.lifecycle("--base", "main").code == 0
    report(passed)
    assert "no change set" not in passed.read("report.html")
    passed.replace("report.html", "Nothing owed", "Something else")
    assert passed.owed("status").code == 1
    passed.write("note.sh", "echo  noted\n")
    assert "still owed" in report(passed).stdout
    assert "the code changed since it ran" in passed.read("report.html")


def test_a_page_that_cannot_be_set_aside_says_so(passed):
    assert "now stale" in report(passed, out="out/report.txt").stderr


def test_no_contract_is_no_pass_and_nothing_but_a_page_is_overwritten(project):
    assert "nothing is proven" in report(project).stdout
    project.write("index.html", "<p>mine</p>")
    for out, cause in (
        ("index.html", "no page of"),
        (".", "no page of"),
        ("index.html/a.html", "cannot write"),
    ):
        run = project.owed("report", "--out", out)
        assert run.code == 1 and cause in run.stderr
    assert project.read("index.html") == "<p>mine</p>"
    assert "not a folder" in project.owed("report", "--out", "a.html", "--spec-dir", "nowhere").stderr


def test_a_long_diff_says_where_the_rest_is(project):
    project.write("note.sh", "seq 3000\n")
    body = "## Completion Criteria\n\nScenario: it notes\n  Run: note\n  Expect: noted\n"
    project.spec(body, "rebuild: sh ./note.sh\nprogram: note")
    assert project.lifecycle().code == 1
    report(project)
    (identifier,) = set(re.findall(r"left out: owed show (\w+)", project.read("report.html")))
    assert "+1500\n" in project.owed("show", identifier).stdout


def test_needs_in_a_circle_or_of_nothing_are_drawn(project):
    rules = "".join(
        f"\n### Rule: {name}\nNeeds: {needs}\n\nScenario: {name}\n  Test: test_{name}\n"
        for name, needs in (("hen", "egg"), ("egg", "hen, other.nest"))
    )
    project.spec(f"## Completion Criteria\n{rules}")
    report(project)
    page = project.read("report.html")
    assert page.count('class="unmet"') == 3 and "other.nest: not here" in page


SHOP = f"""\
def double(cents):
    return cents * 2
def is_small(cents):
    return cents < 500
def unused():
    return "{MARKUP}"
"""


def test_the_diff_of_a_check_is_marked_line_by_line_until_a_file_changes(project, visit):
    project.write("test_old.py", "def test_old(): assert len('a') == 1\n")
    project.write("docs/gone.md", "Gone\n")
    project.commit()
    (project.root / "docs/gone.md").unlink()
    (project.root / "link").symlink_to(project.write("../private", "a secret"))
    project.write("<i>.bin", b"\0")
    project.write("shop.py", SHOP)
    tests = "def test_it(): assert (double(3), is_small(1), is_small(900)) == (6, True, False)\n"
    project.write("test_shop.py", f"from shop import *\n{tests}")
    assert project.owed("check").code == 0
    run = project.owed("report", "--out", "../report.html", cwd="docs")
    assert "passed against HEAD, 1 of 3 changed definitions proven" in run.stdout
    page = visit(project.root / "report.html")
    rows = page.eval_on_selector_all(
        "tr.marked", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )
    assert [rows[each] for each in (1, 3, 5)] == [
        ["2", "    return cents * 2", "proven"],
        ["4", "    return cents < 500", "weakly tested"],
        ["6", f'    return "{MARKUP}"', "never run"],
    ]
    assert (page.inner_text("h1"), page.locator("img, i").count()) == ("Passed", 0)
    assert page.text_content("tr.removed") == "Gone"
    assert "it is binary" in page.content() and "a secret" not in page.content()

    for path in ("specs/project.spec.md", "shop.py"):
        file = project.write(path, "spec: project\nname: all\n---\n")
        assert "is stale" in report(project).stdout and "never run" not in project.read("report.html")
        file.unlink()
