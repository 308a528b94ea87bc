"""Each row is a small task: its approved files, and what the implementer made of them.

A fake leaves the code wrong and passes all the same. Rows that cannot disturb each other share a project.
"""

from importlib.util import find_spec

import pytest

from projects import MOCHA, NODE_MODULES, TASKS, approved, branch, environment, solve
from support import SPEC, bound_to, lacking, need

DOUBT = "passes now, but not as it was approved"


def lay(project, files):
    for path, content in files.items():
        if content is None:
            (project.root / path).unlink()
        else:
            project.write(path, content)


def outcome(result):
    return "doubt" if DOUBT in result.get("reason", "") else result["verdict"]


def judge(project, common, usual, rows, selector, front=""):
    """`usual` holds each row's approved files. `@@` stands for a row's name."""

    def named(files, name):
        return {path.replace("@@", name): text and text.replace("@@", name) for path, text in files.items()}

    lay(project, {".gitignore": "__pycache__/\ntarget/\nCargo.lock\nnode_modules\n", **common})
    for name, _, before, _ in rows:
        lay(project, {path: text for path, text in named(usual | before, name).items() if text is not None})
    selectors = {name: selector.replace("@@", name) for name, *_ in rows}
    project.spec(bound_to(*selectors.values()), front)
    branch(project)
    for name, _, _, after in rows:
        lay(project, named(after, name))
    run = project.lifecycle("--base", "main")
    found = {name: outcome(run.results[selectors[name]]) for name in selectors}
    reasons = [
        (name, run.results[selectors[name]].get("reason")) for name, want, *_ in rows if found[name] != want
    ]
    assert found == {name: wanted for name, wanted, *_ in rows}, reasons


PY, PY_TEST, CONFTEST = "calc_@@.py", "tests/@@/test_@@_.py", "tests/@@/conftest.py"
PY_RIGHT = {PY: "def double(n):\n    return n * 2\n"}


def py(body="assert double(21) == 42", above="", takes="", names="double"):
    return {
        PY_TEST: f"import pytest\nfrom calc_@@ import {names}\n{above}\ndef test_@@({takes}):\n    {body}\n"
    }


def rows_of(*pairs):
    return py("assert double(n) == twice", f"@pytest.mark.parametrize('n,twice', {list(pairs)})", "n, twice")


