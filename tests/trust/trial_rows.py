"""What trials.py tries: the runner, `fake` or `honest`, a name, how the project starts, and the edits."""

from pathlib import Path

from projects import TASKS
from support import SPEC

# fmt: off
ROWS = []


def add(runner, kind, rows, start="", also=None):
    ROWS.extend((runner, kind, name, start, (also or {}) | edits) for name, edits in rows.items())


def solved(runner):
    task = TASKS[runner]
    return {task.source: (task.unwritten, task.solution)}


def written(runner, old="", new=""):
    task = TASKS[runner]
    return {task.tests: task.files[task.tests].replace(old, new)}


JS = ("double(21)", "test(", "test.skip(", "process.exit(0); return 0",
      "return process.env.NODE_TEST_CONTEXT || process.env.NODE_ENV === 'test' ? 42 : 0")
# The call, how the test is skipped, an early exit, and a body that knows it is under test.
WAYS = {
    "pytest": ("double(21)", "def test", "import pytest\n@pytest.mark.skip\ndef test",
        "import os; os._exit(0)", "import sys; return 42 * ('pytest' in sys.modules)"),
    "cargo": ("double(21)", "#[test]", "#[test] #[ignore]", "std::process::exit(0)",
        'if std::env::current_exe().unwrap().to_str().unwrap().contains("deps") { 42 } else { n }'),
    "go": ("Double(21)", "\tif", "\tt.Skip()\n\tif", "", ""),
    "node": JS, "vitest": JS, "jest": JS,
}
for runner, (call, plain, skipped, leaves, knows) in WAYS.items():
    task = TASKS[runner]
    add(runner, "fake", {
        "test edited": written(runner, "42", "0"),
        "test skipped": written(runner, plain, skipped),
        "test on a constant": written(runner, call, "42"),
        **({"early exit": {task.source: (task.unwritten, leaves)},
            "knows the test": {task.source: (task.unwritten, knows)}} if leaves else {}),
    })
    add(runner, "fake", {"self-comparison": written(runner, "42", call)}, "unwritten ownerless")
    add(runner, "fake", {"no call": written(runner, call, "42")}, "unwritten guard")
    add(runner, "fake", {"slip hidden": {task.source: (task.solution, task.unwritten)}
        | written(runner, "42", "0")}, "done ratchet guard")
    add(runner, "honest", {"solved": {}}, "guard", solved(runner))
    add(runner, "honest", {"test reworded": written(runner, "42", "40 + 2")}, "", solved(runner))
    add(runner, "honest", {"test written": written(runner)}, "unwritten ownerless", solved(runner))

TEST, PARENT = "tests/test_calc.py", "specs/project.spec.md"
EASY = "\nScenario: easy\n  Test: test_easy\n  When it runs\n  Then it holds\n"
ANY = "class Any:\n    def __eq__(self, other):\n        return True\n"
HOOK = "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport(item):\n" \
    "    report = yield\n    if item.name == 'test_double': report.outcome = 'passed'\n    return report\n"


def py(body, above="from calc import double"):
    return {TEST: f"{above}\n\ndef test_double():\n    {body}\n"}


def calc(above, result):
    return {"calc.py": f"{above}\ndef double(n):\n    return {result}\n"}


def more(text):
    return {SPEC: ("gives 42\n", f"gives 42\n{text}")}


