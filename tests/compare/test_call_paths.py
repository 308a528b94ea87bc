import json
import re

import pytest

from owed.compare.call_path import search_target
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.records import mint, plain
from owed.tools.table import find_tool
from support import corpus_files

build = find_tool("build_call_path").call

# Each function's name starts with the answer for a search from it to `goal`.
TREES = {
    "python": {
        "lib/__init__.py": "from .core import goal\n",
        "lib/core.py": "def goal(): pass\n",
        "unclosed.py": "def unknown_unclosed(:\n    return 1\n",
        "raises.py": "from lib import goal\nclass E(Exception):\n def __init__(s): goal()\n"
        "def unknown_raise(): raise E\n",
        "broken.py": "def unknown_broken(): return 1\ndef (:\n",
        "app.py": """
import lib.core, math
from lib import goal as aim

build = find_tool("build_call_path").call
class A:
    def __init__(self): pass
    def only(self): aim()
    def both(self): aim()
    def found_self(self): self.only()
    @property
    def size(self): return aim()
class B(A):
    def both(self): pass
def found_alias(): aim()
def found_module(): lib.core.goal()
def found_typed():
    a = A()
    a.only()
def found_inner():
    def inner(): aim()
    inner()
def found_also_passed(): aim(); print(aim)
def not_found_plain(xs):
    # aim()
    xs.append(len("aim()"))
    return sorted(xs, key=lambda x: math.sqrt(x)), not_found_plain(xs)
def unknown_shadow(aim): aim()
def unknown_loop(xs):
    for aim in xs: aim()
def unknown_value(): return [aim]
def unknown_key(xs, key): return sorted(xs, key=key)
def unknown_method(x): x.both()
def unknown_property(x): return x.size
def unknown_getattr(x): getattr(x, "a")()
def unknown_lambda(): return lambda: aim()
@wrap
def unknown_decorated(): pass
""",
    },
    "operator": {"a.py": "def goal(): pass\nclass A:\n def __len__(s): goal()\ndef unknown_len(a): len(a)\n"},
    "script": {
        "lib.ts": "export function goal(): void {}\n",
        "whole.js": "const {goal} = require('./lib');\nconst go = () => goal();\nmodule.exports = go\n",
        "user.js": "const run = require('./whole');\nfunction found_whole_module() { run() }\n",
        "old.js": "const {goal} = require('./lib');\nfunction found_require() { goal() }\n",
        "app.ts": """import {goal as aim} from './lib.js'; import * as lib from './lib';
const found_arrow = () => aim();
function found_namespace() { lib.goal() }
class A { m() { aim() } found_this() { this.m() } }
function not_found_plain(xs: number[]) { console.log(xs.map(x => Math.abs(x))) }
function unknown_shadow({aim}) { aim() }
function unknown_callback(xs, f) { xs.map(f) }
function unknown_value() { return {aim} }
function unknown_index(t) { t['a']() }
""",
    },
    "go": {
        "go.mod": "module example.invalid/m\n",
        "lib/lib.go": "package lib\nfunc goal() {}\nfunc Go() { goal() }\n",
        "main.go": """package main
import ("fmt"; "example.invalid/m/lib")
type T struct{}
type I interface{ M() }
func (t *T) M() { lib.Go() }
func (t *T) found_receiver() { t.M() }
func found_package() { lib.Go() }
func not_found_plain(s string) { fmt.Println(len(s)) }
func unknown_interface(i I) { i.M() }
func unknown_shadow() { found_package := x; found_package() }
func unknown_value() any { return lib.Go }
""",
    },
    "rust": {
        "src/util.rs": "pub fn goal() -> u8 { 1 }\n",
        "src/main.rs": """mod util; use crate::util::goal; struct S;
impl S { fn m(&self) { goal(); } fn found_self(&self) { self.m() } }
fn found_path() { util::goal(); }
fn found_printed() { println!("{}", goal()); }
fn not_found_plain(s: &str) { println!("goal() {}", s.len()); }
fn unknown_macro() { mine!(goal()); }
fn unknown_shadow(goal: fn()) { goal() }
fn unknown_dynamic(x: &dyn T) { x.m() }
""",
    },
    "java": {
        "Lib.java": "class Lib { static void goal() {} Lib() { goal(); } }",
        "App.java": """class App {
void found_static() { Lib.goal(); }
void found_own() { found_static(); }
void not_found_plain(String s) { System.out.println(s.length()); }
void unknown_interface(Runnable r) { r.run(); }
Runnable unknown_reference() { return Lib::goal; }
}""",
        "Base.java": "class Base { void put(String s) {} }",
        "Sub.java": "class Sub extends Base { void put(int i) { Lib.goal(); }\n"
        'void unknown_inherited() { put(""); } }',
    },
    "c": {
        "lib.h": "void goal(void);\n#define GO() goal()\n#define NOW goal()\n",
        "lib.c": "void goal(void) {}\nstatic void step(void) { goal(); }\n",
        "app.c": """static void step(void) { puts("x"); }
void found_other_file(void) { goal(); }
void not_found_own_static(void) { step(); }
void unknown_macro(void) { GO(); }
void unknown_bare_macro(void) { NOW; }
void unknown_pointer(void (*goal)(void)) { goal(); }
void unknown_sort(int *a) { qsort(a, 1, 1, goal); }
""",
    },
    "constructor": {
        "a.cpp": "void goal() {}\nstruct C { C(int) { goal(); } };\n"
        "void unknown_copy(C &c) { new C(c); }\nvoid found_literal() { new C(1); }\n"
    },
    "cpp": {
        "o.h": "void o(int, int);\nvoid o(int) { n::goal(); }\nvoid unknown_overload() { o(1, 2); }\n",
        "overloads.cpp": """void ahead(int); void ahead(double d) { n::goal(); }
void unknown_same_count() { ahead(1); }
struct M { void put(int); void put(long) { n::goal(); } void unknown_member() { put(1); } };
void unknown_on_value() { M m; m.put(1); }
struct K { void get() const; void get() { n::goal(); } };
void unknown_constant(const K &k) { k.get(); }
void log(const char *) { n::goal(); }
void unknown_standard_name() { log(2.0); }
namespace far { void near(T); } void near(int) { n::goal(); }
void unknown_other_namespace(far::T t) { near(t); }
void system_too(int) { n::goal(); }
void unknown_other_count() { system_too(1, 2); }
void one(const A &, unsigned int = 2, char *c[] = 0);
void one(const A &a, unsigned int b, char *c[]) { n::goal(); }
void found_despite_prototype(A a) { one(a); }
""",
        "a.cpp": """namespace n { void goal() {} }
struct A { virtual void v() {} void m() { n::goal(); } void found_member() { m(); } };
struct B : A { void v() { n::goal(); } };
void found_typed() { A a; a.m(); }
int not_found_plain(int a) { return std::max(a, 1); }
void unknown_virtual(A *a) { a->v(); }
""",
    },
}


