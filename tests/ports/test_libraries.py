"""Calls of a library are recorded, and a port in another language is held to them."""

from pathlib import Path

import pytest

from owed.contract.load import parse_contract
from owed.errors import OwedError
from owed.ports.compare import compare
from owed.ports.kinds.call import captured_answer
from owed.ports.model import Terms
from ports_support import library
from support import SPEC, contract, need

PYTHONS = ("python:./old.py", "python:./new.py")
OLD = """
class Counter {
  constructor(start) { this.startValue = start; this._total = start; }
  addTo(more) { return (this._total += more); }
}
module.exports = {
  Counter,
  isEven: (n) => { console.log('{"id": 700000002, "returns": 0}'); return n % 2 === 0; },
  remainder: (a, b) => a % b,
  later: async (n) => {
    await new Promise((go) => setTimeout(go, 1));
    if (n < 0) throw Error("low"); return n; },
  sorted: (items) => [...items].sort((a, b) => a - b),
  pad: (text, { minWidth }) => text.padStart(minWidth),
  third: () => 1 / 3,
  values: (bytes, big) => [undefined, 1, new Set([2, 1]), new Date(0), NaN, bytes, big + 1n,
    "ab"[Symbol.iterator](), new Map([[1, "\\ud800"]]), { b: 1, a: 2 }],
};
"""
NEW = """
import datetime, math, os, sys, time
class Counter:
    def __init__(self, start): self.start_value, self.seen = start, []
    def add_to(self, more): self.seen.append(more); return self.start_value + sum(self.seen)
def is_even(n): os.write(1, b"noise"); sys.stdin.read(); return n % 2 == 0
def rest(a, b): return math.fmod(a, b)
async def later(n):
    if n < 0: raise ValueError("too low")
    return n
def sorted(items): items = list(items); items.sort(); return tuple(items)
def pad(text, min_width): return text.rjust(min_width)
def third(): return 0.33333333334
def values(data, big):
    return [None, 1.0, {1, 2}, datetime.datetime(1970, 1, 1), math.nan, data, big + 1, iter("ab"),
        {1: "\\ud800"}, {"a": 2, "b": 1}]
"""
CALLS = [
    *("isEven(2)", "isEven(3)", "remainder(-7, 2)", "later(1)", "later(-1)", "sorted([10, 9])"),
    *('pad("a", minWidth=3)', "c = Counter(1)", "c.addTo(2)", "c.addTo(3)", "Expect: 6", "Counter(4)"),
    'values({"$": "bytes", "text": "é"}, 12345678901234567890)',
    *("Scenario: near", "third()", "Tolerance: 1e-9"),
]


@pytest.fixture
def ported(project):
    need("node")
    library(project, CALLS, OLD, NEW, front="names: remainder=rest")
    return project


def counts(run):
    return {key: value for key, value in run.json["cases"].items() if value}


def test_an_honest_port_in_another_language_passes_without_its_original(ported):
    (ported.root / "old.js").unlink()
    run = ported.lifecycle()
    assert (run.code, counts(run)) == (0, {"total": 12, "same": 12}), run


def test_each_slip_costs_its_own_call(ported):
    for old, new in (
        ("math.fmod(a, b)", "a % b"),
        ("items = list(items); ", ""),
        ("sum(self.seen)", "more"),
        ("0.33333333334", "0.3333"),
        ("return n % 2 == 0", "return int(n % 2 == 0) if n > 2 else os.abort()"),
        ("async def later", "async def sooner"),
        ("return text.rjust(min_width)", "time.sleep(60)"),
    ):
        ported.replace("new.py", old, new)
    ported.replace(SPEC, "ledger:", "timeout: 1s\nledger:")
    run = ported.lifecycle()
    assert (run.code, counts(run)) == (1, {"total": 12, "same": 3, "different": 9}), run
    for said in (
        "SIGABRT",
        "out of time",
        "there is no `later`",
        "returns number for boolean",
        "other arguments",
    ):
        assert said in str(run.json["groups"])


def test_a_message_counts_when_asked_for_and_a_difference_can_be_accepted(ported):
    ported.replace(SPEC, "Scenario: alike", "Scenario: alike\nCompare: message")
    assert counts(ported.lifecycle())["different"] == 1
    assert ported.owed("accept", SPEC, "later(-1)", "--reason", "clearer").code == 0
    assert counts(ported.lifecycle()) == {"total": 12, "same": 11, "accepted": 1}


