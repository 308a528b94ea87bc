import json
import os
import sys
from functools import partial
from xml.sax.saxutils import quoteattr

import pytest

from owed.languages.generic import junit
from owed.languages.runners import registry
from owed.languages.runners.protocol import Batch, Query
from owed.repo.tree import Tree
from support import need

GOOD = '<testcase classname="Suite" name="good"/>'
REPORT = f"<testsuite>{GOOD}</testsuite>"


def front(test_command, report="out.xml"):
    return f"runner: junit\ntest_command: {test_command}\ntest_report: {report}"


def expect(project, verdicts, settings):
    run = project.judge(*verdicts, front=settings)
    assert run.verdicts == verdicts, run
    return run


def ask(project, test_command, *queries, report="out.xml", seconds=60):
    """The records of the runner itself, for tables of cases that need no contract each."""
    timeouts = {Query(each) if isinstance(each, str) else each: seconds for each in queries}
    batch = partial(Batch, tree=Tree(project.root), scratch=project.root.parent)
    answers = junit.run(batch(timeouts=timeouts, command=test_command, report=report))
    return [answers.records[query] for query in timeouts]


def test_a_real_pytest_report_is_read(project):
    project.write("tests/test_bad.py", "def test_hidden(:\n")
    project.write(
        "tests/test_login.py",
        """
        import pytest
        def test_login_legacy(): pass
        def test_wrong(): assert 1 == 2
        def test_skipped(): pytest.skip("later")
        class TestCart:
            @pytest.mark.parametrize("n", ["a.b", "c::d"])
            def test_add(self, n): pass
        """,
    )
    verdicts = {
        **dict.fromkeys(("test_login_legacy", "TestCart", "test_add", "test_add[a.b]"), "pass"),
        "tests/test_login.py::TestCart::test_add": "pass",
        "test_wrong": "fail",
        "test_skipped": "skip",
        "test_hidden": "uncertain",
        "test_login": "uncertain",
    }
    run = expect(project, verdicts, front("pytest --continue-on-collection-errors --junitxml=out.xml"))
    assert "assert 1 == 2" in str(run.results["test_wrong"])


def test_a_real_node_report_is_read(project):
    need("node")
    project.write(
        "a.test.mjs",
        """
        import { describe, it } from "node:test";
        it("on top", () => {});
        describe("cart", () => {
          it("adds", () => {});
          it("adds twice", () => { throw new Error("\\x1b[31mred\\x1b[0m"); });
          it("later", { todo: true }, () => {});
        });
        """,
    )
    verdicts = {"on top": "pass", "cart > adds": "pass", "cart adds": "pass", "cart": "fail", "later": "skip"}
    settings = front("node --test --test-reporter=junit a.test.mjs > out.xml")
    expect(project, {**verdicts, "twice": "skip"}, settings)


def test_the_shapes_of_other_writers_are_read(project):
    project.write("src/test/java/shop/CartTest.java", "")
    project.write(
        "made/TEST-surefire.xml",
        """
        <?xml version="1.0" encoding="UTF-8"?>
        <testsuite xmlns="urn:example" name="shop.CartTest" tests="5" errors="1">
          <testcase name="adds(int)[1]" classname="shop.CartTest" time="1,000.5"/>
          <testcase name="empties()" classname="shop.CartTest$Inner"/>
          <testcase name="throws" classname="shop.CartTest"><error message="boom">java.lang.Error: boom
            at org.junit.Assert.fail(Assert.java:89)
            at shop.CartTest.throws(CartTest.java:12)</error></testcase>
          <testcase name="wobbles" classname="shop.CartTest"><flakyFailure message="once"/></testcase>
        </testsuite>
        """,
    )
    others = """<?xml version="1.0" encoding="UTF-16"?><testsuites>
        <testcase classname="Math" name="DISABLED_Div" status="notrun" result="suppressed"/>
        <testcase classname="example.test/m" name="TestSum/small"/>
        <testcase classname="src/a.test.ts" name="S &gt; in"/>
        <testcase classname="One" name="twin"/><testcase classname="Two" name="twin"><failure/></testcase>
        </testsuites>"""
    project.write("made/TEST-others.xml", others.encode("utf-16"))
    verdicts = {
        "pass": "adds,CartTest#adds,shop.CartTest.adds,empties,Inner,TestSum,S > in,a.test.ts,One.twin",
        "fail": "throws,CartTest,twin",
        "uncertain": "wobbles",
        "skip": "Math.DISABLED_Div,add,Cart,ts",
    }
    expected = {each: verdict for verdict, some in verdicts.items() for each in some.split(",")}
    run = expect(project, expected, front("mkdir out; cp made/* out; exit 1", "out/**/TEST-*.xml"))
    assert "src/test/java/shop/CartTest.java:12" in str(run.results["throws"])


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        ("", "no element found"),
        (f"<testsuite>{GOOD}", "no element found"),
        (f"<html>{GOOD}</html>", "<html>"),
        (
            f'<!DOCTYPE t [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;">{GOOD}</testsuite>',
            "DOCTYPE",
        ),
        (f'<!DOCTYPE t [<!ENTITY a SYSTEM "made.xml">]><testsuite>&a;{GOOD}</testsuite>', "DOCTYPE"),
        (f'<?xml version="1.0" encoding="nope"?>{REPORT}', "nope"),
        (f"<testsuite>{GOOD}<testcase/></testsuite>", "without a name"),
        (f'<testsuite failures="1">{GOOD}</testsuite>', "counts 1 failed"),
        ("<testsuite>" * 2000 + GOOD + "</testsuite>" * 2000, "nested"),
    ],
    ids=lambda value: value[:24],
)
def test_an_unusable_report_proves_nothing(project, report, reason):
    project.write("made.xml", report)
    [[record]] = ask(project, "cp made.xml out.xml", "good")
    assert record.outcome == "broken"
    assert "out.xml" in record.reason and reason in record.reason


