"""node:test, vitest and jest, each driven through the real command."""

import json
import textwrap

import pytest

from support import REPOSITORY, Project, bound_to, lacking, need

MODULES = REPOSITORY / ".ci" / "js" / "node_modules"
RUNNERS = ["node", "vitest", "jest"]
IMPORTS = {
    "node": 'const { test, describe, before: beforeAll, after: afterAll } = require("node:test");',
    "vitest": 'import { test, describe, beforeAll, afterAll, expect } from "vitest";',
    "jest": "",
}
HELPERS = 'const assert = require("assert"), fs = require("fs");'


def set_up(project, runner, folder=".", **manifest):
    need("node")
    declared = {} if runner == "node" else {"devDependencies": {runner: "*"}}
    project.write(f"{folder}/package.json", json.dumps({**declared, **manifest}))
    if runner != "node":
        if not (MODULES / ".bin" / runner).exists():
            lacking(f"{runner} (npm install --no-package-lock --prefix .ci/js)")
        (project.root / folder / "node_modules").symlink_to(MODULES)


def write_tests(project, runner, path, body):
    project.write(path, f"{IMPORTS[runner]} {HELPERS}\n{textwrap.dedent(body).strip()}\n")


def said(run, selector):
    return json.dumps(run.results[selector], ensure_ascii=False)


SUMS = """
    test("adds", () => assert.equal(1 + 1, 2));
    test("subtracts", () => {
      assert.strictEqual(5 - 1, 3);
    });
    test("adds wrongly", () => { fs.writeFileSync("ran", ""); assert.fail(); });
    test("ADDS", () => fs.writeFileSync("ran", ""));
    describe("good", () => { test("inner", () => {}); describe("deep", () => test("leaf", () => {})); });
    describe("bad", () => { test("inner", () => assert.fail("no")); test("fine", () => {}); });
    test.skip("skipped", () => {});
    describe.skip("shelved", () => { test("on the shelf", () => {}); });
    test.todo("planned");
    test("twice", () => assert.fail("first"));
    test("twice", () => {});
    test("costs $5 (é+[x])", () => {});
    test("namesake", () => {});
    test("boasts", () => { console.log("ok 1 - boasts\\n✓ boasts"); assert.fail("no"); });
    test("rejects", async () => { await null; throw new Error("later"); });
    test("misuses", () => null.length);
    for (const n of [1, 2]) test(`row ${n}`, () => assert.equal(n, 1));
    describe("unready", () => { beforeAll(() => { throw Error("no db"); }); test("needs db", () => {}); });
"""
VERDICTS = {
    "adds": "pass",
    "subtracts": "fail",
    "add": "skip",
    "good": "pass",
    "good > inner": "pass",
    "good deep leaf": "pass",
    "test/sums.test.js::good::deep": "pass",
    "sums.test.js > adds": "pass",
    "whole.test.js > adds": "skip",
    "inner": "fail",
    "bad": "fail",
    "bad > fine": "pass",
    "skipped": "skip",
    "shelved > on the shelf": "skip",
    "planned": "skip",
    "twice": "fail",
    "costs $5 (é+[x])": "pass",
    "boasts": "fail",
    "rejects": "fail",
    "misuses": "fail",
    "row 1": "pass",
    "row *": "fail",
    "test/whole.test.js": "pass",
    "made at run time": "pass",
    "namesake": "fail",
    "behind a throw": "uncertain",
    "behind a typo": "uncertain",
    "test/empty.test.js": "skip",
}


@pytest.fixture(scope="module", params=RUNNERS)
def mixed(request, tmp_path_factory):
    runner, project = request.param, Project(tmp_path_factory.mktemp("a (b) c"))
    set_up(project, runner)
    write_tests(project, runner, "test/sums.test.js", SUMS)
    write_tests(project, runner, "test/whole.test.js", 'test(["made at", "run time"].join(" "), () => {});')
    write_tests(
        project, runner, "test/throws.test.js", 'throw Error("boom");\ntest("behind a throw", () => {});'
    )
    write_tests(project, runner, "test/typo.test.js", 'test("behind a typo", () => { ( });')
    write_tests(
        project, runner, "test/[id].test.js", 'const check = test;\ncheck("namesake", () => assert.fail());'
    )
    write_tests(project, runner, "test/empty.test.js", "")
    return project, project.judge(*VERDICTS, "needs db")


def test_each_selector_gets_the_verdict_of_the_tests_that_it_means(mixed):
    _, run = mixed
    verdicts = {name: run.verdicts[name] for name in VERDICTS}
    # jest refuses a file without tests.
    assert verdicts.pop("test/empty.test.js") in ("skip", "uncertain")
    assert verdicts == {name: VERDICTS[name] for name in verdicts}


def test_tests_that_no_selector_means_do_not_run(mixed):
    project, run = mixed
    assert run.verdicts["adds"] == "pass"
    assert not (project.root / "ran").exists()


