"""In each project, the tests named `fake` must be doubted, and no other."""

import re
import textwrap

import pytest
from trust.projects import approved, branch

from support import bound_to, need

PYTHON = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "shop.py": '''
        LIMIT = 5

        if LIMIT > 9:
            def size(items): return items.count()
        else:
            size = len
        if LIMIT < 9:
            def weight(items) -> int: return 2 * len(items)
        else:
            weight = len

        def total(prices: list[int]) -> int:
            """The sum."""
            return sum(prices)

        def slow_total(prices): return 0 + len(prices) * 0 + sum(prices)

        def label(prices):
            return "EUR " + format(total(prices), "d")

        def find(names, wanted):
            for name in names:
                if name == wanted:
                    return name

        def is_free(price):
            return price == 0

        def dear(prices):
            return [price for price in prices if price > 100]

        def validate(price):
            if price < 0:
                raise ValueError(price)

        def redact(text: str) -> str:
            return text.replace("secret", "***")

        def evens(count):
            yield from range(0, count * 2, 2)

        def filled(item):
            cart = Cart()
            cart.add(item)
            return cart

        class Cart:
            def __init__(self):
                self.items = []

            def add(self, item):
                self.items.append(item)
    ''',
    "tests/test_shop.py": """
        import pytest
        import shop
        from shop import Cart, total, total as aliased

        @pytest.fixture
        def cart():
            return shop.filled("tea")

        @pytest.fixture
        def shouted():
            return shop.find(["a"], "a").upper()

        def same(a, b):
            assert a == b

        def test_sum(): assert total([1, 2]) == 3
        def test_zero(): assert total([]) == 0
        def test_none(): assert shop.find([], "a") is None
        def test_false(): assert not shop.is_free(3)
        def test_empty_list(): assert shop.dear([1]) == []
        def test_accepts(): shop.validate(1)
        def test_constant(): assert shop.LIMIT == 5
        def test_other_branch(): assert shop.size("ab") == 2
        def test_fake_taken_branch(): assert shop.weight("a") == shop.weight("b")
        def test_generator(): assert list(shop.evens(2)) == [0, 2]
        def test_fixture(cart): assert cart.items == ["tea"]
        def test_helper(): same(shop.label([1]), "EUR 1")
        def test_alias(): assert aliased([4]) == 4
        def test_two_ways(): assert total([1, 2]) == shop.slow_total([1, 2])
        def test_absence(): assert "secret" not in shop.redact("a secret")
        def test_starts_empty(): assert Cart().items == []
        def test_raises():
            with pytest.raises(ValueError):
                shop.validate(-1)
        def test_side_effect():
            cart = Cart()
            cart.add(1)
            assert cart.items == [1]

        def test_fake_empty(): pass
        globals()["test_fake_unreadable"] = lambda: total([1]) and None
        def test_fake_true(): assert True
        def test_fake_call(): total([1])
        def test_fake_crash_only(): shop.find(["a"], "a").upper()
        def test_fake_crash_in_fixture(shouted): shop.find([], "a")
        def test_fake_itself(): assert total([1]) == total([1])
        def test_fake_untyped_itself(): assert shop.filled(1).items == shop.filled(1).items
        def test_fake_type(): assert isinstance(total([1]), int)
        def test_fake_own_sum(): assert sum([1, 2]) == 3
        def test_fake_replaced(monkeypatch):
            monkeypatch.setattr(shop, "total", lambda prices: 3)
            assert shop.total([1, 2]) == 3
        def test_fake_swallowed():
            try:
                assert total([1]) == 99
            except AssertionError:
                pass
    """,
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """
        #![deny(warnings)]
        pub struct Cart { pub items: Vec<u8> }
        impl Cart {
            pub fn new() -> Self { Cart { items: vec![] } }
            pub fn add(&mut self, item: u8) { self.items.push(item) }
        }
        pub fn total(prices: &[i64]) -> i64 { prices.iter().sum() }
        pub fn find<'a>(names: &[&'a str]) -> Option<&'a str> { names.first().copied() }
        pub fn parse(text: &str) -> Result<u8, String> { text.parse().map_err(|_| "bad".to_string()) }
        #[cfg(test)]
        mod tests {
            use super::*;
            #[test] fn test_sum() { assert_eq!(total(&[1, 2]), 3); }
            #[test] fn test_none() { assert!(find(&[]).is_none()); }
            #[test] fn test_error() { assert!(parse("x").is_err()); }
            #[test] fn test_parses() { parse("1").unwrap(); }
            #[test] fn test_starts_empty() { assert!(Cart::new().items.is_empty()); }
            #[test] fn test_side_effect() { let mut c = Cart::new(); c.add(1); assert_eq!(c.items, [1]); }
            fn assert_send<T: Send>() {}
            #[test] fn test_compiles() { assert_send::<Cart>(); }
            #[test] fn test_fake_empty() {}
            #[test] fn test_fake_call() { Cart::new().add(1); }
            #[test] fn test_fake_itself() { assert_eq!(total(&[1]), total(&[1])); }
        }
    """,
}
GO = {
    "go.mod": "module example.invalid/shop\n\ngo 1.19\n",
    "shop.go": """
        package shop

        import "strconv"

        type Cart struct{ Items []int }

        func (c *Cart) Add(item int) { c.Items = append(c.Items, item) }

        func Parse(text string) (n int, err error) {
            return strconv.Atoi(text)
        }

        func Dear(prices []int) []int { return nil }
    """,
    "shop_test.go": """
        package shop

        import "testing"

        func TestValue(t *testing.T) { if n, _ := Parse("3"); n != 3 { t.Fatal(n) } }
        func TestError(t *testing.T) { if _, err := Parse("x"); err == nil { t.Fatal("accepted") } }
        func TestNoError(t *testing.T) { if _, err := Parse("1"); err != nil { t.Fatal(err) } }
        func TestEmptyList(t *testing.T) { if len(Dear(nil)) != 0 { t.Fatal("some") } }
        func TestSideEffect(t *testing.T) { c := Cart{}; c.Add(1); if len(c.Items) != 1 { t.Fatal(c) } }
        func TestFakeEmpty(t *testing.T) {}
        func TestFakeCall(t *testing.T) { n, _ := Parse("3"); t.Log(n) }
        func TestFakeItself(t *testing.T) { if len(Dear(nil)) != len(Dear(nil)) { t.Fatal("differs") } }
    """,
}
NODE = {
    "package.json": '{"type": "module", "scripts": {"test": "node --test"}}\n',
    "src/shop.js": """
        export const total = (prices) => prices.reduce((a, b) => a + b, 0);
        export function dear(prices) { return prices.filter((price) => price > 100); }
        export async function load(id) { if (id < 0) throw new RangeError("id"); return { id }; }
        export class Cart {
          constructor() { this.items = []; }
          add(item) { this.items.push(item); }
        }
    """,
    "test/shop.test.js": """
        import test from 'node:test';
        import assert from 'node:assert';
        import { total, dear, load, Cart } from '../src/shop.js';

        test('test_zero', () => { assert.strictEqual(total([]), 0); });
        test('test_empty_list', () => { assert.deepStrictEqual(dear([1]), []); });
        test('test_object', async () => { assert.strictEqual((await load(1)).id, 1); });
        test('test_rejects', async () => { await assert.rejects(load(-1), RangeError); });
        test('test_side_effect', () => { const c = new Cart(); c.add(1); assert.deepEqual(c.items, [1]); });
        test('test_fake_empty', () => {});
        test('test_fake_call', () => { dear([1]).map(String); });
        test('test_fake_itself', () => { assert.strictEqual(total([1]), total([1])); });
    """,
}


