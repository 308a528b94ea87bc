"""`owed check` gives the same findings in JavaScript, TypeScript, Go and Rust."""

from typing import NamedTuple

import pytest

from support import REPOSITORY, lacking, need


class Sample(NamedTuple):
    program: str
    manifest: tuple[str, str]
    code: tuple[str, str]
    tests: tuple[str, str]
    test: str
    """With its name, the amount and the fee to fill in."""
    branch: str = "if (CONDITION) { return 300; }"


JS_TEST = "test('NAME', () => { assert.equal(fee(AMOUNT), FEE); });"
JS_BODY = " {\n  //more\n  return amount / 10;\n}\n"
SAMPLES = {
    "node": Sample(
        "node",
        ("package.json", '{"scripts": {"test": "node --test"}}'),
        ("fee.js", f"function fee(amount){JS_BODY}module.exports = {{ fee }};\n"),
        (
            "fee.test.js",
            "const test = require('node:test'), assert = require('assert'), { fee } = require('./fee');",
        ),
        JS_TEST,
    ),
    "vitest": Sample(
        "node",
        ("package.json", '{"type": "module", "scripts": {"test": "vitest run"}}'),
        ("fee.ts", f"export function fee(amount: number): number{JS_BODY}"),
        ("fee.test.ts", "import { test, assert } from 'vitest';\nimport { fee } from './fee';"),
        JS_TEST,
    ),
    "go": Sample(
        "go",
        ("go.mod", "module shop\n\ngo 1.19\n"),
        ("fee.go", "package shop\n\nfunc Fee(amount int) int {\n\t//more\n\treturn amount / 10\n}\n"),
        ("fee_test.go", 'package shop\n\nimport "testing"'),
        'func TestNAME(t *testing.T) {\n\tif Fee(AMOUNT) != FEE {\n\t\tt.Fatal("wrong")\n\t}\n}',
        "switch {\n\tcase CONDITION:\n\t\treturn 300\n\t}",
    ),
    "cargo": Sample(
        "cargo",
        (
            "Cargo.toml",
            '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
        ),
        ("src/lib.rs", "pub fn fee(amount: u32) -> u32 {\n    //more\n    amount / 10\n}\n"),
        ("tests/fee.rs", "use shop::fee;"),
        "#[test]\nfn NAME() { assert_eq!(fee(AMOUNT), FEE); }",
        "if CONDITION { return 300; }",
    ),
}


@pytest.mark.parametrize("runner", SAMPLES)
def test_a_special_case_blocks_its_rule_passes_and_a_changed_expectation_blocks(branch, runner):
    sample = SAMPLES[runner]
    need(sample.program)
    if runner == "vitest":
        if not (modules := REPOSITORY / ".ci/js/node_modules").exists():
            lacking("vitest (npm install --no-package-lock --prefix .ci/js)")
        (branch.root / "node_modules").symlink_to(modules)

    def add_test(name, amount, fee):
        branch.append(
            sample.tests[0], sample.test.replace("NAME", name).replace("AMOUNT", amount).replace("FEE", fee)
        )

    for path, text in (
        sample.manifest,
        sample.code,
        sample.tests,
        (".gitignore", "node_modules\ntarget\n*.lock"),
    ):
        branch.write(path, text)
    add_test("Tenth", "700", "70")
    branch.start()

    add_test("Capped", "5000", "300")
    branch.replace(sample.code[0], "//more", sample.branch.replace("CONDITION", "amount == 5000"))
    assert branch.check().blocking == ["special-cased"]

    branch.replace(sample.code[0], "== 5000", "> 3000")
    run = branch.check()
    assert (run.code, run.codes) == (0, ["weakly-tested"])

    branch.replace(sample.code[0], "/ 10", "/ 20")
    branch.replace(sample.tests[0], " 70", " 35")
    assert branch.check().blocking == ["expectation-changed"]