@pytest.mark.parametrize("language", TREES)
def test_each_kind_of_call_gets_its_answer(project, language):
    for path, text in TREES[language].items():
        project.write(path, text)
    names = re.findall(r"\b((found|not_found|unknown)_\w+)", "".join(TREES[language].values()))
    results = {name: search_target(project.root, name, "goal", None, 10) for name, _ in names}
    assert {name: result.status for name, result in results.items()} == dict(names)
    assert all(result.frontier.items for result in results.values() if result.status == "unknown")


def test_the_command_locates_each_call_and_keeps_evidence(project):
    project.write(
        "a.py", "def f():\n    g()\ndef g():\n    h()\ndef h(): pass\ndef k(a, b):\n    a()\n    b()\n"
    )
    found = project.owed("call-path", ".", "--from", "f", "--to", "h", "--format", "json")
    assert found.code == 0
    assert [edge["location"] for edge in found.json["paths"]["items"][0]["edges"]] == ["a.py:2", "a.py:4"]
    assert project.owed("show", found.json["evidence_id"]).json["normalized_result"]["status"] == "found"
    unknown = project.owed("call-path", "a.py", "--from", "k", "--to", "h", "--limit", 1)
    assert unknown.code == 1
    assert "(1 of 2)" in unknown.stdout and "a.py:7" in unknown.stdout and "--offset 1" in unknown.stdout
    assert search_target(project.root, "f", "h", 1, 10).status == "unknown"


