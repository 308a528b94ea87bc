import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from owed.languages.syntax.source import Source
from owed.state.decoding import decode

# For each file: its text, and all that it defines, as functions, types and others.
OUTLINES = {
    "a.py": (
        '''
        """def in_docstring(): pass"""
        # def in_comment(): pass
        LIMIT = SPARE = 3
        Id = NewType("Id", int)
        type Pair[T] = tuple[T, T]
        text = "class InString: pass"
        class Cart:
            size: int
            async def total(self):
                local = 1
                self.field = 2
                def inner(): ...
        if LIMIT:
            def guarded(): ...
        ''',
        "Cart::total Cart::total::inner guarded",
        "Id Pair Cart",
        "LIMIT SPARE text Cart::size",
    ),
    "a.rs": (
        """
        // fn in_comment() {}
        const TEXT: &str = "fn in_string() {}";
        pub struct Cart<T> { size: T }
        enum State { Open }
        trait Priced { fn price(&self); }
        impl<T> Priced for &crate::Cart<T> { fn price(&self) { let local = 1; } }
        mod inner { pub fn r#match() {} }
        macro_rules! shout { () => { fn in_macro() {} } }
        cfg_unix! { cfg_net! { pub fn listen() {} } }
        """,
        "Priced::price Cart::price inner::match listen",
        "Cart State Priced",
        "TEXT Cart::size State::Open inner shout",
    ),
    "a.go": (
        """
        package a
        // func InComment() {}
        const A, B = 1, 2
        type (
            Cart[T any] struct { size T }
            Priced interface { Price() int }
        )
        func (c *Cart[T]) Total() int { var local = 1; return local }
        func New() {}
        """,
        "Priced::Price Cart::Total New",
        "Cart Priced",
        "A B Cart::size",
    ),
    "a.js": (
        """
        const fs = require("fs"), text = "function inString() {}";
        export const add = (a, b) => { const local = 1; };
        class Cart { size = 1; #hide() {} onClick = () => {}; }
        Cart.prototype.total = function total() {};
        exports.sum = function () {};
        const api = { get() {}, put: () => 1 };
        items.forEach(() => { const hidden = 1; });
        export default function () {}
        """,
        "add Cart::#hide Cart::onClick Cart::total sum api::get api::put default",
        "Cart",
        "text Cart::size api",
    ),
    "a.ts": (
        """
        interface Priced { price(): number; name: string }
        type Id = string;
        enum State { Open = 1, Closed }
        namespace shop { export abstract class Cart { abstract total(): number; } }
        """,
        "Priced::price shop::Cart::total",
        "Priced Id State shop::Cart",
        "Priced::name State::Closed State::Open shop",
    ),
    "a.tsx": ("export const View = (p: Props) => <b>function inText() </b>;", "View", "", ""),
    "A.java": (
        """
        class Cart {
            int size;
            Cart() { int local = 1; }
            record Line(int count) { int total() { return 1; } }
            enum State { OPEN }
        }
        """,
        "Cart::Cart Cart::Line::total",
        "Cart Cart::Line Cart::State",
        "Cart::size Cart::State::OPEN",
    ),
    "a.c": (
        """
        #define LIMIT 3
        typedef struct cart { int size; } cart;
        typedef struct { int count; } line;
        struct elsewhere *pointer;
        int (*callback)(void);
        int only_declared(void);
        static char *name(struct cart *c) { int local; return 0; }
        """,
        "name",
        "cart line",
        "LIMIT cart::size line::count pointer callback",
    ),
    "a.h": ("int declared(void);", "declared", "", ""),
    "a.cpp": (
        """
        namespace shop::v1 {
        template <class T> class Cart { int &size(); ~Cart() {} bool operator==(Cart c) { return 1; } };
        template <class T> int &Cart<T>::total() { return n; }
        using Id = int;
        }
        class API Exported { int get() { return 1; } };
        """,
        "shop::v1::Cart::size shop::v1::Cart::~Cart shop::v1::Cart::operator== shop::v1::Cart::total"
        " Exported::get",
        "shop::v1::Cart shop::v1::Id Exported",
        "shop::v1",
    ),
}


def source(path, text):
    return Source(path, textwrap.dedent(text))


@pytest.mark.parametrize("path", OUTLINES)
def test_a_file_defines_these_names_and_no_others(path):
    text, *expected = OUTLINES[path]
    definitions = source(path, text).definitions
    kinds = ("function", "type", "other")
    assert [
        " ".join(found.symbol for found in definitions if found.kind == kind) for kind in kinds
    ] == expected


@pytest.mark.parametrize(
    ("path", "above", "text", "body"),
    [
        ("a.py", "# é😀\n", "@cache\ndef f():\n    return 1", "return 1"),
        ("a.rs", "/// é😀\n", "#[inline]\npub fn f() -> u8 { 1 }", "{ 1 }"),
        ("a.ts", "// é😀\r\n", "export const f = () => {\r\n 1 };", "{\r\n 1 }"),
        ("a.go", "package é\n", "type F struct{}", "struct{}"),
        ("a.cpp", "// é😀\n", "template <class T>\nT f() { return 1; }", "{ return 1; }"),
    ],
)
def test_a_definition_has_its_exact_text_lines_and_body(path, above, text, body):
    file = Source(path, f"{above}{text}\n")
    (found,) = file.definitions
    assert (found.text, found.line, found.end_line) == (text, 2, 2 + text.count("\n"))
    assert file.text[found.body.start : found.body.end] == body


@pytest.mark.parametrize(
    ("path", "text", "comments"),
    [
        ("a.py", '"doc"\nx = "# no"  # one\nf"{run()}"\nf("no")', ['"doc"', "# one"]),
        ("a.rs", 'fn f() { r#"// no"#; /* a /* b */ c */ }', ["/* a /* b */ c */"]),
        ("a.js", "const r = /\\/*/, s = `// no`; // one", ["// one"]),
        ("a.c", '#define A "// no" // one\n', ["// one"]),
        ("a.sql", "SELECT '-- no' -- one", ["-- one"]),
        ("run", "#!/bin/sh\necho $# '# no'", ["#!/bin/sh"]),
        *((f"a.{suffix}", 'x = "# no" # one', ["# one"]) for suffix in ("rb", "ex", "pl", "toml")),
        *(
            (f"a.{suffix}", 'x = "// no"; /* one */', ["/* one */"])
            for suffix in ("go", "ts", "tsx", "java", "cpp", "cs", "kt", "scala", "swift", "dart")
        ),
        ("a.php", '<?php $x = "// no"; # one', ["# one"]),
        ("a.lua", 'x = "-- no" -- one', ["-- one"]),
    ],
)
def test_comments_are_told_from_strings(path, text, comments):
    file = Source(path, text)
    assert [file.text[span.start : span.end] for span in file.comment_spans] == comments
    assert not set(file.string_spans) & set(file.comment_spans)


@given(st.sampled_from(list(OUTLINES)), st.integers(0, 400), st.integers(0, 40), st.binary(max_size=4))
def test_damaged_source_is_read_without_a_crash(path, start, length, junk):
    content = textwrap.dedent(OUTLINES[path][0]).encode()
    file = Source(path, decode(content[:start] + junk + content[start + length :]))
    for found in file.definitions:
        assert found.names and 1 <= found.line <= found.end_line
        assert not found.body or found.span.start <= found.body.start <= found.body.end <= found.span.end
