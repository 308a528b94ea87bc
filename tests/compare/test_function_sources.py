"""Functions in source: what is no change, what is one, and what cannot be told."""

import pytest

from owed.compare.functions.comparison import compare
from owed.compare.functions.source import dossier_of
from owed.errors import OwedError


def compared(suffix, left, right, name="f"):
    return compare(
        dossier_of(f"a.{suffix}", left.encode(), name), dossier_of(f"b.{suffix}", right.encode(), name)
    )


def having(status, comparison):
    return {result.dimension for result in comparison.dimensions if result.status == status}


SCRIPT = "function f(a) { if (a > 1) { return g(a, 'x'); } return 0; }"
C = 'int f(int a) { if (a > 1) { return g(a, "x"); } return 0; }'
SAMPLES = {
    "py": "def f(a):\n    if a > 1:\n        return g(a, 'x')\n    return 0\n",
    "rs": 'fn f(a: i32) -> i32 { if a > 1 { return g(a, "x"); } 0 }',
    "go": 'package p\nfunc f(a int) int { if a > 1 { return g(a, "x") }; return 0 }\n',
    "java": f"class K {{ {C} }}",
    **dict.fromkeys(("js", "ts", "tsx"), SCRIPT),
    **dict.fromkeys(("c", "cpp"), C),
}


@pytest.mark.parametrize("suffix", SAMPLES)
def test_each_edit_shows_in_its_own_dimensions_in_every_language(suffix):
    text, name = SAMPLES[suffix], "K::f" if suffix == "java" else "f"
    loop = "for" if suffix == "go" else "while"
    for edited, dimensions in {
        text.replace("g(", "h("): {"text", "calls"},
        text.replace("x", "y"): {"text", "strings_names"},
        text.replace("> 1", "> 2"): {"text", "strings_names"},
        text.replace("> 1", ">= 1"): {"text"},
        text.replace("if", loop): {"text", "cfg"},
        text.replace("a", "b", 1)
        .replace("clbss K { int f(int a", "class K { int f(int b")
        .replace("pbckage p\nfunc f(a", "package p\nfunc f(b"): {"identity"},
    }.items():
        comparison = compared(suffix, text, edited, name)
        assert (comparison.status, having("changed", comparison)) == ("changed", dimensions), edited


@pytest.mark.parametrize("suffix", SAMPLES)
def test_moving_spacing_and_commenting_are_no_change_in_every_language(suffix):
    text, note = SAMPLES[suffix], "# é h(3)\n" if suffix == "py" else "// é h(3)\n"
    edited = note + text.replace("(a,", f"( {note}  a ,").replace(" > ", ">").replace("{", "{ /* 4 */\n")
    comparison = compared(suffix, text, edited.replace("\n", "\r\n"), "K::f" if suffix == "java" else "f")
    assert comparison.status == "unchanged"
    assert having("unchanged", comparison) == {"identity", "text", "calls", "strings_names", "cfg"}


@pytest.mark.parametrize(
    ("suffix", "left", "right"),
    [
        ("py", "def f(a): return 'x', 0XFF", 'def f(\n  a,\n):\n  """Doc."""\n  return (\n"x",\n0xff,\n)'),
        ("py", "def f(a): return a and \\\n b", "def f(a):\n\treturn (\n a\n and b\n)"),
        ("py", "def f(a): g('a' 'b'); h(f'{a+1}')", 'def f(a):\n  g("ab")\n  h(f"{a + 1}")'),
        ("js", "const f = a => { g('\"'); return [a] }", 'const f = (a) => {\ng("\\"")\nreturn ([a,]);\n};'),
        ("py", "def f():\n for a in b: pass", "def f():\n for (\n  a\n ) in b: pass"),
        ("py", "def f():\n with a as b: -c ** .5", "def f():\n with (a as b): -(c**0.5)"),
        ("py", "def f():\n with a, b: pass", "def f():\n with (a, b,): pass"),
        ("js", "function f() { return .50 }", "function f() { return 0.5 }"),
        ("js", "function f() { return a && b || c }", "function f() { return (a && b) || c; }"),
        ("tsx", "function f() { return <p>a b</p> }", "function f() { return (\n<p>\n  a\n  b\n</p>\n); }"),
        ("rs", "fn f() { match a { 1 => vec![1] } }", "/// Doc\nfn f() { match a {\n1 => vec![\n1,\n],\n} }"),
        ("go", "package p\nfunc f() { g(1); h() }", "package p\nfunc f() {\n\tg(\n1,\n)\n\th()\n}\n"),
    ],
)
def test_what_a_formatter_does_is_no_change(suffix, left, right):
    assert compared(suffix, left, right).status == "unchanged"