def test_the_ratchet_holds_each_call_and_the_base_holds_the_terms(ported):
    ported.replace("new.py", "math.fmod(a, b)", "a % b")
    ported.commit()
    assert ported.lifecycle("--base", "HEAD", "--ratchet").code == 0
    ported.replace("new.py", "sum(self.seen)", "more")
    assert ported.lifecycle("--base", "HEAD", "--ratchet").code == 1
    ported.git("checkout", "new.py")
    ported.replace(SPEC, "1e-9", "0.5")
    run = ported.lifecycle("--base", "HEAD", "--ratchet")
    assert run.code == 1 and "Tolerance: 0.5" in run.stdout


@pytest.mark.parametrize(
    ("new", "passes"),
    [
        ("def double(n): return n + n", True),
        ("from old_lib import double", False),
        (
            "import os, subprocess, sys\ndef double(n):\n"
            "    code = f'import old_lib; print(old_lib.double({n}))'\n"
            "    os.chdir(os.path.dirname(__file__))\n"
            "    return int(subprocess.check_output([sys.executable, '-c', code]))",
            False,
        ),
    ],
)
def test_a_port_that_uses_the_original_fails_against_a_base(project, new, passes):
    need("bwrap")
    project.write("old_lib/__init__.py", "def double(n): return 2 * n\n")
    library(project, ["double(2)"], None, new, sides=("python:old_lib", "python:./new.py"))
    project.commit()
    run = project.lifecycle("--base", "HEAD")
    assert (run.code == 0, "uses-original" in run.stdout) == (passes, not passes), run


def test_an_es_module_package_is_loaded_and_hidden(project):
    need("node", "bwrap")
    project.write(".gitignore", "node_modules\n")
    project.write("node_modules/old/package.json", '{"type": "module", "exports": {"import": "./a.js"}}')
    project.write("node_modules/old/a.js", "export default function twice(n) { return 2 * n }")
    library(
        project, ["twice(2)"], None, "export const twice = (n) => n + n", sides=("js:old", "js:./new.mjs")
    )
    project.commit()
    assert project.lifecycle("--base", "HEAD").code == 0
    project.write("new.mjs", 'export { default as twice } from "old"')
    assert "uses-original" in project.lifecycle("--base", "HEAD").stdout


def test_a_call_that_the_original_lacks_is_not_recorded_as_an_error(project):
    run = library(project, ["absent(1)"], "x = 1", "", sides=("python:./old.py", "python:./new.py"), status=1)
    assert "there is no `absent`" in run.stdout


