"""A library's contract is drafted from its exports, and filled from its own tests."""

import pytest

from ports_support import library
from support import SPEC, need

OLD = "def double(n): return add(n, n)\ndef add(a, b=0): return a + b\ndef to_text(n): return str(n)\n"
SUITE = """
import pytest
from old import add, double

def test_all():
    assert double(2) == double(2) == 4 and add(1, b=2) == 3
    with pytest.raises(TypeError):
        add(1, "a")
    with pytest.raises(TypeError):
        double(object())
"""


def test_a_draft_has_a_rule_for_each_export_and_the_suite_fills_them(project):
    need("node")
    project.write("old.py", OLD)
    project.write("test_old.py", SUITE)
    project.write(
        "new.js",
        "function double(n) { return 2 * n }\nfunction toText() {}\nmodule.exports = { double, toText }",
    )
    run = project.owed("init", "--name", "task", "--original", "python:old", "--rebuild", "js:./new.js")
    assert run.code == 0 and "lacks 1 of 3 exports: add" in run.stdout, run
    assert "Owner: new.js::toText" in project.read(SPEC)
    seen = project.owed("capture", SPEC, "--format", "json", "--", "pytest", "-q").json
    assert (seen["seen"], seen["added"], seen["duplicates"], seen["not_kept"][0]["count"]) == (5, 3, 1, 1), (
        seen
    )
    text = project.read(SPEC)
    assert (
        text.index("Rule: add")
        < text.index("add(1, b=2)")
        < text.index("Rule: double")
        < text.index("double(2)")
    )
    run = project.lifecycle()
    assert (run.json["cases"]["same"], run.json["cases"]["different"]) == (1, 2), run
    assert project.owed("capture", SPEC, "--format", "json", "--", "pytest", "-q").json["known"] == 3


@pytest.mark.parametrize(
    ("main", "files"),
    [
        (
            "old.js",
            {
                "twice.js": "module.exports = (n) => 2 * n",
                "old.js": "const twice = require('./twice'); exports.twice = twice\n"
                "exports.four = () => twice(2)",
                "suite.js": "require('./twice')(3); require('./old').four()",
            },
        ),
        (
            "old.mjs",
            {
                "old.mjs": "export const twice = (n) => 2 * n, four = () => twice(2), other = 1",
                "suite.js": "import('./old.mjs').then(({ twice, four }) => [twice(3), four()])",
            },
        ),
    ],
)
def test_only_the_outermost_calls_of_a_javascript_suite_become_cases(project, main, files):
    need("node")
    for name, text in files.items():
        project.write(name, text)
    library(project, ["twice(1)"], None, None, sides=(f"js:./{main}", "python:./new.py"))
    run = project.owed("capture", SPEC, "--format", "json", "--", "node", "suite.js")
    assert (run.code, run.json["seen"]) == (0, 2), run
    assert "Call: twice(3)" in project.read(SPEC) and "Call: four()" in project.read(SPEC)


@pytest.mark.parametrize(
    ("side", "code"),
    [
        (
            "python:./old.py",
            "def sign(n):\n    if n < 0:\n        return -1\n    return 1\ndef other():\n    return 0\n",
        ),
        (
            "js:./old.js",
            "exports.sign = (n) => {\n  if (n < 0)\n    return -1\n  return 1\n}\nexports.other = () => 0\n",
        ),
    ],
    ids=("python", "js"),
)
def test_coverage_counts_exports_and_growing_reaches_more_lines(project, side, code):
    need("node", "bwrap")
    source = side.partition(":")[2]
    library(project, ["sign(3)"], code, None, sides=(side, "python:./new.py"), front=f"source: {source}")
    before = project.owed("coverage", SPEC, "--format", "json").json
    assert before["surface"] == {"total": 2, "covered": 1, "uncovered": ["other"]}
    run = project.owed("explore", SPEC, "--grow", "--cases", 20, "--format", "json")
    assert "Call: sign(-" in project.read(SPEC), run
    after = project.owed("coverage", SPEC, "--format", "json").json
    assert after["lines"]["covered"] == before["lines"]["covered"] + 1
