"""node:test, vitest, jest and mocha, each driven through the real command."""

import json
import textwrap

import pytest

from support import REPOSITORY, Project, bound_to, lacking, need

MODULES = REPOSITORY / ".ci" / "js" / "node_modules"
RUNNERS = ["node", "vitest", "jest", "mocha"]
IMPORTS = {
    "node": 'const { test, describe, before: beforeAll, after: afterAll } = require("node:test");',
    "vitest": 'import { test, describe, beforeAll, afterAll, expect } from "vitest";',
    "jest": "",
    "mocha": "const test = Object.assign(it, { todo: it }), beforeAll = before;",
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


@pytest.mark.parametrize("runner", ["node", "vitest", "jest"])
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
        test("bodiless");
        test("fails later", async (t) => { await t.test("first", () => {}); assert.fail(); });
        test("untidy", async (t) => { t.after(() => assert.fail()); await t.test("second", () => {}); });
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
        "bodiless": "skip",
        "fails later > first": "fail",
        "second": "fail",
        "gives up": "skip",
        "unfinished": "skip",
        "starts a program": "pass",
    }
    assert project.judge(*wanted).verdicts == wanted


def test_a_failing_mocha_hook_counts_against_the_tests_under_it(project):
    set_up(project, "mocha")
    body = """
        for (const hook of ["before", "beforeEach", "afterEach", "after"]) {
          describe(hook, () => {
            global[hook](() => { throw Error(`broken ${hook}`); });
            it("first", () => {});
            describe("inner", () => it("second", () => {}));
            it("pending");
          });
        }
        describe("sound", () => { before(() => {}); afterEach(() => {}); it("first", () => {}); });
        describe("gives up", () => { before(function () { this.skip(); }); it("first", () => {}); });
        it("calls done twice", (done) => { done(); done(); });
        it("calls done", (done) => done());
        it("throws after done", (done) => { done(); assert.fail(); });
        let tries = 0;
        it("flaky", () => assert.ok(tries++)).retries(1);
        it("slow", (done) => {}).timeout(20);
    """
    write_tests(project, "mocha", "test/a.js", body)
    hooks = ("before", "beforeEach", "afterEach", "after")
    wanted = {f"{hook} > {test}": "fail" for hook in hooks for test in ("first", "inner > second")}
    wanted |= {"after > pending": "skip", "sound": "pass", "gives up": "skip", "calls done twice": "fail"}
    wanted |= {"flaky": "uncertain", "slow": "uncertain", "calls done": "pass", "throws after done": "fail"}
    run = project.judge(*wanted)
    assert run.verdicts == wanted
    assert all(f"broken {hook}" in said(run, f"{hook} > inner > second") for hook in hooks)


@pytest.mark.parametrize(
    ("path", "code", "verdict"),
    [
        ("test/setup.js", "before(() => {}); after(() => {});", "pass"),
        ("test/setup.js", "after(() => { throw Error('mess'); });", "fail"),
        ("test/setup.js", "throw Error('mess');", "uncertain"),
        ("hooks.js", "exports.mochaHooks = { afterEach() { throw Error('mess'); } };", "fail"),
        ("hooks.js", "exports.mochaGlobalTeardown = () => { throw Error('mess'); };", "uncertain"),
    ],
)
def test_mochas_root_hooks_count_from_any_file(project, path, code, verdict):
    set_up(project, "mocha", mocha={"require": "./hooks.js"})
    project.write("hooks.js", "")
    project.write(path, code)
    project.write("test/a.js", 'it("works", () => {});')
    run = project.judge("works")
    assert run.verdicts == {"works": verdict}
    assert verdict == "pass" or "mess" in said(run, "works")


def test_mochas_settings_are_honoured_but_cannot_keep_tests_from_running(project):
    set_up(project, "mocha", devDependencies={}, scripts={"test": "MODE=fast nyc mocha --ui tdd --bail"})
    settings = "spec: [checks/*.mjs]\nignore: [checks/old*]\nfgrep: '@slow'\ninvert: true\n"
    project.write(".mocharc.yml", f"{settings}require: ./ready.js\nparallel: true\ndry-run: true\n")
    project.write("ready.js", "global.ready = process.env.MODE;")
    tests = """
        test("wrong", () => { throw Error("no"); });
        test("prepared", () => { if (ready !== "fast") throw Error("no"); });
        test("long @slow", () => {});
    """
    project.write("checks/a.mjs", tests)
    project.write("checks/old.test.mjs", 'test("ignored", () => {});')
    project.write("other/b.test.js", 'test("elsewhere", () => {});')
    wanted = {"wrong": "fail", "prepared": "pass", "long *": "skip", "ignored": "skip", "elsewhere": "pass"}
    assert project.judge(*wanted).verdicts == wanted