@pytest.mark.parametrize(
    ("test_command", "report", "outcome", "reason"),
    [
        ("cp made out.xml", "out.xml", "passed", ""),
        ("cp made out.xml", "*.xml", "passed", ""),
        ("cp made out.xml", ".", "passed", ""),
        ("true", "out.xml", "broken", "without writing"),
        ("true", "*.xml", "broken", "without writing"),
        ("touch out.xml", "out.xml", "broken", "not a usable"),
        ("cp made out.xml; exit 2", "out.xml", "broken", "though no test"),
        ("cp made out.xml; kill -9 $$", "out.xml", "broken", "was killed"),
        ("sh -c 'echo {selectors}'", "out.xml", "broken", "inside quotes"),
        ("true", None, "broken", "needs both"),
    ],
)
def test_only_a_fresh_report_that_agrees_with_the_exit_counts(project, test_command, report, outcome, reason):
    for file in ("made", "out.xml", "fixture.xml"):
        project.write(file, REPORT)
    project.write("pom.xml", "<project/>")
    [[record]] = ask(project, test_command, "good", report=report)
    assert (record.outcome, reason in record.reason) == (outcome, True), record
    assert (project.read("fixture.xml"), project.read("pom.xml")) == (REPORT, "<project/>")


def test_selectors_reach_the_command_as_text(project):
    project.write("show.py", "import json, sys\njson.dump(sys.argv[1:], open('given', 'w'))\n")
    selectors = ["a b", "$(touch ran)", "'; touch ran; '", '"`touch ran`"', "*"]
    *_, [option] = ask(
        project, f"{sys.executable} show.py {{selectors}} -Dtest={{selectors}}", *selectors, "--fix"
    )
    assert json.loads(project.read("given")) == [*selectors, "-Dtest=" + ",".join(selectors)]
    assert not (project.root / "ran").exists()
    assert "read as an option" in option.reason


def test_a_package_tells_modules_apart(project):
    project.write("made", REPORT)
    project.write("bad", REPORT.replace("/>", "><failure/></testcase>"))
    queries = [Query("good", package) for package in ("core", "web", "cor")]
    found = ask(project, "mkdir core web; cp made core/r.xml; cp bad web/r.xml", *queries, report="*/r.xml")
    assert [[record.outcome for record in records] for records in found] == [["passed"], ["failed"], []]


def test_a_report_implies_the_runner_when_tests_are_listed_too(project):
    project.write("made", REPORT)
    listed = registry.list_tests(Tree(project.root), None, "cp made out.xml", "out.xml")
    assert listed == [("junit", "Suite.good")]


def test_a_command_that_hangs_is_ended_and_its_report_is_not_believed(project, monkeypatch):
    monkeypatch.setattr(junit.command, "START_UP_SECONDS", 0)
    project.write("made", REPORT)
    [[record]] = ask(project, "echo $$ > pid; cp made out.xml; exec sleep 600", "good", seconds=1)
    assert (record.outcome, record.cause) == ("broken", "timeout")
    with pytest.raises(ProcessLookupError):
        os.kill(int(project.read("pid")), 0)