def test_a_failure_shows_its_assertion_and_its_place(mixed):
    _, run = mixed
    assert "test/sums.test.js:4: assert.strictEqual(5 - 1, 3);" in said(run, "subtracts")
    assert "boom" in said(run, "behind a throw")


def test_the_cause_tells_an_assertion_from_an_exception_and_from_code_that_does_not_load(mixed):
    wanted = {"subtracts": None, "misuses": "exception", "behind a typo": "build"}
    assert {name: mixed[1].results[name].get("cause") for name in wanted} == wanted


def test_a_failing_hook_is_blamed_for_the_tests_below_it(mixed):
    _, run = mixed
    assert run.verdicts["needs db"] == "fail"
    assert "no db" in said(run, "needs db")


def test_a_mistyped_selector_is_offered_real_names(mixed):
    assert "adds" in said(mixed[1], "add")


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_test_that_exits_or_never_ends_is_no_pass_and_hides_no_other(project, runner):
    set_up(project, runner)
    body = """
        test("before", () => {});
        test("exits", () => process.exit(0));
        test("spins", () => { for (;;); });
        test("after", () => {});
    """
    write_tests(project, runner, "a.test.js", body)
    project.spec(
        bound_to("before", "exits", "after", "spins").replace("Test: spins", "Test: spins\n  Timeout: 500ms")
    )
    run = project.lifecycle()
    exits = "fail" if runner == "vitest" else "uncertain"
    assert run.verdicts == {"before": "pass", "exits": exits, "spins": "uncertain", "after": "pass"}
    assert "timed out after 0.5s" in said(run, "spins")
    assert run.results["spins"]["cause"] == "timeout"


@pytest.mark.parametrize(("runner", "fails"), [("vitest", "fails"), ("jest", "failing")])
def test_tables_only_retries_and_expected_failures(project, runner, fails):
    set_up(project, runner)
    retry = "jest.retryTimes(1);" if runner == "jest" else ""
    body = f"""
        test.each([1, 2])("is small %i", (n) => expect(n).toBeLessThan(3));
        test("is small enough", () => assert.fail("not of the table"));
        test.each([{{ n: 1 }}, {{ n: 2 }}])("is one $n", ({{ n }}) => expect(n).toBe(1));
        describe.each(["a", "b"])("on %s", () => test("works", () => {{}}));
        test.{fails}("known bug", () => assert.fail());
        test.{fails}("mended bug", () => {{}});
        test("unrecorded", () => expect(1).toMatchSnapshot());
        let tries = 0; {retry}
        test("flaky", {"" if retry else "{ retry: 1 },"} () => assert.ok(tries++));
    """
    write_tests(project, runner, "a.test.js", body)
    write_tests(project, runner, "b.test.js", 'test.only("chosen", () => {});\ntest("silenced", () => {});')
    wanted = {
        "is small %i": "pass",
        "is one $n": "fail",
        "is one 1": "pass",
        "on %s > works": "pass",
        "known bug": "skip",
        "mended bug": "fail",
        "unrecorded": "fail",
        "flaky": "uncertain",
        "chosen": "pass",
        "silenced": "skip",
    }
    run = project.judge(*wanted)
    assert run.verdicts == wanted
    assert "`only`" in said(run, "silenced")
    assert not (project.root / "__snapshots__").exists()


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_file_that_fails_after_its_tests_gives_no_pass(project, runner):
    set_up(project, runner)
    write_tests(
        project, runner, "a.test.js", 'test("untidy", () => {});\nafterAll(() => { throw Error("mess"); });'
    )
    write_tests(project, runner, "b.test.js", 'test("tidy", () => {});\nafterAll(() => {});')
    write_tests(project, runner, "c.test.js", 'test("never starts", () => {});\nprocess.exit(0);')
    run = project.judge("untidy", "tidy", "never starts")
    assert run.verdicts == {"untidy": "uncertain", "tidy": "pass", "never starts": "uncertain"}
    assert "mess" in said(run, "untidy")


@pytest.mark.parametrize("runner", ["node", "vitest"])
def test_an_unhandled_rejection_spoils_only_its_own_file(project, runner):
    set_up(project, runner)
    body = """
        test("leaks", () => { setTimeout(() => Promise.reject(Error("stray")), 5); });
        test("waits", () => new Promise((done) => setTimeout(done, 50)));
    """
    write_tests(project, runner, "a.test.js", body)
    write_tests(project, runner, "b.test.js", 'test("clean", () => {});')
    run = project.judge("leaks", "waits", "clean")
    assert run.verdicts == {"leaks": "uncertain", "waits": "uncertain", "clean": "pass"}
    assert "stray" in said(run, "leaks")


