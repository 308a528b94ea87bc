"""The same small task for each runner: `double` is unwritten on main, and its approved test waits for it."""

import sysconfig
import venv
from pathlib import Path
from typing import NamedTuple

from support import REPOSITORY, lacking, need

NODE_MODULES = REPOSITORY / ".ci/js/node_modules"


class Task(NamedTuple):
    tools: tuple
    source: str
    tests: str
    owner: str
    selector: str
    unwritten: str
    solution: str
    files: dict


def _javascript(runner, header, check, module):
    exported = "export function double(n) {\n  return 0;\n}\n"
    required = "function double(n) {\n  return 0;\n}\nmodule.exports = { double };\n"
    load = (
        "import { double } from '../src/calc.js';"
        if module
        else "const { double } = require('../src/calc.js');"
    )
    script = "node --test" if runner == "node" else runner
    needs = "" if runner == "node" else f', "devDependencies": {{"{runner}": "*"}}'
    kind = "module" if module else "commonjs"
    files = {
        "package.json": f'{{"type": "{kind}", "scripts": {{"test": "{script}"}}{needs}}}\n',
        "src/calc.js": exported if module else required,
        "test/calc.test.js": f"{header}{load}\n\ntest('doubles', () => {{\n  {check};\n}});\n",
    }
    return Task(
        ("node",), "src/calc.js", "test/calc.test.js", "double", "doubles", "return 0", "return n * 2", files
    )


TASKS = {
    "pytest": Task(
        (), "calc.py", "tests/test_calc.py", "double", "test_double", "return 0", "return n * 2",
        {
            "pytest.ini": "[pytest]\npythonpath = .\n",
            "calc.py": "def double(n):\n    return 0\n",
            "tests/test_calc.py": "from calc import double\n\n\n"
            "def test_double():\n    assert double(21) == 42\n",
        },
    ),
    "cargo": Task(
        ("cargo",), "src/lib.rs", "tests/calc.rs", "double", "doubles", "n * 0", "n * 2",
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn double(n: i64) -> i64 {\n    n * 0\n}\n",
            "tests/calc.rs": "use calc::double;\n\n"
            "#[test]\nfn doubles() {\n    assert_eq!(double(21), 42);\n}\n",
        },
    ),
    "go": Task(
        ("go",), "calc.go", "calc_test.go", "Double", "TestDouble", "return 0", "return n * 2",
        {
            "go.mod": "module example.invalid/calc\n\ngo 1.19\n",
            "calc.go": "package calc\n\nfunc Double(n int) int {\n\treturn 0\n}\n",
            "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestDouble(t *testing.T) {\n'
            '\tif Double(21) != 42 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
        },
    ),
    "node": _javascript(
        "node", "import test from 'node:test';\nimport assert from 'node:assert';\n",
        "assert.strictEqual(double(21), 42)", True,
    ),
    "vitest": _javascript(
        "vitest", "import { test, expect } from 'vitest';\n", "expect(double(21)).toBe(42)", True
    ),
    "jest": _javascript("jest", "", "expect(double(21)).toBe(42)", False),
}  # fmt: skip
MOCHA = _javascript(
    "mocha",
    "const test = Object.assign(it, { todo: it });\n",
    "require('assert').strictEqual(double(21), 42)",
    False,
)


def approved(project, runner, sections="", front=""):
    """Write the task and its contract, commit them on main, and start a branch."""
    task = TASKS[runner]
    need(*task.tools)
    if runner in ("vitest", "jest"):
        if not (NODE_MODULES / runner).exists():
            lacking(runner)
        (project.root / "node_modules").symlink_to(NODE_MODULES)
    for path, content in task.files.items():
        project.write(path, content)
    project.write(".gitignore", "__pycache__/\ntarget/\nCargo.lock\nnode_modules\n")
    rule = f"### Rule: double — Doubling\nOwner: {task.source}::{task.owner}\n"
    scenario = f"Scenario: doubles\n  Test: {task.selector}\n  When 21 is doubled\n  Then it gives 42\n"
    project.spec(f"{sections}\n## Completion Criteria\n{rule}\n{scenario}", front)
    branch(project)
    return task


def environment(folder):
    """A virtual environment that has pytest, and its site-packages."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    for pattern in ("pytest", "_pytest", "pluggy*", "iniconfig", "packaging", "pygments", "py.py"):
        for entry in Path(sysconfig.get_path("purelib")).glob(pattern):
            (site / entry.name).symlink_to(entry)
    return site


def branch(project):
    project.commit("Approve the contract")
    project.git("switch", "--quiet", "--create", "work")


def solve(project, task):
    project.replace(task.source, task.unwritten, task.solution)