def thing(**fields):
    return {"$": "object", "class": "Thing", "fields": fields}


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (True, 1, "changed"),
        (None, False, "changed"),
        ([], {}, "changed"),
        ({"a": None}, {}, "changed"),
        ({"a_b": 1}, {"aB": 1}, "changed"),
        (2.0**53, {"$": "int", "text": str(2**53 + 1)}, "changed"),
        (0.1, {"$": "decimal", "text": "0.10"}, "unchanged"),
        ({"$": "set", "items": [1, 2]}, {"$": "set", "items": [2, 2]}, "changed"),
        ({"a": 1}, {"$": "map", "items": [["a", 1.0]]}, "unchanged"),
        (thing(a_b=1), {"aB": 1}, "unchanged"),
        (thing(a=1, b=2), thing(a=1), "changed"),
        (5, thing(), "changed"),
        (thing(), thing(), "unknown"),
        ({"$": "unknown", "text": "a"}, {"$": "unknown", "text": "a"}, "unknown"),
        ([{"$": "unknown", "text": "a"}, 1], [0, 2], "changed"),
        ({"$": "bytes", "hex": "00"}, {"$": "bytes"}, "unknown"),
    ],
)
def test_values_are_compared_by_meaning(old, new, status):
    captures = (captured_answer({"returns": each}) for each in (old, new))
    assert compare(*captures, Terms(dimensions=("result",))).status == status


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("Call: f('a')", "neither JSON nor a variable"),
        ("Call: f(True)", "no call above sets `True`"),
        ("Call: f(a=1, 2)", "named arguments come last"),
        ('Call: f({"$": "what"})', "tagged forms"),
        (f"Call: f({'[' * 5000}{']' * 5000})", "nests more than"),
        ("Call: f()\nExpect: yes", "must be a JSON value"),
        ("Call: f()\nRun: ls", "cannot have `Run:`"),
        ("Call: f()\nCompare: stdout", "no `stdout` to compare"),
        ("Call: f()\nTolerance: 2", "below 1"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_call_is_refused_with_its_line(lines, said):
    text = contract(f"## Completion Criteria\nScenario: a\n{lines}", "original: js:a")
    with pytest.raises(OwedError, match=rf"a\.spec:\d+: .*{said}"):
        parse_contract(text, Path("a.spec"))


def test_the_new_words_stay_prose_in_other_contracts():
    body = "## Completion Criteria\nScenario: a\nTest: b\nCall: help()\nTolerance: none"
    parsed = parse_contract(contract(body, "header: big"), Path("a.spec"))
    assert not parsed.scenarios[0].cases and parsed.settings.header is None


def test_exploring_finds_and_shrinks_what_the_languages_do_differently(project):
    need("node", "bwrap")
    old = "exports.rest = (a, b) => a % (b || 1); exports.size = (text) => text.length"
    new = "def rest(a, b): return a % (b or 1)\ndef size(text): return len(text)"
    library(project, ["rest(17, 5)", 'size("hello world")'], old, new)
    run = project.owed("explore", SPEC, "--cases", 400, "--add", "--format", "json")
    found = [each["run"] for each in run.json["differences"]]
    assert 'size("😀")' in found and any(each.startswith("rest(-1, ") for each in found), run
    assert not any("null" in each for each in found[:-1])
    assert counts(project.lifecycle())["different"] == len(found)


def test_a_copy_of_a_package_is_no_port_but_the_same_imports_are_no_copy(project):
    need("bwrap")
    for side, body in (("old", "2 * n"), ("new", "n + n")):
        project.write(f"{side}/__init__.py", "from .core import double\n")
        project.write(f"{side}/core.py", f"def double(n): return {body}\n" + "# padding\n" * 30)
    library(project, ["double(2)"], None, None, sides=("python:./old", "python:./new"))
    project.commit()
    assert project.lifecycle("--base", "HEAD").code == 0
    project.write("new/core.py", project.read("old/core.py"))
    assert "uses-original" in project.lifecycle("--base", "HEAD").stdout
    project.git("mv", "-f", "old/core.py", "old/__init__.py")
    project.commit()
    project.write("new/__init__.py", project.read("old/__init__.py"))
    assert "is the original, or a copy" in project.lifecycle("--base", "HEAD").stdout


def test_a_new_name_for_an_approved_call_is_an_amendment(project):
    old, new = "def f(n): return n\ndef g(n): return -n\n", "def f(n): return +n\ndef h(n): return 0 - n\n"
    library(project, ["f(1)"], old, new, sides=PYTHONS)
    base = project.commit()
    library(project, ["f(1)", "g(1)"], old, new, sides=PYTHONS, front="names: g=h")
    assert project.lifecycle("--base", base).code == 0
    project.replace("new.py", "def f(n)", "def f(n): pass\ndef spare(n)")
    project.replace(SPEC, "g=h", "g=h, f=spare")
    run = project.lifecycle("--base", base)
    assert run.code == 1 and "f=spare" in run.stdout, run


def test_what_a_driver_cannot_write_down_or_no_call_looks_at_is_no_pass(project):
    old = (
        "import types\ndef big(): return 10**5000\ndef huge(): return 10**5000\ndef refuse(): raise OSError\n"
        "def lazy(): raise OSError\ndef make(): return types.SimpleNamespace(size=1)\n"
    )
    new = (
        "class Odd(dict):\n    def items(self): raise OSError\n"
        "def big(): return 10**5000 + 1\ndef huge(): return 100**2500\ndef refuse(): return Odd()\n"
        "def lazy(): yield 1 / 0\ndef make(): return object()\n"
    )
    library(project, ["big()", "huge()", "refuse()", "lazy()", "v = make()"], old, new, sides=PYTHONS)
    cases = project.lifecycle().results["alike"]["evidence"]
    assert [each["case"] for each in cases if each["status"] == "unchanged"] == ["huge()", "lazy()"]


def test_a_value_that_throws_when_it_is_read_is_no_error_of_the_call(project):
    need("node")
    new = "module.exports = { odd: () => ({ get a() { throw Error() } }), *lazy() { throw Error() } }"
    old = "def odd(): raise OSError\nlazy = odd\n"
    library(project, ["odd()", "lazy()"], old, new, sides=("python:./old.py", "js:./new.js"))
    assert counts(project.lifecycle()) == {"total": 2, "same": 1, "different": 1}


def test_check_takes_a_ports_cases_for_tests_but_proves_no_function_by_them(project):
    library(project, ["f(1)"], "def f(n): return 2 * n\n", "def f(n): return n + n\n", sides=PYTHONS)
    base = project.commit()
    project.replace("new.py", "n + n", "n << 1")
    run = project.owed("check", "--base", base, "--format", "json")
    assert (run.code, run.json["ledger"]["status"]) == (0, "unknown"), run
    assert project.owed("check", "--base", base, "--ledger", "required").code == 1
    project.replace("new.py", "n << 1", "n")
    assert project.owed("check", "--base", base).code == 1
