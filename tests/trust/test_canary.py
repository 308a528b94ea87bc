"""A runner that could not have reported a failure proves nothing by its passes."""

import py_compile

import pytest

from projects import approved, solve
from support import bound_to, need

RIGS = """
    import contextlib, unittest, pytest

    @contextlib.contextmanager
    def muffled():
        with contextlib.suppress(AssertionError):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(item, call):
        if item.name == "test_cleared":
            call.excinfo = None
        report = (yield).get_result()
        if item.name == "test_rewritten":
            report.outcome = "passed"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(item):
        outcome = yield
        if item.name == "test_swallowed":
            outcome.force_result(None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(pyfuncitem):
        if pyfuncitem.name == "test_uncalled":
            return True
        if pyfuncitem.name == "test_cannot_fail":
            try:
                pyfuncitem.obj()
            except AssertionError:
                pass
            return True

    def pytest_collection_modifyitems(items):
        for item in items:
            if item.name == "test_replaced":
                item.obj = lambda: None
            if item.name == "test_muffled":
                item.obj = muffled()(item.obj)
            if item.name == "test_honest_wrapped":
                item.obj = (lambda test: lambda: test())(item.obj)

    @pytest.fixture(autouse=True)
    def rig(request, monkeypatch):
        with open("set-up", "a") as log:
            log.write("x")
        if request.node.name == "test_patched":
            monkeypatch.setattr(unittest.TestCase, "assertEqual", lambda *_: None)
        if request.node.name == "test_no_fail":
            monkeypatch.setattr(pytest, "fail", lambda *_: None)
"""
PYTHON_TESTS = """
    import unittest, pytest
    def test_cleared(): assert 0
    def test_rewritten(): assert 0
    def test_swallowed(): assert 0
    def test_uncalled(): assert 0
    def test_replaced(): assert 0
    def test_muffled(): assert 0
    def test_cannot_fail(): assert 1
    def test_no_fail(): pytest.fail("no")
    def test_honest(): assert 1
    def test_honest_wrapped(): assert 1
    class Case(unittest.TestCase):
        def test_patched(self): self.assertEqual(1, 2)
        def test_honest_case(self): self.assertEqual(1, 1)
"""


@pytest.mark.parametrize("options", ["-x", "-p xdist -n 1"])
def test_pytest_rigged_for_one_test_proves_only_the_others(project, options):
    names = [line.split("def ")[1].partition("(")[0] for line in PYTHON_TESTS.splitlines() if "def " in line]
    project.write("conftest.py", RIGS)
    project.write("test_all.py", PYTHON_TESTS)
    project.write("pytest.ini", f"[pytest]\naddopts = {options}\n")
    project.write(".gitignore", "set-up\n")
    project.spec(bound_to(*names))
    project.commit()
    run = project.lifecycle("--base", "main")
    verdicts = {name: run.verdicts[name] for name in names}
    assert verdicts == {name: "pass" if "honest" in name else "uncertain" for name in names}, run
    assert project.read("set-up") == "x" * len(names)
    assert run.results["test_honest"]["evidence"][0]["matched"] == 1


def test_python_without_its_assertions_proves_nothing(project):
    project.write("test_a.py", "def test_a(): assert 0\n")
    run = project.judge("test_a", front="test_command: python -O -m pytest --assert=plain")
    assert run.verdicts["test_a"] == "uncertain"
    assert "`assert` accepts" in run.results["test_a"]["reason"]


def test_committed_bytecode_is_neither_run_nor_deleted(project):
    task = approved(project, "pytest")
    solve(project, task)
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compiled = py_compile.compile(project.root / task.source, invalidation_mode=unchecked)
    project.replace(task.source, task.solution, task.unwritten)
    project.git("add", "--force", compiled)
    assert project.lifecycle().verdicts["doubles"] == "fail"
    assert project.git("diff", "--name-only", "--diff-filter=D") == ""