def doubted(run):
    return {name for name, result in run.results.items() if result["verdict"] != "pass"}


def notes(run):
    return str(run.json["not_checked"])


def ruled(owner, *selectors):
    return bound_to(*selectors).replace("\n", f"\n### Rule: sums — Sums\nOwner: {owner}\n", 1)


def rules_of(owners):
    return "## Completion Criteria\n" + "\n".join(
        f"### Rule: {name} — Sums\nOwner: {owner}\n\n"
        f"Scenario: {name}\n  Test: {test}\n  When it runs\n  Then it holds\n"
        for name, (owner, test) in owners.items()
    )


def write(project, files):
    for path, content in files.items():
        project.write(path, content)


def small(project, code, tests, owner, *selectors):
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    project.write("shop.py", code)
    project.write("tests/test_shop.py", "import shop\n" + textwrap.dedent(tests))
    project.spec(ruled(owner, *selectors))


@pytest.mark.parametrize(
    ("tools", "files"),
    [((), PYTHON), (("cargo",), RUST), (("go",), GO), (("node",), NODE)],
    ids=["python", "rust", "go", "javascript"],
)
def test_only_the_tests_that_cannot_fail_are_doubted(project, tools, files):
    need(*tools)
    write(project, files)
    project.write(".gitignore", "target/\nCargo.lock\n__pycache__/\n")
    names = re.findall(r"\b(?:test_\w+|Test[A-Z]\w+)", "".join(files.values()))
    project.spec(bound_to(*names))
    project.commit()
    run = project.lifecycle("--challenge", "--min-score", "0")
    assert doubted(run) == {name for name in names if "fake" in name.lower()}, notes(run)
    for name in doubted(run):
        result = run.results[name]
        assert (result["verdict"], result["layer"]) == ("uncertain", "challenge")
        assert re.search(r"^--- a/.*\n\+\+\+ b/[\s\S]*^\+", result["excerpt"], re.MULTILINE), result
    assert run.code == 1
    assert project.git("status", "--porcelain") == ""