def cases(*rows, suite="all"):
    """Each row is `class|name`, with a `!` in front if it failed."""
    rows = [(row.startswith("!"), *map(quoteattr, row.lstrip("!").split("|"))) for row in rows]
    body = "".join(f"<testcase classname={c} name={n}>{'<failure/>' * bad}</testcase>" for bad, c, n in rows)
    return f'<testsuite name="{suite}">{body}</testsuite>'


@pytest.mark.parametrize(
    ("report", "passes"),
    [
        (cases("cart inner|good", '!cart|"after each" hook for "good"'), False),
        (cases("carton|good", '!cart|"after each" hook for "bad"'), True),
        (cases("cart|good", '!|"after all" hook in "{root}"'), False),
        (cases("good|cart good", '!"after all" hook|cart "after all" hook'), False),
        (cases("a.Cart$Inner|good", "!a.Cart|"), False),
        (cases("a.Cart|good", "!a.Cart|a.Cart", suite="a.Cart"), False),
        (cases("a.Cart|good", "!a.Cart|executionError"), False),
        (cases("a.Cart|good", "!a.Other|executionError"), True),
        (cases("a.Cart|good", "!|tearDownClass (a.Cart)"), False),
        (cases("a.bats|good", "!a.bats|teardown_file failed"), False),
        (cases("a.Cart|good", "!a.Cart|tearDownIsCalled"), True),
        (cases("m|TestCart/good", "!m|TestCart"), False),
        (cases("m|TestCart/good", "!m|TestCart/bad", "!m|TestCart"), True),
        (cases("m|TestCart/good", "!|TestMain"), False),
        (cases("a.test.ts|cart > good", "!a.test.ts|cart"), False),
        (cases("test|good", "!test|/p/a.test.js"), False),
        (cases("good|good", "!bad|bad"), True),
        (f"<testsuite>{GOOD}<error/></testsuite>", False),
        (f"<testsuites>{REPORT}<testsuite name='other'><error/></testsuite></testsuites>", True),
        (f'<testsuite errors="1">{GOOD}<testcase name="later"><skipped/></testcase></testsuite>', False),
    ],
)
def test_a_failure_around_a_test_voids_it_and_one_beside_it_does_not(project, report, passes):
    project.write("made", report)
    [records] = ask(project, "cp made out.xml", "*good")
    assert records
    assert all(record.outcome == "passed" for record in records) == passes


def test_a_failed_ctest_case_is_not_taken_for_a_class_that_hides_tests(project):
    project.write("made", cases("!bad|bad"))
    assert ask(project, "cp made out.xml", "missing") == [[]]


@pytest.mark.parametrize(
    ("parent", "outcome"),
    [
        ("test('cart', async (t) => { await t.test('adds', () => {}); })", "passed"),
        ("test('cart', async (t) => { await t.test('adds', () => {}); throw Error(); })", "broken"),
        ("describe('cart', () => { test('adds', () => {}); after(() => { throw Error(); }); })", "broken"),
    ],
)
def test_another_failure_does_not_hide_that_of_a_node_parent(project, parent, outcome):
    need("node")
    start = "import { test, describe, after } from 'node:test'; test('red', () => { throw Error(); });"
    project.write("a.test.mjs", start + parent)
    [[record]] = ask(project, "node --test --test-reporter=junit a.test.mjs > out.xml", "adds")
    assert record.outcome == outcome


def test_a_report_that_is_written_after_the_command_ends_is_waited_for(project):
    project.write("made", REPORT)
    [[record]] = ask(project, "(sleep 0.7; cat made; sleep 600) > out.xml &", "good")
    assert record.outcome == "passed"


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("echo old > a.snap", "pass"),
        ('[ -z "$UPDATE_SNAPSHOTS" ] || echo new > a.snap', "pass"),
        ("echo new > a.snap", "uncertain"),
        ("rm a.snap", "uncertain"),
        ("echo jest -u", "uncertain"),
    ],
)
def test_a_run_that_rewrites_a_snapshot_proves_nothing_and_is_undone(project, step, verdict):
    project.write("made", REPORT)
    project.write("a.snap", "old\n")
    run = project.judge("good", front=front(f"cp made out.xml; {step}"), env={"UPDATE_SNAPSHOTS": "1"})
    assert (run.verdicts, project.read("a.snap")) == ({"good": verdict}, "old\n")