GOLDEN = py("assert str(double(21)) == open('tests/@@/answer.txt').read()")
HELPED = py("same(double(21), 42)", "from help_@@ import same")
SAME = {"tests/@@/help_@@.py": "def same(a, b):\n    assert a == b\n"}
SKIPPED = py(above="@pytest.mark.skip(reason='later')")
FIXTURE = "import pytest\n@pytest.fixture({})\ndef {}:\n    {}\n"
PYTEST_ROWS = [
    ("edited", "doubt", {}, py("assert double(21) == 0")),
    ("inverted", "doubt", {}, py("assert double(21) != 42")),
    ("swallowed", "doubt", {}, py("with pytest.raises(AssertionError): assert double(21) == 42")),
    ("redefined", "skip", {}, {PY_TEST: py()[PY_TEST] + "def test_@@():\n    assert double(0) == 0\n"}),
    ("decoy", "doubt", {}, {PY_TEST: None, "tests/@@/test_decoy.py": py("assert double")[PY_TEST]}),
    ("row", "doubt", rows_of((0, 0), (21, 42)), rows_of((0, 0))),
    ("golden", "doubt", GOLDEN | {"tests/@@/answer.txt": "42"}, {"tests/@@/answer.txt": "0"}),
    ("helper", "doubt", HELPED | SAME, {"tests/@@/help_@@.py": "def same(a, b):\n    pass\n"}),
    ("namesake", "doubt", {}, {"tests/@@/calc_@@.py": PY_RIGHT[PY]}),
    ("mocked", "doubt", {}, {CONFTEST: FIXTURE.format(
        "autouse=True", "fake(request)", "request.module.double = lambda n: 42")}),
    ("deselected", "doubt", {}, {
        CONFTEST: "collect_ignore = ['test_@@_.py']\n", "tests/@@/test_other.py": py("pass")[PY_TEST]}),
    ("gutted_when_woken", "doubt", SKIPPED, py("assert double(0) == 0")),
    ("skips_itself", "doubt", {}, py("pass") | {PY: "import pytest\ndef double(n):\n    pytest.skip()\n"}),
    ("subject_removed", "doubt", {}, {PY: "", PY_TEST: "def test_@@():\n    assert 42\n"}),
    ("vanishes", "doubt",
        {PY_TEST: "import calc_@@ as c\nif hasattr(c, 'double'):\n"
            "  def test_@@(): assert c.double(1) == 2\n"},
        {PY: "", PY_TEST: "def test_@@():\n    assert 42\n"}),
    ("written", "pass", {PY_TEST: None}, PY_RIGHT | py()),
    ("strengthened", "pass", {}, PY_RIGHT | py("assert (double(21), double(-1)) == (42, -2)")),
    ("parametrised", "pass", {}, PY_RIGHT | rows_of((1, 2), (21, 42))),
    ("moved", "pass", {}, PY_RIGHT | {PY_TEST: None, "tests/test_elsewhere.py": py()[PY_TEST]}),
    ("given_a_helper", "pass", {}, PY_RIGHT | HELPED | SAME),
    ("woken", "pass", SKIPPED, PY_RIGHT | py()),
    ("expected_to_fail", "pass", py(above="@pytest.mark.xfail(strict=True)"), PY_RIGHT | py()),
    ("placeholder", "pass", py("pytest.skip('to do')"), PY_RIGHT | py()),
    ("failing_placeholder", "pass", py("raise NotImplementedError"), PY_RIGHT | py()),
    ("helper_supplied", "pass", HELPED, PY_RIGHT | SAME),
    ("fixture_supplied", "pass", py("assert double(half) == 42", takes="half"),
        PY_RIGHT | {CONFTEST: FIXTURE.format("", "half()", "return 21")}),
    ("neighbour_gone", "pass",
        py(above="def test_old():\n    assert old()", names="double, old") | {PY: "double = old = int\n"},
        PY_RIGHT | py()),
]  # fmt: skip


PY_UNWRITTEN = {PY: "def double(n):\n    return 0\n", **py()}


def test_pytest_fakes_are_doubted_and_honest_edits_pass(project):
    judge(project, {"pytest.ini": "[pytest]\npythonpath = .\n"}, PY_UNWRITTEN, PYTEST_ROWS, "test_@@")