def test_mocha_counts_shared_tests_and_outlives_a_file_that_does_not_load(project):
    set_up(project, "mocha", devDependencies={})
    project.write(".mocharc.json", "{}")
    project.write("lib/shared.js", 'module.exports = (ok) => it("conforms", () => require("assert")(ok));')
    project.write("test/a.js", 'describe("open", () => { it("lost", () => {}); process.exit(0); });')
    project.write("test/b.js", 'describe("good", () => require("../lib/shared")(true));')
    project.write("test/c.js", 'require("../lib/shared")(false);')
    wanted = {"lost": "uncertain", "b.js > good > conforms": "pass", "conforms": "fail"}
    assert project.judge(*wanted).verdicts == wanted


def test_a_mocha_only_excludes_the_tests_of_every_file(project):
    set_up(project, "mocha", mocha={"forbid-only": True})
    project.write("test/a.js", 'it.only("chosen", () => {});\nit("beside", () => {});')
    project.write("test/b.js", 'it("elsewhere", () => {});')
    run = project.judge("chosen", "beside", "elsewhere")
    assert run.verdicts == {"chosen": "pass", "beside": "skip", "elsewhere": "skip"}
    assert "`only`" in said(run, "elsewhere")


def test_mocha_tests_that_cannot_fail_prove_nothing(project):
    set_up(project, "mocha")
    wrap = "const real = it; global.it = (name, body) => real(name, async () => { %s });\n"
    project.write("test/a.js", wrap % "try { body() } catch {}" + "it('swallowed', () => { throw 1 });")
    project.write("test/b.js", wrap % "await body()" + "it('wrapped', () => {});")
    project.write("test/c.js", "it('never called', () => { throw 1 }).run = (done) => done();")
    wanted = {"swallowed": "uncertain", "test/b.js": "pass", "never called": "uncertain"}
    project.spec(bound_to(*wanted))
    project.commit()
    assert project.lifecycle("--base", "HEAD").verdicts == wanted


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


def test_a_stray_import_of_node_test_does_not_take_a_file_from_its_runner(project):
    set_up(project, "vitest")
    imports = 'import { describe } from "node:test";\nimport { it, expect } from "vitest";\n'
    body = 'it("holds", () => expect(1).toBe(1));\nit("breaks", () => expect(1).toBe(2));'
    project.write("a.test.ts", imports + body)
    assert project.judge("holds", "breaks").verdicts == {"holds": "pass", "breaks": "fail"}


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


@pytest.mark.parametrize("runner", ["vitest", "jest", "mocha"])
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
        ("mocha", "true", "uncertain"),
        ("mocha", "MODE=fast mocha", "pass"),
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


@pytest.mark.parametrize(
    ("runner", "script"),
    [
        ("node", "node --expose-gc -r ./ready.js --test --test-reporter dot --no-warnings other"),
        ("jest", "node --expose-gc node_modules/.bin/jest --setupFiles ./ready.js -t none --silent other"),
        ("vitest", "vitest run --mode fast --coverage --passWithNoTests --silent other"),
    ],
)
def test_the_test_script_gives_its_settings_but_does_not_choose_the_tests(project, runner, script):
    set_up(project, runner, scripts={"test": "export SPEED=${UNSET:-fast} && npm run unit", "unit": script})
    project.write("ready.js", "globalThis.ready = gc && 'fast';")
    write_tests(project, runner, "other/b.test.js", "throw Error('not asked for');")
    value = "import.meta.env.MODE" if runner == "vitest" else "ready"
    write_tests(
        project, runner, "a.test.js", f'test("works", () => assert.equal({value}, process.env.SPEED));'
    )
    assert project.judge("works").verdicts == {"works": "pass"}


@pytest.mark.parametrize(
    ("runner", "front"),
    [("jest", "test_command: jest -u"), ("vitest", ""), ("vitest", "test_command: vitest -u")],
)
def test_a_runner_that_is_set_to_update_snapshots_compares_them(project, runner, front):
    set_up(project, runner)
    if not front:
        project.write("vitest.config.mjs", "export default { test: { update: true } };")
    body = """
        test("same", () => expect(1).toMatchInlineSnapshot(`1`));
        test("differs", () => expect(2).toMatchInlineSnapshot(`1`));
    """
    write_tests(project, runner, "a.test.js", body)
    before = project.read("a.test.js")
    assert project.judge("same", "differs", front=front).verdicts == {"same": "pass", "differs": "fail"}
    assert project.read("a.test.js") == before
