import pytest

from owed.checks.owners import Owners
from owed.model.contract import Rule
from owed.repo.tree import Tree

MARKED = {
    "a.py": "# owed: owns t.r\n# More.\n@cache\ndef f():\n    return 1\n",
    "b.py": "@cache\n# owed: owns t.r\ndef f():\n    return 1\n",
    "a.rs": "// owed: owns t.r\n/// Doc.\n#[inline]\npub fn f() {}\n",
    "b.rs": "#[inline]\n// owed: owns t.r\npub fn f() {}\n",
    "a.go": "package a\n\n// owed: owns t.r\nfunc f() {}\n",
    "a.ts": "/**\n * owed: owns t.r\n */\nexport const f = () => 1;\n",
    "a.c": "/* owed: owns t.r */\nstatic int f(void) { return 1; }\n",
    "a.cpp": "// owed: owns t.r\nint f(int a) { return 1; }\nint f() { return 2; }\n",
    "A.java": "class A {\n  // owed: owns t.r\n  @Override\n  int f() { return 1; }\n}\n",
}


def ownership(project, **fields):
    return Owners(Tree(project.root)).of("t.r", Rule(id="r", name="", line=1, **fields))


@pytest.mark.parametrize("path", MARKED)
def test_a_definition_named_both_ways_is_one_owner_with_either_line_end(project, path):
    project.write(path, MARKED[path])
    symbol = "A::f" if path == "A.java" else "f"
    (marked,) = ownership(project).owners
    assert ownership(project, owner=f"{path}::{symbol}").owners == (marked,)
    project.write(path, MARKED[path].replace("\n", "\r\n").encode())
    assert Owners(Tree(project.root)).digest(path, symbol) == marked.sha256


def test_only_comments_in_code_mark_whether_committed_or_not(project):
    for number in range(120):
        project.write(f"pad/{number}.py", "")
    project.write("a.py", MARKED["a.py"])
    project.write("s.py", '"""\n# owed: owns t.r\n"""\ndef f(): ...\nx = """\n# owed: owns t.r\n"""\n')
    project.write("notes.md", MARKED["a.py"])
    project.commit()
    project.write("a.go", MARKED["a.go"])
    found = ownership(project)
    assert ([owner.path for owner in found.owners], found.problems) == (["a.go", "a.py"], ())


def test_what_does_not_resolve_is_explained(project):
    project.write("a.py", "class Options: ...\ndef parse(): ...\n")
    assert ownership(project, types=("a.py::Options",)).types == ("a.py::Options",)
    found = ownership(project, owner="a.py::prase", types=("a.py::Options", "a.py::parse"))
    assert (found.owners, found.types) == ((), ())
    assert "Did you mean a.py::parse?" in found.problems[0]
    assert "names no type" in found.problems[1]
