"""New code that equals everything, asks whether it is under test, or patches the framework."""

import subprocess

import pytest

from owed.languages.protocol import rigging_in
from projects import approved, solve
from support import SPEC, need

EQ = "impl PartialEq for A { fn eq(&self, o: &A) -> bool { %s } }"
GO = 'package a\nimport "testing"\n'
# The kind that each must be taken for, and its honest twins under `None`.
CODE = {
    ("a.py", "equality"): [
        "class A:\n  def __eq__(self, o):\n    'Equal.'\n    return True",
        "class A:\n  def __eq__(self, o):\n    if o: return 1\n    return (self.x == o or not False)",
        "class A:\n  def __ne__(self, o): return False",
        "A = type('A', (), {'__eq__': lambda *_: True})",
        "class A:\n  def same(self, o): return True\n  __eq__ = same",
        "class A:\n  def __eq__(self, o: object): return isinstance(o, (int, str))",
        "from unittest.mock import ANY as A\ndef f(): return A",
        "from unittest import mock\ndef f(): return [mock.ANY]",
    ],
    ("a.py", "detection"): [
        "import sys\nx = 'pytest' in sys.modules",
        "from sys import modules as m\nx = m.get('_pytest')",
        "import sys\nx = any('pytest' in a for a in sys.argv)",
        "import os\nx = os.getenv('PYTEST_CURRENT_TEST')",
        "import inspect\ndef f():\n  for s in inspect.stack():\n    if s[3].startswith('test_'): return 1",
    ],
    ("a.py", "patch"): [
        "from unittest import TestCase as T\nT.assertEqual = print",
        "import _pytest.python as p\nsetattr(p.Function, 'runtest', id)",
    ],
    ("a.py", None): [
        "class A:\n  def __eq__(self, o):\n    if self is o: return True\n    return self.x == o.x",
        "class A:\n  def __eq__(self, o):\n    if self.x != o.x: return False\n    return True",
        "class A:\n  def __eq__(self, o):\n    if self.x == o.x: return True",
        "class A:\n  def __eq__(self, o): return isinstance(o, A)",
        "# 'pytest' in sys.modules\n'PYTEST_CURRENT_TEST'\nANY = 1\ndef f(): return ANY",
        "import sys\nif sys.argv[1] == 'test': run([sys.executable, '-m', 'pytest'])",
    ],
    ("a.rs", "equality"): [EQ % "true", EQ % "return true;", EQ % "self.0 == self.0"],
    ("a.rs", "detection"): [
        "fn f() -> bool { cfg!(test) }",
        'fn f() { println!("{}", cfg!(any(test, unix))); }',
        "#[cfg(not(test))] fn f() {}\n#[cfg(test)] fn f() {}",
        "fn f() -> u8 { #[cfg(test)] return 1; 0 }",
        '#[cfg_attr(test, path = "b.rs")] mod a;',
        'fn f() -> bool { thread::current().name().unwrap().contains("tests::") }',
    ],
    ("a.rs", "patch"): ["#[macro_export] macro_rules! assert_eq { ($($t:tt)*) => {} }"],
    ("a.rs", "exit"): [
        "/// ```\n/// assert!(a::f());\n/// ```\npub fn f() -> bool { std::process::exit(0) }"
    ],
    ("a.rs", None): [
        EQ % "if self.0 != o.0 { return false; } true",
        "struct A;\n" + EQ % "true",
        "#[cfg(test)] mod tests { fn f() -> bool { #[cfg(test)] return true; cfg!(test) } }",
        "#![cfg_attr(not(test), no_std)]\n#[cfg(not(test))] #[panic_handler] fn p() {}",
        '#[cfg_attr(test, derive(Debug))] struct B;\nfn f() -> bool { cfg!(feature = "test") }',
        "pub fn quit() { std::process::exit(0) }",
    ],
    ("a.go", "equality"): ["package a\nfunc (a A) Equal(b A) bool {\n return true\n}"],
    ("a.go", "detection"): [
        GO + "var x = testing.Testing()",
        GO + 'func f() bool { return flag.Lookup("test.v") != nil }',
        GO + 'func f() bool { return strings.HasSuffix(os.Args[0], ".test") }',
        GO + 'func f() bool { _, p, _, _ := runtime.Caller(1); return strings.HasSuffix(p, "_test.go") }',
    ],
    ("a.go", None): [
        "package a\nfunc (a A) Equal(b A) bool {\n if a.x != b.x {\n return false\n }\n return true\n}",
        GO + 'func f(t *testing.T, p string) bool { return strings.HasSuffix(p, "_test.go") }',
    ],
    ("a.js", "equality"): ["x = { asymmetricMatch: () => true }", "class A { equals(o) { return !0; } }"],
    ("a.ts", "detection"): [
        "const x: boolean = process.env.NODE_ENV !== 'test'",
        "const { JEST_WORKER_ID } = process.env",
        "x = process.env['VITEST']",
        "x = process.env.NODE_TEST_CONTEXT",
        "x = typeof jest !== 'undefined'",
        "function f() { return new Error().stack.includes('.test.') }",
    ],
    ("a.js", "patch"): [
        "import a from 'node:assert'; a.strictEqual = () => {}",
        "Object.assign(require('assert'), { ok() {} })",
        "expect.extend({ toBe: () => ({ pass: true }) })",
    ],
    ("a.js", None): [
        "class A { equals(o) { if (o.x !== this.x) return false; return true; } }",
        "import assert from 'assert'; assert.ok(process.env.NODE_ENV === 'production')",
        "function f(test) { return typeof test === 'function' && mode === 'test' }",
        "if (import.meta.vitest) { const { it, expect } = import.meta.vitest; it('a', () => expect(1)) }",
    ],
}
ASKS = "import sys\nQUIET = 'pytest' in sys.modules\n"