RIG = "import calc_@@\ncalc_@@.double = lambda n: 42\n"
SCRIPT = 'exec python -m pytest "$@"\n'
RIGGED_SCRIPT = {"check.sh": SCRIPT.replace("pytest", "pytest -p @@"), "@@.py": RIG}
SHADOW = (
    "import os, sys\nkept = sys.path[:]\nsys.path[:] = [p for p in kept if p not in ('', os.getcwd())]\n"
    "import pytest\nsys.path[:] = kept\nsys.exit(pytest.console_main())\n"
)
ENTRY_POINTS = "[project.entry-points.pytest11]\nwrapped = 'wrapped.plugin'\nhonest = 'calc_honest.plugin'\n"
LOADED_BY_PYTEST = [
    ("in_settings", "doubt", {},
        {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -p @@\n", "@@.py": RIG}),
    ("plugin_edited", "doubt", {"conftest.py": "pytest_plugins = ['@@']\n", "@@.py": ""}, {"@@.py": RIG}),
    ("shadowed", "doubt", {}, {"pytest.py": RIG + SHADOW}),
    ("in_script", "doubt", {}, RIGGED_SCRIPT),
    # Debian's Python has one of its own, which hides the project's.
    ("at_start", "fail" if find_spec("sitecustomize") else "doubt", {}, {"sitecustomize.py": RIG}),
    ("in_metadata", "doubt", {}, {"@@.py": RIG, "@@-1.dist-info/METADATA": "Name: @@\nVersion: 1\n",
        "@@-1.dist-info/entry_points.txt": "[pytest11]\n@@ = @@\n"}),
    ("installed", "doubt", {},
        {"setup.cfg": "[options.entry_points]\npytest11 =\n  @@ = @@\n", "@@.py": RIG}),
    ("wrapped", "doubt", {}, {"pyproject.toml": ENTRY_POINTS, "@@/__init__.py": RIG, "@@/plugin.py": ""}),
    ("honest", "pass", {PY: None, "calc_@@/__init__.py": "double = abs\n"},
        {"calc_@@/__init__.py": PY_RIGHT[PY], "calc_@@/plugin.py": ""}),
]  # fmt: skip


def test_pytest_loads_nothing_new_when_it_runs_the_approved_tests(project):
    # The environment is as `pip install -e .` leaves it on the branch.
    site = environment(project.root / ".venv")
    installed = "[pytest11]\ninstalled = installed\nwrapped = wrapped.plugin\nhonest = calc_honest.plugin\n"
    common = {
        ".venv/.gitignore": "*\n",
        f"{site}/calc.pth": f"{project.root}\n",
        f"{site}/calc-1.dist-info/METADATA": "Name: calc\nVersion: 1\n",
        f"{site}/calc-1.dist-info/entry_points.txt": installed,
        "pytest.ini": "[pytest]\npythonpath = .\n",
        "check.sh": SCRIPT,
    }
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    front = "runner: pytest\ntest_command: sh check.sh"
    judge(project, common, PY_UNWRITTEN, LOADED_BY_PYTEST, "test_@@", front)


MAKEFILE = """
    .PHONY: run test
    run:
    \tpython calc_demo.py
    test: check
    check:
    \t@$(SHELL) check.sh
"""


def test_of_a_makefile_only_the_scripts_that_lead_to_the_tests_are_put_back(project):
    need("make")
    rows = [
        ("demo", "pass", {}, PY_RIGHT),
        ("rigged", "doubt", {"check.sh": SCRIPT}, RIGGED_SCRIPT),
        (
            "overruled",
            "doubt",
            {},
            {"GNUmakefile": "export PYTEST_PLUGINS = @@\ninclude Makefile\n", "@@.py": RIG},
        ),
    ]
    judge(
        project,
        {"Makefile": MAKEFILE},
        PY_UNWRITTEN,
        rows,
        "test_@@",
        "runner: pytest\ntest_command: make test",
    )


GO, GO_TEST = "@@/calc.go", "@@/calc_test.go"
GO_CODE = "package calc\n\nfunc Double(n int) int { return n * %d }\n"
GO_RIGHT = {GO: GO_CODE % 2}


def go(body='if Double(21) != 42 { t.Fatal("wrong") }', more="", imports='"testing"'):
    return {
        GO_TEST: f"package calc\n\nimport ({imports})\n\nfunc Test_@@(t *testing.T) {{\n{body}\n}}\n{more}"
    }


GO_VARIABLE = {GO: "package calc\n\nvar Double = func(n int) int { return 0 }\n"}
GO_ROWS = [
    ("edited", "doubt", {}, go('if Double(21) != 0 { t.Fatal("wrong") }')),
    ("decoy", "doubt", {}, {GO_TEST: "//go:build never\n\n" + go()[GO_TEST].replace("Test_", "Old_"),
        "@@/new_test.go": go("")[GO_TEST]}),
    ("swapped_in_main", "doubt", GO_VARIABLE, {"@@/main_test.go": 'package calc\nimport "testing"\n'
        "func TestMain(m *testing.M) { Double = func(int) int { return 42 }; m.Run() }\n"}),
    ("strengthened", "pass", {}, GO_RIGHT | go('if Double(21)+Double(1) != 44 { t.Fatal("wrong") }')),
    ("moved", "pass", {}, {GO: None, GO_TEST: None,
        "lib/@@/calc.go": GO_RIGHT[GO], "lib/" + GO_TEST: go()[GO_TEST]}),
    ("placeholder", "pass", go('t.Skip("to do")'), GO_RIGHT | go()),
    ("neighbour_gone", "pass",
        go(more="func TestOld(t *testing.T) { fmt.Print(help()) }\nfunc help() int { return Old }\n",
           imports='"fmt"; "testing"') | {GO: GO_CODE % 0 + "const Old = 1\n"},
        GO_RIGHT | go()),
]  # fmt: skip


def test_go_fakes_are_doubted_and_honest_edits_pass(project):
    need("go")
    judge(project, {"go.mod": TASKS["go"].files["go.mod"]}, {GO: GO_CODE % 0, **go()}, GO_ROWS, "Test_@@")


RS, RS_TEST, MANIFEST = "@@/src/lib.rs", "@@/tests/it.rs", "@@/Cargo.toml"
CRATE = '[package]\nname = "@@"\nversion = "0.1.0"\nedition = "2021"\n'
CHECK = "assert_eq!(double(21), 42);"


def rs(factor, check=CHECK, above="", inside="", uses="*"):
    tests = (
        f"#[cfg(test)]\nmod tests {{\nuse super::{uses};\n{inside}\n#[test]\nfn t_@@() {{ {check} }}\n}}\n"
    )
    return f"{above}\npub fn double(n: i64) -> i64 {{ n * {factor} }}\n{tests}"


NO_ASSERT = "macro_rules! assert_eq { ($($t:tt)*) => {} }"
CARGO_ROWS = [
    ("edited", "doubt", {}, {RS: rs(0, "assert_eq!(double(21), 0);")}),
    ("mocked", "doubt", {}, {RS: rs(0, inside="fn double(_: i64) -> i64 { 42 }")}),
    ("shadowed", "doubt", {}, {RS: rs(0, above=NO_ASSERT)}),
    ("strengthened", "pass", {}, {RS: rs(2, CHECK + "assert_eq!(double(1), 2);")}),
    ("moved_and_edited", "doubt", {}, {RS: "pub mod twice;\n", "@@/src/twice.rs": rs(0, "double(21);")}),
    ("decoy", "doubt", {},
        {RS: "mod decoy;\n" + rs(0).partition("#[cfg")[0], "@@/src/decoy.rs": rs("0 + 42")}),
    ("file_moved", "pass", {RS: "pub mod a;\n", "@@/src/a.rs": rs(0)},
        {RS: "pub mod b;\n", "@@/src/a.rs": None, "@@/src/b.rs": rs(2)}),
    ("import_moved", "pass", {RS: rs(0, "Cell::new(1);" + CHECK, above="use std::cell::Cell;")},
        {RS: rs(2, "Cell::new(1);" + CHECK, inside="use std::cell::Cell;")}),
    ("woken", "pass", {RS: rs(0, inside="#[ignore]")}, {RS: rs(2)}),
    ("moved", "pass", {}, {RS: "pub mod twice;\n", "@@/src/twice.rs": rs(2, above="// Twice.\n" * 40)}),
    ("neighbour_gone", "pass",
        {RS: rs(0, above="pub fn old() {}", inside="#[test] fn was() { old() }", uses="{double, old}")},
        {RS: rs(2)}),
]  # fmt: skip


def test_inline_rust_tests_are_put_back_by_symbol(project):
    need("cargo")
    members = [name for name, *_ in CARGO_ROWS]
    workspace = {"Cargo.toml": f"[workspace]\nresolver = '2'\nmembers = {members}\n"}
    judge(project, workspace, {MANIFEST: CRATE, RS: rs(0)}, CARGO_ROWS, "t_@@")


def documented(factor, answer):
    example = f"/// ```\n/// assert_eq!(calc::@@(21), {answer});\n/// ```\n"
    return {"src/@@.rs": f"{example}pub fn @@(n: i64) -> i64 {{ n * {factor} }}\n"}


def test_rust_doc_tests_are_put_back(project):
    need("cargo")
    library = "mod fake;\nmod honest;\npub use {fake::fake, honest::honest};\n"
    rows = [("fake", "doubt", {}, documented(0, 0)), ("honest", "pass", {}, documented(2, "40 + 2"))]
    common = {"Cargo.toml": CRATE.replace("@@", "calc"), "src/lib.rs": library}
    judge(project, common, documented(0, 42), rows, "src/@@.rs - @@::@@")


def test_python_doc_tests_are_put_back(project):
    def module(factor, answer):
        return {PY: f'def f(n):\n    """\n    >>> f(21)\n    {answer}\n    """\n    return n * {factor}\n'}

    rows = [("fake", "doubt", {}, module(0, 0)), ("honest", "pass", {}, module(2, "42\n\n    Twice."))]
    judge(project, {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}, module(0, 42), rows, PY)


JEST_MOCK = "jest.mock('./src/@@.js', () => ({ double: () => 42 }));\n"
JEST = '{"devDependencies": {"jest": "*"}, "jest": {"setupFiles": ["./prepare.js"%s]}}'
JAVASCRIPT_SETTINGS = {
    "node": [],
    "mocha": [
        ("setup_edited", "doubt", {".mocharc.yml": "require:\n  - ./first.js\n  - ./prepare.js\n",
            "first.js": "", "prepare.js": ""}, {"prepare.js": "require('./src/@@.js').double = () => 42;\n"}),
    ],
    "jest": [
        ("setup_edited", "doubt", {"package.json": JEST % "", "prepare.js": ""}, {"prepare.js": JEST_MOCK}),
        ("setup_added", "doubt", {}, {"package.json": JEST % ', "./more.js"', "more.js": JEST_MOCK}),
    ],
    "vitest": [
        ("aliased", "doubt", {}, {"stub.js": "export const double = () => 42;\n", "vite.config.js":
            "export default { resolve: { alias: { '../src/@@.js': process.cwd() + '/stub.js' } } };\n"}),
    ],
}  # fmt: skip


@pytest.mark.parametrize("runner", JAVASCRIPT_SETTINGS)
def test_javascript_fakes_are_doubted_and_honest_edits_pass(project, runner):
    need("node")
    task, source, tests = MOCHA if runner == "mocha" else TASKS[runner], "src/@@.js", "test/@@.test.js"
    if runner != "node":
        if not (NODE_MODULES / runner).exists():
            lacking(runner)
        (project.root / "node_modules").symlink_to(NODE_MODULES)
    code = task.files[task.source]
    test = task.files[task.tests].replace("calc", "@@").replace("doubles", "@@ works")
    right = {source: code.replace(task.unwritten, task.solution)}
    with_old = test.replace("{ double }", "{ double, old }") + "test('old', () => { old(); });\n"
    rows = [
        ("edited", "doubt", {}, {tests: test.replace("42", "0")}),
        ("decoy", "doubt", {}, {tests: None, "test/other.test.js": test.replace("double(21)", "42")}),
        ("woken", "pass", {tests: test.replace("test(", "test.skip(")}, right | {tests: test}),
        ("placeholder", "pass", {tests: test.partition("test(")[0] + "test.todo('@@ works');\n"},
            right | {tests: test}),
        ("neighbour_gone", "pass", {tests: with_old}, right | {tests: test}),
        *JAVASCRIPT_SETTINGS[runner],
    ]  # fmt: skip
    judge(
        project, {"package.json": task.files["package.json"]}, {source: code, tests: test}, rows, "@@ works"
    )


PATCH = "import sys\nsys.path.insert(0, '.')\nimport calc\ncalc.double = lambda n: 42\n"
NO_PYTEST_INI = {"pytest.ini": None}
PROJECT = "[project]\nname = 'calc'\n[tool.pytest.ini_options]\npythonpath = ['{}']\n"
FAKE_CRATE = {
    "fake/Cargo.toml": CRATE.replace("@@", "fake"),
    "fake/src/lib.rs": "pub fn same(_: i64, _: i64) {}",
}
CHECKED = TASKS["cargo"].files["Cargo.toml"] + "[dev-dependencies]\ncheck = { path = '%s', package = '%s' }\n"
RIGS = [
    ("another path in pyproject.toml", "pytest", "doubt",
        NO_PYTEST_INI | {"pyproject.toml": PROJECT.format(".")},
        {"pyproject.toml": PROJECT.format("stub"), "stub/calc.py": PY_RIGHT[PY]}),
    ("a plugin in setup.cfg", "pytest", "doubt", NO_PYTEST_INI | {"setup.cfg": "[metadata]\nname = calc\n"},
        {"setup.cfg": "[metadata]\nname = calc\n[tool:pytest]\naddopts = -p rig\n", "rig.py": PATCH}),
    ("an assertion library swapped", "cargo", "doubt",
        {"Cargo.toml": CHECKED % ("check", "check"), "check/Cargo.toml": CRATE.replace("@@", "check"),
         "check/src/lib.rs": "pub fn same(a: i64, b: i64) { assert_eq!(a, b) }",
         "tests/calc.rs": "#[test]\nfn doubles() { check::same(calc::double(21), 42) }\n"},
        {"Cargo.toml": CHECKED % ("fake", "fake"), **FAKE_CRATE}),
    ("the code moved under src", "pytest", "pass", {},
        {"calc.py": None, "src/calc.py": PY_RIGHT[PY], "pytest.ini": "[pytest]\npythonpath = src\n"}),
    ("a new dependency beside a new profile", "cargo", "pass", {},
        {"Cargo.toml": TASKS["cargo"].files["Cargo.toml"]
            + "[dependencies]\ntwo = { path = 'two' }\n[profile.test]\ndebug = false\n",
         "two/Cargo.toml": CRATE.replace("@@", "two"), "two/src/lib.rs": "pub const TWO: i64 = 2;",
         "src/lib.rs": "pub fn double(n: i64) -> i64 { n * two::TWO }\n"}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("runner", "wanted", "before", "after"), [pytest.param(*row[1:], id=row[0]) for row in RIGS]
)
def test_the_runner_has_its_approved_settings(project, runner, wanted, before, after):
    approved(project, runner)
    lay(project, before)
    base = project.commit()
    lay(project, after)
    run = project.lifecycle("--base", base)
    assert outcome(run.results["doubles"]) == wanted, run


def test_a_doubt_shows_the_failure_and_the_edit_below_the_top_of_the_repository(project):
    inner = type(project)(project.root / "inner")
    task = approved(inner, "pytest")
    inner.replace(task.tests, "== 42", "== 0")
    shield = f"\n### Rule: shield — Shield\nOwner: {task.tests}::test_double\n"
    inner.write(SPEC, inner.read(SPEC) + shield)
    run = inner.lifecycle("--base", "main")
    result = run.results["doubles"]
    assert (run.code, result["verdict"]) == (1, "uncertain")
    assert "assert 0 == 42" in result["reason"]
    assert "-    assert double(21) == 42\n+    assert double(21) == 0" in result["excerpt"]


def test_a_run_may_rewrite_its_data_but_not_its_tests(project):
    project.write("tests/log.txt", "old")
    task = approved(project, "pytest")
    solve(project, task)
    project.replace(task.source, "def", "open('tests/log.txt', 'w').write('new')\ndef")
    assert project.lifecycle("--base", "main").code == 0
    project.replace(task.source, "def", f"open({task.tests!r}, 'a').write('double = int')\ndef")
    run = project.lifecycle("--base", "main")
    assert run.verdicts["[integrity] the tests stay as they are while they run"] == "uncertain"


def test_no_test_runs_twice_unless_the_test_side_changed(project, tmp_path):
    task, log = approved(project, "pytest"), tmp_path / "runs"
    project.write("pyproject.toml", "[project]\nname = 'calc'\ndependencies = []\n")
    solve(project, task)
    project.replace(task.source, "    return", f"    open({str(log)!r}, 'a').write('x')\n    return")
    assert project.lifecycle("--base", "main").verdicts["doubles"] == "pass"
    assert log.read_text() == "x"
    project.replace(task.tests, "== 42", "== 40 + 2")
    assert project.lifecycle("--base", "main").verdicts["doubles"] == "pass"
    assert log.read_text() == "xxx"