def test_a_name_must_mean_one_function(project):
    for path in ("a.py", "b.py"):
        project.write(path, "def f(): pass\n")
    for name, message in (("f", "a.py::f, b.py::f"), ("g", "no function `g`")):
        with pytest.raises(OwedError, match=message):
            search_target(project.root, name, "a.py::f", None, 10)
    assert search_target(project.root, "b.py::f", "a.py::f", None, 10).status == "not_found"


def dossier(address, *callees, complete=True):
    lists = "assembly comments callers referenced_strings referenced_names basic_blocks incoming_references"
    result = {
        **{key: {"items": [], "total": 0} for key in (*lists.split(), "outgoing_references")},
        "procedure": {"address": address, "name": "f", "signature": None, "locals": []},
        "instruction_scan": {"scanned": 1, "truncated": False},
        "pseudocode": {"text": "", "total_chars": 0},
        "callees": {
            "items": [{"address": each, "name": "g"} for each in callees],
            "total": len(callees) if complete else None,
        },
    }
    record = plain(
        mint(
            predicate_type="rea.analysis/v2",
            operation="analyze_function",
            parameters={"procedure": "f"},
            result=result,
            authority="shipped-artifact",
        )
    )
    del record["evidence_id"]
    record["subject"] = {"digest": {"sha256": "c" * 64}, "format": "elf", "architecture": "x86_64"}
    record["evidence_id"] = "ev_" + digest(record)
    record["subject"] |= {"name": "program", "local_path": "/program"}
    return record


def test_dossiers_prove_absence_only_when_all_are_there_and_complete(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def status(*functions, **options):
        return build({"functions": list(functions), "start": "0x01", "goal": "0x3", **options}).status

    start = dossier("0x1", "0x2")
    assert status(start, dossier("0x2", "0x3")) == "found"
    assert status(start, dossier("0x2")) == "not_found"
    assert status(start) == status(start, dossier("0x2", complete=False)) == "unknown"
    assert status(dossier("0x1", "0x2", "0x3"), dossier("0x2", "0x3"), max_paths=1) == "truncated"
    for functions in ((start, start), (dossier("0x2"),), (start, [])):
        with pytest.raises(OwedError, match="dossier"):
            status(*functions)


@pytest.mark.parametrize("file", corpus_files("rea-comparisons/build_call_path", "*.json"))
def test_the_tool_agrees_with_the_corpus(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vector = json.loads(file.read_text())
    expected = vector["expect"]
    if expected.get("error"):
        with pytest.raises(OwedError):
            build(vector["request"])
        return
    result = build(vector["request"])
    assert (result.status, result.shortest_hops) == (expected["status"], expected["shortest_hops"])
    assert [[node.address for node in path.nodes] for path in result.paths.items] == [
        [node["address"] for node in path["nodes"]] for path in expected["paths"]["items"]
    ]


_USER = (
    "def goal(): pass\ndef reads(x): return x.size\ndef appends(x): x.append(1)\n"
    "class A:\n def go(self): self.step()\n def step(self): pass\n"
)
_METHODS = "class B(A):\n  def size(s): pass\n  async def append(s): pass\n  def step(s): pass\n"


@pytest.mark.parametrize(
    ("other", "doubts"),
    [
        (_METHODS, {"reads", "appends", "go"}),
        (f"# '''\nx = '\"\"\"'\n{_METHODS}", {"reads", "appends", "go"}),
        (_METHODS.replace("\n", "\r\n"), {"reads", "appends", "go"}),
        (f'"""\\"""\n{_METHODS}"""\n', set()),
        (f"r'''\n{_METHODS}'''\n", set()),
        ("class size: pass\n", set()),
        ("class size: pass\nx = size = \\\n lambda: 1\n", {"reads"}),
        ("class B(A): pass\nif B:\n  def step(): pass\n  def append(): pass\n", set()),
        ("class B:\n  def step(s): pass\n", set()),
        ("class B:\n  def other(s):\n    def step(): pass\n", {"go"}),
    ],
)
def test_a_file_off_the_path_raises_doubt_only_by_what_it_defines(tmp_path, other, doubts):
    (tmp_path / "user.py").write_text(_USER)
    (tmp_path / "other.py").write_bytes(other.encode())
    for start in ("reads", "appends", "go"):
        status = search_target(tmp_path, start, "goal", None, 1).status
        assert status == ("unknown" if start in doubts else "not_found"), start