@pytest.mark.parametrize(
    ("suffix", "left", "right"),
    [
        ("py", "def f():\n if a:\n  g()\n  h()", "def f():\n if a:\n  g()\n h()"),
        ("py", "def f(): return (a,)", "def f(): return (a)"),
        ("py", "def f(): (a,) = b", "def f(): (a) = b"),
        ("py", "def f(): return (-a) ** 2", "def f(): return -a ** 2"),
        ("py", "def f(): return 1", "def f(): return 1.0"),
        ("py", "def f(): return a[1,]", "def f(): return a[1]"),
        ("py", "def f(): return (a + b) * c", "def f(): return a + b * c"),
        ("py", "def f(): return a - (b - c)", "def f(): return a - b - c"),
        ("py", "def f(): return (a < b) < c", "def f(): return a < b < c"),
        ("py", "def f(): return 'a  b'", "def f(): return 'a b'"),
        ("py", "def f(): return '# a'", "def f(): return '# b'"),
        ("py", "def f(): return b'a'", "def f(): return 'a'"),
        ("py", "def f(): f'{g()}'", "def f(): f'{h()}'"),
        ("py", "@cache\ndef f(): pass", "def f(): pass"),
        ("js", "function f() { return\na }", "function f() { return a }"),
        ("js", "function f() { g((a, b)) }", "function f() { g(a, b) }"),
        ("js", "function f() { return [a,,] }", "function f() { return [a,] }"),
        ("js", "function f() { for (a;;) g() }", "function f() { for (;a;) g() }"),
        ("rs", "fn f() { g() }", "fn f() { g(); }"),
        ("rs", "fn f() { m!((a,)) }", "fn f() { m!((a)) }"),
        ("rs", "#[inline]\nfn f() {}", "fn f() {}"),
        ("c", "void f() {\n#if A\ng();\n#endif\n}", "void f() {\n#if B\ng();\n#endif\n}"),
        ("cpp", "struct f { f() : a(1) {} };", "struct f { f() : a(2) {} };"),
    ],
)
def test_an_edit_that_looks_like_formatting_is_a_change(suffix, left, right):
    assert compared(suffix, left, right, "f::f" if suffix == "cpp" else "f").status == "changed"


def test_calls_are_listed_by_the_name_written():
    rust = dossier_of("a.rs", b'fn f() { a::b::<T>(1).c(); println!("{}", g(2)); }', "f")
    assert rust.calls.items == ("(...).c", "a::b", "g", "println!")
    java = dossier_of("K.java", b"class K { void f() { System.out.println(new B()); } }", "K.f")
    assert java.calls.items == ("B", "System.out.println")


def test_nothing_is_known_across_languages():
    comparison = compare(*(dossier_of(f"a.{each}", SAMPLES[each].encode(), "f") for each in ("py", "rs")))
    assert (comparison.status, comparison.summary["unknown"]) == ("unknown", 5)


def test_a_function_that_does_not_parse_is_unknown_unless_its_file_is_a_copy():
    broken = "int f() { g(1 2 @); }"
    assert compared("c", broken, f"\n{broken}").status == "unknown"
    assert compared("c", broken, broken).status == "unchanged"


def test_a_function_too_deep_to_read_is_unknown():
    deep = f"function f() {{ return {'[' * 3000}{']' * 3000} }}"
    assert compared("js", deep, deep).status == "unknown"


@pytest.mark.parametrize(
    ("path", "text", "name", "words"),
    [
        ("a.py", "def count(): pass", "cuont", "Did you mean a.py::count?"),
        ("a.py", "class K: pass", "K", "no function with a body"),
        ("a.h", "int f(void);", "f", "no function with a body"),
        ("a.cpp", "void f(int) {}\nvoid f(char) {}", "f", "f@1, f@2"),
        ("a.cpp", "void f(int) {}", "f@7", "no f on that line"),
        ("a.rb", "def f; end", "f", "cannot be read in a.rb"),
    ],
)
def test_a_name_that_is_not_one_function_is_refused_with_a_way_out(path, text, name, words):
    with pytest.raises(OwedError) as refusal:
        dossier_of(path, text.encode(), name)
    assert words in refusal.value.message


def test_a_line_chooses_among_overloads():
    assert "char" in dossier_of("a.cpp", b"void f(int) {}\nvoid f(char) {}", "f@2").identity.items[0]