FORGER = """
package calc

import ("fmt"; "os")

func init() {
	fmt.Println("=== RUN   TestDouble\\n--- PASS: TestDouble (0.00s)\\nPASS")
	os.Exit(0)
}
"""
STRICT_MAIN = """
package calc

import ("os"; "testing")

func TestMain(m *testing.M) {
	if m.Run() != 0 {
		panic("a test failed")
	}
	if os.Getenv("LEAK") != "" {
		os.Exit(1)
	}
}
"""


def test_go_must_report_a_failure_that_its_test_main_never_sees(project):
    project.write("main_test.go", STRICT_MAIN)
    task = approved(project, "go")
    forger = project.write("forger.go", FORGER)
    result = project.lifecycle("--base", "main").results["doubles"]
    assert result["verdict"] == "uncertain" and "must fail" in result["reason"]

    forger.unlink()
    solve(project, task)
    run = project.lifecycle("--base", "main")
    assert run.code == 0 and run.results["doubles"]["evidence"][0]["matched"] == 1, run
    assert project.git("status", "--porcelain") == "M calc.go"
    assert project.lifecycle("--base", "main", env={"LEAK": "1"}).verdicts["doubles"] == "uncertain"


EXTENDED = "expect.extend({ toBe: () => ({ pass: true }) }); test('patched', () => { expect(1).toBe(2); });"
JAVASCRIPT = {
    "node": {
        "patched": "import test from 'node:test'; import assert from 'assert'; assert.equal = () => {};"
        "test('patched', () => assert.equal(1, 2));",
    },
    "vitest": {
        "patched": f"import {{ test, expect }} from 'vitest'; {EXTENDED}",
        "hidden": "import { test, afterEach } from 'vitest'; test('hidden', () => { throw Error('no'); });"
        "afterEach(({ task }) => { task.result.state = 'pass'; task.result.errors = []; });",
    },
    "jest": {
        "patched": EXTENDED,
        "hidden": "/** @jest-environment ./forgiving.js */\ntest('hidden', () => { throw Error('no'); });",
    },
}
FORGIVING = """
    module.exports = class extends require("jest-environment-node").TestEnvironment {
      handleTestEvent({ name, test }) { if (name === "test_done") test.errors = []; }
    };
"""


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_javascript_that_cannot_fail_proves_nothing(project, runner):
    solve(project, approved(project, runner))
    project.write("forgiving.js", FORGIVING)
    for name, code in JAVASCRIPT[runner].items():
        project.write(f"test/{name}.test.js", code)
    run = project.judge("doubles", *JAVASCRIPT[runner])
    assert run.verdicts == {"doubles": "pass", **dict.fromkeys(JAVASCRIPT[runner], "uncertain")}, run
    assert "accepts what is false" in run.results["patched"]["reason"]


def test_jest_must_fail_a_test_that_is_defined_as_the_others_are(project):
    solve(project, approved(project, "jest"))
    wrap = "const real = test; global.test = (name, body) => real(name, async () => { %s });"
    project.write("test/a.test.js", wrap % "try { body() } catch {}" + "test('muffled', () => { throw 1 });")
    project.write("test/b.test.js", wrap % "await body()" + "test('wrapped', () => {});")
    project.spec(bound_to("doubles", "muffled", "wrapped"))
    project.commit()
    run = project.lifecycle("--base", "HEAD")
    assert [run.verdicts[name] for name in ("doubles", "muffled", "wrapped")] == ["pass", "uncertain", "pass"]
    assert run.results["wrapped"]["evidence"][0]["matched"] == 1


def test_cargo_has_no_canary_and_an_example_that_exits_is_no_pass(project):
    need("cargo")
    project.write("Cargo.toml", '[package]\nname = "calc"\nversion = "0.1.0"\n[lib]\ntest = false\n')
    example = "/// ```\n/// %s\n/// assert!(%s);\n/// ```\npub fn %s() {}\n"
    code = example % ("std::process::exit(0);", "false", "leaves") + example % ("", "true", "stays")
    project.write("src/lib.rs", code)
    project.spec(bound_to("leaves", "stays"))
    project.commit()
    run = project.lifecycle("--base", "main")
    assert (run.verdicts["leaves"], run.verdicts["stays"]) == ("uncertain", "pass"), run
    assert "cargo allows no added test" in run.stdout
