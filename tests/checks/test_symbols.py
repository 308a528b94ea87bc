NAME = "[atlas-symbols] contract symbols resolve in a fresh graph"


def judge(project, *bullets):
    project.spec("## Boundaries\n### Symbols\n" + "".join(f"- {bullet}\n" for bullet in bullets))
    return project.lifecycle("--layers", "symbols").results[NAME]


def steps(result):
    return [(step["verdict"], step["reason"]) for step in result["step_results"]]


def test_symbols_resolve_and_several_matches_are_reported(project):
    project.write("a.py", "class Cart:\n    def total(self): ...\ndef twice(): ...\ntwice = 1")
    project.write("A.java", "class A {\nvoid f() {}\nvoid f(int x) {}\n}")
    project.write("a.ts", "function f(a: string): void;\nfunction f(a: any) {}")
    project.write("a.cc", "namespace shop { void Cart::add() {} }")
    result = judge(
        project,
        "`a.py::Cart::total` — the sum",
        "./a.py::Cart.total",
        "a.py::twice",
        "A.java::A::f",
        "a.ts::f",
        "a.cc::Cart::add",
        "a.py",
    )
    assert result["verdict"] == "pass"
    assert [reason for _, reason in steps(result)] == [
        "defined at a.py:2",
        "defined at a.py:2",
        "2 definitions: a.py:3, a.py:4",
        "2 overloads: A.java:2, A.java:3",
        "defined at a.ts:2",
        "defined at a.cc:1",
        "it exists",
    ]


def test_a_name_that_is_only_mentioned_is_missing_and_the_nearest_are_offered(project):
    project.write(
        "src/a.py", '# def refund(): ...\n"def refund(): ..."\nrefund()\nclass C:\n def pay(s): ...'
    )
    bullets = ("src/a.py::refund", "src/a.py::pay", "src/a.py::C::pai", "a.py::C", "../outside.py::f")
    project.write("../outside.py", "def f(): ...")
    result = judge(project, *bullets)
    assert result["verdict"] == "fail"
    assert result["evidence"] == [
        {"type": "pattern_match", "pattern": "atlas-symbol-missing", "matched": True, "locations": [bullet]}
        for bullet in bullets
    ]
    nearest = [reason.partition("nearest: ")[2] for _, reason in steps(result)]
    assert nearest == ["", "src/a.py::C::pay", "src/a.py::C::pay", "src/a.py::C", ""]


def test_what_cannot_be_resolved_is_uncertain(project):
    project.write("a.rb", "def f; end")
    project.write("a.rs", "make! { fn hidden() {} }")
    result = judge(project, "ts-atlas: a::b", "just words", "a.rb::f", "a.rs::hidden")
    assert result["verdict"] == "uncertain"
    assert [verdict for verdict, _ in steps(result)] == ["uncertain"] * 4


def test_rust_paths_follow_modules_exports_and_impls_across_a_workspace(project):
    project.write("Cargo.toml", '[workspace]\nmembers = ["shop", "base"]')
    project.write("base/Cargo.toml", '[package]\nname = "base"')
    project.write("base/src/lib.rs", "pub fn shared() {}")
    project.write("shop/Cargo.toml", '[package]\nname = "my-shop"')
    project.write(
        "shop/src/lib.rs",
        """
        pub mod cart;
        // mod orphan;
        #[path = "other/place.rs"]
        mod moved;
        pub mod inline { pub mod deep; pub use super::*; }
        pub use cart::{Cart as Basket, lines::*};
        pub use base::shared;
        pub use inline::*;
        """,
    )
    project.write(
        "shop/src/cart.rs", "pub mod lines;\npub struct Cart;\n#[macro_export]\nmacro_rules! buy {}"
    )
    project.write("shop/src/cart/lines/mod.rs", "pub fn count() {}\nimpl super::Cart { fn total() {} }")
    for path in ("other/place.rs", "inline/deep.rs", "orphan.rs", "bin/tool.rs"):
        project.write(f"shop/src/{path}", "pub fn f() {}")
    present = ["cart", "cart::Cart::total", "Basket::total", "count", "moved::f", "inline::deep::f", "shared"]
    absent = ["my_shop::orphan::f", "my_shop::Cart", "base::count", "my_shap::cart"]
    paths = [*(f"my_shop::{path}" for path in present), "crate::cart", "my_shop::buy", "tool::f", *absent]
    result = judge(project, *(f"rust-atlas: {path}" for path in paths))
    assert [
        path for path, (verdict, _) in zip(paths, steps(result), strict=True) if verdict != "pass"
    ] == absent
    assert "nearest: my_shop::cart::Cart" in result["excerpt"]