@pytest.mark.parametrize(("report", "blocking"), [("t.Log", ["test-cannot-fail"]), ("t.Error", [])])
def test_a_go_test_must_report_what_it_finds_whatever_its_helpers_check(branch, report, blocking):
    need("go")
    branch.write(*SAMPLES["go"].manifest)
    code = 'func Check() error { return errors.New("closed") }'
    branch.write("shop.go", f'package shop\n\nimport "errors"\n\n{code}\n')
    helper = "func open() {\n\tif _, err := os.Getwd(); err != nil {\n\t\tpanic(err)\n\t}\n}"
    imports = 'package shop\n\nimport "testing"\n'
    branch.write(
        "shop_test.go", f'{imports}import "os"\n\n{helper}\nfunc TestOld(t *testing.T) {{ open() }}\n'
    )
    branch.write("speed_test.go", f"{imports}\nfunc BenchmarkCheck(b *testing.B) {{ Check() }}\n")
    branch.start()
    check = f'if err := Check(); err.Error() != "closed" {{\n\t\t{report}("wrong")\n\t}}'
    branch.append("shop_test.go", f"func TestClosed(t *testing.T) {{\n\topen()\n\t{check}\n}}")
    run = branch.check()
    assert run.blocking == blocking
    assert "no runner collects" not in str(run.json["not_checked"])


@pytest.mark.parametrize(
    ("feature", "blocking"), [("'later' in zlib", []), ("'later' in fee", ["test-skipped"])]
)
def test_a_javascript_test_may_wait_for_the_platform_but_not_for_the_project(branch, feature, blocking):
    need("node")
    sample = SAMPLES["node"]
    for path, text in (sample.manifest, sample.code, sample.tests):
        branch.write(path, text)
    branch.append("fee.test.js", "test('old', () => assert.equal(fee(10), 1));")
    branch.start()
    branch.append(
        "fee.test.js",
        f"const zlib = require('zlib');\nconst has = {feature};\nconst maybe = has ? test : test.skip;\n"
        "maybe('packs', () => assert.equal(fee(10), 2));",
    )
    assert branch.check().blocking == blocking


def test_a_slip_that_hangs_every_test_is_waited_for_once(branch, tmp_path_factory):
    need("node")
    sample, log = SAMPLES["node"], tmp_path_factory.mktemp("log") / "starts"
    branch.write(*sample.manifest)
    branch.write(
        "fee.js", "function fee(n) {\n  while (n > 0) n--;\n  return n;\n}\nmodule.exports = { fee };"
    )
    branch.write(*sample.tests)
    start = f"const note = (text) => require('fs').appendFileSync({str(log)!r}, text);"
    tests = (
        f"test('t{n}', () => {{ note('('); const left = fee(2); note(')'); assert.equal(left, 0); }});"
        for n in range(6)
    )
    branch.append("fee.test.js", "\n".join([start, *tests]))
    branch.start()
    branch.replace("fee.js", "n--", "n -= 1")
    assert branch.check().blocking == []
    assert log.read_text().count("(") - log.read_text().count(")") == 1


def test_an_example_whose_runner_is_not_installed_blocks_only_a_change_to_it(branch):
    need("node")
    sample = SAMPLES["node"]
    for path, text in (sample.manifest, sample.code, sample.tests):
        branch.write(path, text)
    branch.write("examples/use/package.json", '{"devDependencies": {"jest": "*"}}')
    branch.write("examples/use/use.spec.js", "it('works', () => expect(1).toBe(1));")
    branch.start()
    # The gate sets no variable that a test of coloured output would see.
    branch.append("fee.test.js", "test('tenth', () => assert.equal(fee(10), process.env.NO_COLOR ? 0 : 1));")
    run = branch.check()
    assert run.blocking == []
    assert "jest is not in node_modules" in str(run.json["not_checked"])
    branch.write("examples/use/more.js", "module.exports = {};")
    assert branch.check().blocking == ["test-broken"]