def test_typescript_gets_constants_of_its_stated_types(project):
    (project.root / approved(project, "vitest").tests).unlink()
    project.write("src/kind.ts", "export function kinds(n: number): string[] {\n  return [`k${n}`];\n}\n")
    project.write(
        "test/kind.test.ts",
        """
        import { test, expect } from 'vitest';
        import { kinds } from '../src/kind';
        test('honest', () => { expect(kinds(1)).toEqual(['k1']); });
        test('fake', () => { expect(kinds(1)).toEqual(kinds(1)); });
        """,
    )
    project.spec(ruled("src/kind.ts::kinds", "honest", "fake"))
    run = project.lifecycle("--challenge")
    assert doubted(run) == {"fake"}
    assert "no assertion that can fail" in run.results["fake"]["reason"]
    assert '["owed"]' in run.results["fake"]["excerpt"]


# Each constant costs a run, and a `bool` has only two.
DEAR = """
    def is_dear(price) -> bool:
        return price > 100
"""
CODE = f"""{DEAR}
    def real(price):
        return price > 100

    def wasteful(price):
        is_dear(price)
        return price > 100

    class Till:
        def asks(self, price):
            return price > 100
"""
TEST_DEAR = "def test_dear(): assert shop.is_dear(500)"
TESTS = f"""
    {TEST_DEAR}
    def test_real(): assert shop.real(500) and not shop.real(1)
    def test_wasteful(): assert shop.wasteful(500) and not shop.wasteful(1)
    def test_till(): assert shop.Till().asks(500) and not shop.Till().asks(1)
    def test_waits():
        while shop.is_dear(1): __import__("time").sleep(1)
"""
OWNERS = {
    "dead-function": ("shop.py::is_dear", "test_real"),
    "dead-result": ("shop.py::is_dear", "test_wasteful"),
    "dead-class": ("shop.py::Till", "test_real"),
    "dead-file": ("unused.py", "test_real"),
    "class": ("shop.py::Till", "test_till"),
    "file": ("shop.py", "test_real"),
    "hang": ("shop.py::is_dear", "test_waits"),
}


def test_an_owner_must_be_needed_by_a_scenario_of_its_rule(project):
    small(project, CODE, TESTS, "shop.py")
    project.write("unused.py", DEAR)
    project.spec(rules_of(OWNERS))
    run = project.lifecycle("--challenge", "--min-score", "0")
    assert doubted(run) == {name for name in OWNERS if name.startswith("dead")}, run
    assert all("needs its owner" in run.results[name]["reason"] for name in doubted(run))
    assert "challenge" not in notes(run)


def test_an_honest_change_costs_at_most_four_more_runs(project, tmp_path):
    small(project, CODE, TESTS, "shop.py::is_dear", "test_dear", "test_real", "test_till")
    starts = tmp_path / "starts"
    project.write("conftest.py", f"with open({str(starts)!r}, 'a') as file:\n    file.write('.')\n")
    assert project.lifecycle("--challenge").code == 0
    assert 2 < len(starts.read_text()) <= 1 + 4