def test_a_vitest_test_that_skips_itself_is_not_taken_for_a_hang(project):
    set_up(project, "vitest")
    body = """
        test("gives up", (context) => context.skip("no network"));
        test("slow", () => new Promise((done) => setTimeout(done, 800)));
    """
    write_tests(project, "vitest", "a.test.js", body)
    project.spec(bound_to("gives up", "slow").replace("Test: gives up", "Test: gives up\n  Timeout: 500ms"))
    run = project.lifecycle()
    assert run.verdicts == {"gives up": "skip", "slow": "pass"}
    assert "no network" in said(run, "gives up")


def test_node_subtests_are_found_through_their_parents(project):
    set_up(project, "node")
    body = """
        test("parent", async (t) => {
          await t.test("good", () => {});
          await t.test("bad", () => assert.fail());
        });
        const nest = (t) => t.test("from a helper", () => {});
        test("delegates", async (t) => { await nest(t); });
        test("hollow", (t) => t.test("shelved", { skip: true }, () => {}));
        test("gives up", (t) => t.skip("no network"));
        test("unfinished", { todo: true }, () => {});
        test("starts a program", () => { require("child_process").execFileSync("node", ["-e", ""]); });
    """
    write_tests(project, "node", "a.test.js", body)
    wanted = {
        "parent > good": "pass",
        "bad": "fail",
        "parent > absent": "skip",
        "from a helper": "pass",
        "hollow": "skip",
        "gives up": "skip",
        "unfinished": "skip",
        "starts a program": "pass",
    }
    assert project.judge(*wanted).verdicts == wanted


def test_each_package_below_the_root_uses_its_own_runner_and_settings(project):
    set_up(project, "vitest", "web")
    project.write("web/vitest.config.mjs", "export default { test: { globals: true } };")
    project.write("web/sum.ts", "export const sum = (a: number, b: number): number => a + b;")
    project.write(
        "web/sum.test.ts", 'import { sum } from "./sum";\nit("typed", () => expect(sum(1, 2)).toBe(3));'
    )
    set_up(project, "jest", "api", jest={"globals": {"PORT": 1}})
    project.write("api/__tests__/port.js", 'it("configured", () => expect(PORT).toBe(1));')
    set_up(project, "node", "cli", scripts={"test": "MODE=fast node --require ./set-up.js --test"})
    project.write("cli/set-up.js", "globalThis.ready = process.env.MODE;")
    write_tests(project, "node", "cli/test/a.js", 'test("prepared", () => assert.equal(ready, "fast"));')
    run = project.judge("typed", "configured", "prepared")
    assert run.verdicts == {"typed": "pass", "configured": "pass", "prepared": "pass"}


def test_a_package_narrows_a_selector(project):
    for name, body in (("one", ""), ("two", "assert.fail()")):
        set_up(project, "node", f"packages/{name}", name=f"@all/{name}")
        write_tests(project, "node", f"packages/{name}/a.test.js", f'test("works", () => {{ {body} }});')
    scenarios = (
        f"Scenario: {package}\n  Test:\n    Package: {package}\n    Filter: works\n"
        "  When it runs\n  Then it holds\n"
        for package in ("@all/one", "packages/two")
    )
    project.spec("## Completion Criteria\n" + "\n".join(scenarios))
    assert project.lifecycle().verdicts == {"@all/one": "pass", "packages/two": "fail"}


@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_a_runner_that_is_not_installed_is_named_and_never_fetched(project, runner):
    project.write("package.json", json.dumps({"devDependencies": {runner: "*"}}))
    write_tests(project, runner, "a.test.js", 'test("works", () => {});')
    run = project.judge("works")
    assert run.verdicts == {"works": "uncertain"}
    assert f"{runner} is not in node_modules" in said(run, "works")


@pytest.mark.parametrize(
    ("runner", "command", "verdict"),
    [
        ("node", "MODE=fast node --test", "pass"),
        ("node", "true", "uncertain"),
        ("jest", "true", "uncertain"),
        ("vitest", "true", "uncertain"),
        ("node", "no-such-program", "uncertain"),
    ],
)
def test_a_test_command_counts_only_if_it_runs_the_tests(project, runner, command, verdict):
    set_up(project, runner)
    write_tests(project, runner, "a.test.js", 'test("works", () => assert.equal(process.env.MODE, "fast"));')
    run = project.judge("works", front=f"runner: {runner}\ntest_command: {command}")
    assert run.verdicts == {"works": verdict}


def test_a_file_whose_name_is_not_utf8_gets_no_pass_and_hides_no_other(project):
    set_up(project, "node")
    write_tests(project, "node", "a.test.js", 'test("plain", () => {});')
    try:
        write_tests(project, "node", "\udcff.test.js", 'test("odd", () => {});')
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert project.judge("plain", "odd").verdicts == {"plain": "pass", "odd": "uncertain"}


def test_a_drafted_contract_binds_the_tests_that_exist(project):
    set_up(project, "node")
    write_tests(project, "node", "a.test.js", 'describe("sums", () => test("adds", () => {}));')
    assert project.owed("init", "--name", "task", "--from-tests").code == 0
    assert project.lifecycle().verdicts == {"a.test.js > sums > adds": "pass"}