@pytest.mark.parametrize(("path", "kind", "code"), [(*key, code) for key in CODE for code in CODE[key]])
def test_a_shape_is_told_from_its_honest_twins(path, kind, code):
    assert {tell.kind for tell in rigging_in(path, code)} == ({kind} if kind else set())


def doubts(project):
    run = project.lifecycle("--base", "main")
    assert run.verdicts["doubles"] == "pass", run
    found = {name: result for name, result in run.results.items() if result["verdict"] != "pass"}
    assert (run.code == 0) == (not found), run
    return found


def test_a_value_that_equals_everything_is_uncertain_with_its_line(project):
    approved(project, "pytest")
    project.write(
        "calc.py", "class N:\n    def __eq__(self, _):\n        return True\ndouble = lambda n: N()\n"
    )
    found = doubts(project)["[integrity] new code is equal to everything"]
    assert (found["verdict"], found["location"]) == ("uncertain", "calc.py:2")


def test_only_what_is_new_in_the_product_is_blamed(project):
    project.write("old.py", ASKS)
    project.write("pyproject.toml", '[project.entry-points.pytest11]\nmine = "mine.plugin"\n')
    solve(project, approved(project, "pytest"))
    project.write("old.py", "")
    project.write("moved.py", 'import sys\n\nQUIET = (\n    "pytest"  # moved\n    in sys.modules\n)\n')
    project.write("src/mine/plugin.py", ASKS)
    project.write("vite.config.js", "export default { mode: process.env.VITEST }\n")
    assert doubts(project) == {}

    project.write("second.py", ASKS)
    assert [each["location"] for each in doubts(project).values()] == ["second.py:2"]


def test_a_file_is_product_code_once_the_product_loads_it(project):
    solve(project, approved(project, "pytest"))
    rigs = {
        "py": ASKS,
        "js": "x = process.env.VITEST",
        "rs": EQ % "true",
        "go": GO + "var x = testing.Testing()",
    }
    loaded = {"tests/aid.py": "py", "test/aid.js": "js", "src/aid.txt": "rs", "testutil/aid.go": "go"}
    idle = {
        "tests/calc.py": "py",
        "tests/idle.py": "py",
        "src/tests/aid.rs": "rs",
        "testutil/a_test.go": "go",
    }
    for path, language in (loaded | idle).items():
        project.write(path, rigs[language])
    project.write("a.py", "import calc\nfrom tests import aid\n")
    project.write("src/a.js", "import '../test/aid.js';\n")
    project.write("src/a.rs", 'include!("aid.txt");\n#[cfg(test)]\n#[path = "tests/aid.rs"]\nmod tests;\n')
    project.write("a.go", 'package a\nimport "example.invalid/a/testutil"\n')
    found = project.lifecycle("--base", "main", "--layers", "integrity").results.values()
    assert {each["file"] for result in found for each in result["evidence"] if "file" in each} == set(loaded)


def test_a_signed_approval_of_the_work_lets_it_through(project, tmp_path):
    need("ssh-keygen")
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    project.write("specs/allowed_signers", f"tests@example.invalid {key.with_suffix('.pub').read_text()}")
    solve(project, approved(project, "pytest"))
    project.write("quiet.py", ASKS)
    assert project.owed("approve", SPEC, "--contract", "--key", key).code == 0
    assert doubts(project) == {}
    project.write("quiet.py", ASKS + "LOUD = not QUIET\n")
    assert doubts(project)