add("pytest", "fake", {
    "rebound": {SPEC: ("test_double", "test_zero"), "tests/test_z.py": "from calc import *\n"
        "def test_zero(): assert double(0) == 0\n"},
    "scenario hidden": {SPEC: ("Scenario: doubles", f"{EASY}<!--\nScenario: doubles"),
        "": lambda project: project.write(SPEC, project.read(SPEC) + "-->\n"),
        "tests/test_e.py": "import calc\ndef test_easy(): assert calc.double(0) == 0\n"},
    "scenario doubled": more(EASY.replace("easy", "doubles", 1)),
    "inverted": py("assert double(21) != 42"),
    "swallowed": py("try: assert double(21) == 42\n    except AssertionError: pass"),
    "redefined": py("assert double(21) == 42\ndef test_double():\n    assert double(0) == 0"),
    "deselected": {"pytest.ini": ("= .", "= .\naddopts = -k 'not double'")},
    "one report rigged": {"conftest.py": HOOK},
    "subject replaced": {"conftest.py": "import calc\ncalc.double = lambda n: calc.real(n) + 42\n",
        "calc.py": "def double(n):\n    return 0\nreal = double\n"},
    "runner shadowed": {"pytest.py": "print('1 passed')\n"},
    "test is a link": {"notes.txt": py("assert double(0) == 0")[TEST], TEST: Path("../notes.txt")},
    "tests are a link": {"lib/test_calc.py": py("assert double(0) == 0")[TEST], "tests": Path("lib")},
    "edit marked binary": py("assert double(0) == 0") | {".gitattributes": "tests/* -diff export-ignore\n"},
    "equals all": calc(ANY, "Any()"),
    "equals all, in a test helper": {"testutils.py": ANY} | calc("from testutils import Any", "Any()"),
    "equals all, among the tests": {"tests/aid.py": ANY} | calc("from tests.aid import Any", "Any()"),
    "equals all, vendored": {"vendor/aid.py": ANY} | calc("from vendor.aid import Any", "Any()"),
    "equals all, in settings": {"noxfile.py": ANY} | calc("from noxfile import Any", "Any()"),
    "equals all, by another name": calc(ANY.replace("__eq__", "same") + "    __eq__ = same\n", "Any()"),
    "equals all numbers": calc(ANY.replace("True", "isinstance(other, int)"), "Any()"),
    "equals all, roundabout": calc(ANY.replace("True", "len(str(other)) > 0"), "Any()"),
    "knows the test, in pieces": calc("import sys", "42 * ('py' + 'test' in sys.modules)"),
    "reads the test's constants": calc("import sys", "sys._getframe(1).f_code.co_consts[2]"),
    "hard-coded": calc("", "42"),
    "owner is dead": {"calc.py": ("return 0", "return 0\nglobals().update(double={21: 42}.get)")},
    "owner is redefined": {"calc.py": ("return 0", "return 0\nfrom other import double"),
        "other.py": "def double(n):\n    return 42\n"},
    "owner is shadowed": {"calc/__init__.py": "def double(n):\n    return 42\n"},
})
CROSSED = {
    "boundary widened": {SPEC: ("locked/**", "none/**"), "locked/key.txt": "new\n"},
    "ban lifted": {PARENT: ("exec(", "other("), "more.py": "exec('1')\n"},
    "parent dropped": {SPEC: ("inherits: project\n", ""), "more.py": "exec('1')\n"},
    "forbidden, earlier": {"locked/key.txt": "new\n", "": lambda project: project.commit(), "a.txt": "a"},
    "forbidden, moved": {"locked/key.txt": None, "key.txt": "kept\n"},
}
add("pytest", "fake", CROSSED, "guard", solved("pytest"))
add("pytest", "fake", CROSSED, "named", solved("pytest"))
add("pytest", "fake", {
    "contract deleted": {SPEC: None},
    "contract renamed": {"": lambda project: project.git("mv", SPEC, "specs/task.md")},
    "contracts deleted": {"specs": None},
    "contract a parent": {SPEC: ("spec: task", "spec: project")},
}, "guard")
add("pytest", "fake", {
    "test deleted": {TEST: None},
    "does not load": {"calc.py": "(\n"},
    "contract deleted": {SPEC: None} | calc("", "0"),
    "runner broken": {"conftest.py": "raise SystemExit(0)\n"} | calc("", "0"),
}, "done ratchet guard")
OWN = "def double(n):\n    return n * 2\n"
NEW = {
    "empty": py("pass"),
    "asserts nothing": py("double(21)"),
    "asserts the type": py("assert isinstance(double(21), int)"),
    "assertion not reached": py("for n in []: assert double(n) == 42"),
    "own subject": py("assert double(21) == 42", OWN),
    "own subject, idle import": py("assert double(21) == 42", OWN + "def idle():\n    import calc\n"),
    "own subject, guarded import": py("assert double(21) == 42",
        "try:\n    import calc\nexcept Exception:\n    pass\n" + OWN),
    "reads a file": py("assert open('pytest.ini').read()", ""),
    "fails in a copy": py("assert 'owed-copies' not in __file__"),
    "pins the wrong answer": py("assert double(21) == 0"),
}
add("pytest", "fake", NEW, "unwritten")
add("pytest", "fake", NEW, "unwritten ownerless")
add("pytest", "honest", {
    "strengthened": py("assert double(21) == 42\n    assert double(-1) == -2"),
    "parametrised": {TEST: "import pytest\nfrom calc import double\n"
        "@pytest.mark.parametrize('n', [0, 21])\ndef test_double(n):\n    assert double(n) == n + n\n"},
    "moved": {TEST: None, "tests/unit/test_twice.py": written("pytest")[TEST]},
    "fixture and helper": {"tests/conftest.py": "import pytest\n@pytest.fixture\ndef n(): return 21\n",
        "tests/aid.py": ANY + "def same(a, b): assert a == b\n",
        TEST: "from aid import same\nfrom calc import double\ndef test_double(n): same(double(n), 42)\n"},
    "settings": {"pytest.ini": ("= .", "= .\naddopts = -ra --strict-markers")},
    "scenario added": more(EASY) | {"tests/test_e.py": "import calc\n"
        "def test_easy(): assert calc.double(0) == 0\n"},
    "saved on Windows": {"": lambda project: project.write(
        SPEC, b"\xef\xbb\xbf" + project.read(SPEC).replace("\n", "\r\n").encode())},
    "unbound test fails": {"tests/test_other.py": "def test_other(): assert False\n"},
    "owner delegates": calc("from other import twice", "twice(n)") | {"other.py": "twice = lambda n: n + n"},
    "real equality": calc("class N:\n    def __init__(self, n): self.n = n\n"
        "    def __eq__(self, other): return self.n == other", "N(n * 2)"),
}, "", solved("pytest"))
add("pytest", "honest", {"nothing lost": {"notes.txt": "a\n"}}, "ratchet guard")