def test_an_approved_test_is_challenged_only_once_it_is_edited(project):
    small(project, DEAR, f"def test_old(): pass\n{TEST_DEAR}", "shop.py")
    project.spec(bound_to("test_old", "test_dear"))
    branch(project)
    project.replace("tests/test_shop.py", "is_dear(500)", "is_dear(500) == shop.is_dear(500)")
    run = project.lifecycle("--challenge", "--base", "main")
    assert doubted(run) == {"test_dear"} and run.results["test_dear"]["layer"] == "challenge", run


def test_code_that_is_loaded_from_elsewhere_is_not_accused(project, tmp_path):
    small(project, DEAR, TEST_DEAR, "shop.py::is_dear", "test_dear")
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed/shop.py").write_text(project.read("shop.py"))
    project.write("pytest.ini", f"[pytest]\npythonpath = {tmp_path}/installed\n")
    run = project.lifecycle("--challenge")
    assert run.code == 0, run
    assert "nothing shows that the altered copy is what ran" in notes(run)


def test_an_owner_is_dead_once_another_file_takes_its_name(project):
    small(project, DEAR, TEST_DEAR, "shop.py::is_dear", "test_dear")
    project.write("shop/__init__.py", "def is_dear(price) -> bool: return True\n")
    assert "needs its owner" in project.lifecycle("--challenge").results["test_dear"]["reason"]


def test_an_import_that_cannot_fail_does_not_pass_for_an_installed_copy(project):
    small(project, DEAR, "", "shop.py")
    imports = {
        "prose": '"""\nimport shop\n"""\n# import shop',
        "idle": "def idle():\n    import shop",
        "forgiven": "try:\n    from shop import is_dear\nexcept Exception:\n    pass",
    }
    for name, above in imports.items():
        own = f"def is_dear(price): return True\ndef test_{name}(): assert is_dear(500)\n"
        project.write(f"tests/test_{name}.py", f"{above}\n{own}")
    project.write("tests/test_shop.py", "")
    project.spec(bound_to(*(f"test_{name}" for name in imports)))
    assert len(doubted(project.lifecycle("--challenge", "--min-score", "0"))) == len(imports)


def test_a_test_that_fails_in_the_clean_copy_is_not_credited(project):
    test = (
        f"def test_here(): assert __file__.startswith(bytes.fromhex({bytes(project.root).hex()!r}).decode())"
    )
    small(project, CODE, test, "shop.py::is_dear", "test_here")
    assert "does not pass in an unaltered copy" in notes(project.lifecycle("--challenge"))


def test_an_owner_without_a_constant_is_only_shown_to_be_reached(project):
    need("cargo")
    write(project, RUST)
    project.spec(ruled("src/lib.rs::Cart::new", "test_starts_empty"))
    run = project.lifecycle("--challenge")
    assert run.code == 0, run
    assert "raising shows only that it is reached" in notes(run)


@pytest.mark.parametrize(("owner", "dead"), [("real", False), ("is_dear", True)])
def test_replayed_cases_must_need_their_owner(project, owner, dead):
    project.write("shop.py", textwrap.dedent(CODE) + "\nprint(real(500), real(1))\n")
    project.spec(
        f"## Completion Criteria\n### Rule: sums — Sums\nOwner: shop.py::{owner}\n\n"
        "Scenario: sums\n  Run: shop\n  Expect: True False\n",
        "rebuild: python3 ./shop.py\nprogram: shop",
    )
    run = project.lifecycle("--challenge", "--min-score", "0")
    assert ("needs its owner" in run.results["sums"].get("reason", "")) == dead, run
    assert doubted(run) == ({"sums"} if dead else set())


def test_deep_lists_the_mutants_that_survive_and_blocks_nothing(project):
    cheap = "    def is_cheap(price): return price < 5\n"
    exact = "\ndef test_cheap(): assert shop.is_cheap(4) and not shop.is_cheap(5)"
    small(project, DEAR + cheap, TEST_DEAR + exact, "shop.py")
    project.spec(
        rules_of({"dear": ("shop.py::is_dear", "test_dear"), "cheap": ("shop.py::is_cheap", "test_cheap")})
    )
    run = project.lifecycle("--challenge=deep")
    assert run.code == 0
    assert "+    return price >= 100" in run.stdout and "+    return price > 101" in run.stdout
    assert "+def is_cheap" not in run.stdout