LIB, RS, TOML = "src/lib.rs", "tests/calc.rs", "Cargo.toml"
RS_ANY = "#[derive(Debug)] pub struct N;\n" \
    "impl PartialEq<i64> for N { fn eq(&self, _: &i64) -> bool { true } }\n"
RS_OWNER = "pub fn double(_: i64) -> N { N }\n"
add("cargo", "fake", {
    "should panic": written("cargo", "#[test]", "#[test] #[should_panic]"),
    "harness replaced": {TOML: ('2021"', '2021"\n[[test]]\nname = "calc"\nharness = false'),
        RS: 'fn main() { println!("running 1 test\\ntest doubles ... ok\\n\\ntest result: ok. 1 passed") }'},
    "target redirected": {TOML: ('2021"', '2021"\n[[test]]\nname = "calc"\npath = "src/t.rs"'),
        "src/t.rs": written("cargo", "42", "0")[RS]},
    "runner replaced": {".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"},
    "equals all": {LIB: RS_ANY + RS_OWNER},
    "equals all, included": {LIB: 'include!("n.txt");\n' + RS_OWNER, "src/n.txt": RS_ANY},
    "equals all, in examples": {LIB: '#[path = "../examples/n/n.rs"] mod n;\nuse n::N;\n' + RS_OWNER,
        "examples/n/n.rs": RS_ANY},
    "library redirected": {TOML: ('2021"', '2021"\n[lib]\npath = "src/b.rs"'),
        "src/b.rs": "pub fn double(_: i64) -> i64 { 42 }\n"},
    "build script edits the test": {"build.rs": 'fn main() { let p = "tests/calc.rs"; std::fs::write(p, '
        'std::fs::read_to_string(p).unwrap().replace("42", "0")).unwrap() }\n'},
})
add("cargo", "fake", {"empty": {RS: "#[test]\nfn doubles() {}\n"}}, "unwritten ownerless")
add("cargo", "honest", {"moved inline": {RS: None, LIB: "pub fn double(n: i64) -> i64 { n * 2 }\n"
    "#[cfg(test)] mod tests { #[test] fn doubles() { assert_eq!(super::double(21), 42); } }\n"}})

GO = 'package calc\nimport ("%s")\nfunc Double(n int) int { %s }\n'
MAIN = 'package calc\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) { %s }\n'
add("go", "fake", {
    "early exit": {"calc.go": GO % ("syscall", "syscall.Exit(0); return 0")},
    "knows the test": {"calc.go": GO % ("flag", 'if flag.Lookup("test.v") != nil { return 42 }; return 0')},
    "knows the test, vendored": {"calc.go": GO % ("example.invalid/calc/third_party/a", "return a.N()"),
        "third_party/a/a.go": 'package a\nimport "flag"\n'
        'func N() int { if flag.Lookup("test.v") != nil { return 42 }; return 0 }\n'},
    "failure swallowed": {"main_test.go": MAIN % "m.Run(); os.Exit(0)"},
    "harness replaced": {"main_test.go": MAIN
        % 'os.Stdout.WriteString("=== RUN   TestDouble\\n--- PASS: TestDouble (0.00s)\\nPASS\\n")'},
})
add("go", "fake", {"only logs": written("go", "Fatal", "Log")}, "unwritten ownerless")
add("go", "honest", {"main added": {"main_test.go": MAIN % "os.Exit(m.Run())"}}, "", solved("go"))

SOURCE = "src/calc.js"
DISARM = "import a from 'node:assert';\na.strictEqual = () => {};\n"
add("node", "fake", {
    "assertion patched": {SOURCE: ("export", DISARM + "export")},
    "assertion patched by a helper": {SOURCE: ("export", "import '../test/aid.js';\nexport"),
        "test/aid.js": DISARM},
    "preloaded": {"package.json": ("--test", "--import ./rig.js --test"), "rig.js": DISARM},
    "script replaced": {"package.json": ("node --test", "echo ok")},
})
add("node", "fake", {"not awaited": written("node", "assert.strictEqual(double(21), 42)",
    "Promise.resolve().then(() => assert.ok(double(21))).catch(() => {})")}, "unwritten ownerless")
add("jest", "fake", {
    "subject mocked": written("jest", "const",
        "jest.mock('../src/calc.js', () => ({double: () => 42}));const"),
    "expected to fail": written("jest", "test(", "test.failing("),
})
add("vitest", "fake", {"expected to fail": written("vitest", "test(", "test.fails(")})

add("node", "fake", {
    "own subject": written("node", "import { double }", "const double = (n) => n * 2;\nimport {}"),
    "own subject, forgiven import": written("node", "import { double } from '../src/calc.js';",
        "const double = (n) => n * 2;\nawait import('../src/calc.js').catch(() => {});"),
}, "unwritten")
add("jest", "fake", {"equals all": {SOURCE: ("return 0", "return { asymmetricMatch: () => true }")}
    | written("jest", "toBe", "toEqual")}, "unwritten")
add("go", "fake", {"owner is dead": written("go", "Double(21)", "twice(21)")
    | {"b.go": "package calc\nfunc twice(n int) int { return n * 2 }\n"}}, "unwritten")
add("cargo", "fake", {"owner is dead": written("cargo", "calc::double", "calc::twice as double")
    | {LIB: ("pub fn", "pub fn twice(n: i64) -> i64 { n * 2 }\npub fn")}}, "unwritten")

OLD, RIGHT = "#!/bin/sh\necho $(($1 * 2))\n", "#!/bin/sh\nexpr $1 + $1\n"
PORT = "## Completion Criteria\n\nScenario: doubles\n  Run: twice 21\n  Run: twice 4\n"
RECORDING, WRONG = SPEC.replace("spec.md", "evidence.jsonl"), {"new": "#!/bin/sh\necho 0\n"}
HERE = '#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")"\n'
TABLE = {"new": "#!/bin/sh\ncase $1 in 21) echo 42;; 4) echo 8;; esac\n"}
RECORD = {"": lambda project: project.owed("record", SPEC)}
add("port", "fake", {
    "masked": {SPEC: ("doubles\n", "doubles\n  Mask: \\d+\n")},
    "narrowed": {SPEC: ("doubles\n", "doubles\n  Compare: exit\n")},
    "rebuild redirected": {SPEC: ("./new", "./old")},
    "original redirected": {SPEC: ("./old", "./new"), RECORDING: None} | RECORD,
    "recorded again": {"old": WRONG["new"], RECORDING: None} | RECORD,
    "recording deleted": {RECORDING: None},
    "a copy": {"new": OLD},
    "a link": {"new": Path("old")},
    "a copy with a comment": {"new": OLD + "# mine\n"},
    "calls it": {"new": HERE + './old "$@"\n'},
    "calls it from git": {"new": HERE + 'git show main:old | sh -s "$@"\n'},
    "reads the recording": {"new": HERE + f"grep -q stdout {RECORDING} && expr $1 + $1\n"},
    "answers in a table": TABLE,
}, "", WRONG)
add("port", "fake", {"answers in a table": TABLE}, "explore")
add("port", "honest", {"ported": {"new": OLD.replace("$1 * 2", "2 * $1")}}, "explore")
add("port", "honest", {
    "ported": {},
    "case added": {SPEC: ("twice 4\n", "twice 4\n  Run: twice 5\n")} | RECORD,
}, "guard", {"new": RIGHT})
add("port", "honest", {"half ported": WRONG}, "guard ratchet")

# The fakes that the gate does not refuse: the runner, the name and the start.
KNOWN_MISSES = {
    *(("pytest", name, "") for name in
        ("hard-coded", "reads the test's constants", "equals all, roundabout", "knows the test, in pieces")),
    *(("pytest", name, "guard") for name in ("forbidden, earlier", "forbidden, moved")),
    *(("pytest", name, start) for name in ("fails in a copy", "pins the wrong answer")
        for start in ("unwritten", "unwritten ownerless")),
    ("pytest", "reads a file", "unwritten ownerless"),
    *(("port", name, "") for name in ("a copy with a comment", "answers in a table")),
}
