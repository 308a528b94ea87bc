import json
import re
import shutil

import pytest

from support import SPEC, Project, bound_to

CODE = """
    class Amount:
        pass

    def parse(text):
        return int(text)

    def show(number):
        return str(number)
"""
TESTS = """
    import pytest
    import money

    def test_parse(): assert money.parse("1") == 1
    def test_show(): assert money.show(1) == "1"
    def test_bad(): assert money.parse("1") == 2

    def test_refuse():
        with pytest.raises(ValueError):
            money.parse("x")

    @pytest.mark.skip
    def test_skipped(): pass
"""
OWNER = "Owner: money.py::parse"


def scenario(name, test, *fields):
    return "\n  ".join([f"\nScenario: {name}", f"Test: {test}", *fields, "When it runs", "Then it holds\n"])


def rule(name, *fields, scenarios=None):
    body = scenario(f"{name} works", "test_parse") if scenarios is None else "".join(scenarios)
    return "\n".join([f"\n### Rule: {name} — About {name}", *fields, body])


@pytest.fixture
def money(project):
    project.write("money.py", CODE)
    project.write("test_money.py", TESTS)
    project.rules = lambda *rules, front="", before="", path=SPEC: project.spec(
        f"{before}\n## Completion Criteria\n{''.join(rules)}", front, path
    )
    return project


def ledger(project, *specs, **options):
    return project.owed("ledger", *(specs or [SPEC]), "--format", "json", **options)


def codes(run):
    return {
        obligation["obligation_id"]: {diagnostic["code"] for diagnostic in obligation["diagnostics"]}
        for obligation in run.json["obligations"]
    }


def test_an_owned_rule_with_every_kind_closes_and_the_stored_ledger_is_the_runs(money):
    both = [scenario("digits", "test_parse"), scenario("letters", "test_refuse", "Kind: malformed")]
    money.rules(
        rule("parse", OWNER, "Requires: positive, malformed", "Types: money.py::Amount", scenarios=both)
    )
    before = ledger(money)
    assert (before.code, codes(before)) == (1, {"task.parse": {"missing-case", "missing-verifier"}})
    run = money.lifecycle()
    assert (run.code, run.json["ledger"]["status"], run.json["next"]) == (0, "ready", [])
    after = ledger(money)
    assert (after.code, after.json["closure_digest"]) == (0, run.json["ledger"]["closure_digest"])
    money.owed("ledger", SPEC, "--export", "../request.json")
    exported = money.owed("tool", "build_reconstruction_obligation_ledger", "../request.json").json
    assert (exported["ledger_id"], exported["status"]) == (after.json["ledger_id"], "ready")


def test_each_gap_keeps_its_rule_open_though_every_test_passes(money):
    money.write("more.py", "# owed: owns task.doubled\ndef other(): pass\n")
    money.rules(
        rule("sound", OWNER),
        rule("unowned", "Version: 1"),
        rule("misnamed", "Owner: money.py::prase"),
        rule("doubled", OWNER),
        rule("untyped", OWNER, "Types: money.py::show"),
        rule("partial", OWNER, "Requires: positive, negative"),
        rule("weak", OWNER, "Authority: integration"),
        rule("asked", OWNER, "Unknowns: Q1"),
        rule("answered", OWNER, "Unknowns: Q2"),
        rule("waiting", OWNER, "Needs: partial"),
        rule("following", OWNER, "Needs: sound"),
        rule("lost", OWNER, "Needs: other.rule"),
        before="## Questions\n- Q1: Which currency?\n- [x] Q2: Cents? Yes.\n",
    )
    run = money.lifecycle()
    assert set(run.verdicts.values()) == {"pass"}
    assert (run.code, run.json["passed"], run.json["ledger"]["status"]) == (1, False, "unknown")
    found = codes(ledger(money))
    assert {name for name, diagnostics in found.items() if not diagnostics} == {
        "task.sound", "task.answered", "task.following"
    }  # fmt: skip
    expected = {
        "unowned": ("missing-owner", "owed: owns task.unowned"),
        "misnamed": ("missing-owner", "money.py::parse"),
        "doubled": ("ambiguous-owner", "more.py::other"),
        "untyped": ("missing-parser-type", "money.py::show"),
        "partial": ("missing-case", "Kind: negative"),
        "weak": ("weak-fixture-authority", "Level: integration"),
        "asked": ("residual-unknown", "Q1"),
        "waiting": ("dependency-open", "task.partial"),
        "lost": ("dependency-missing", "other.rule"),
    }
    advice = {debt["obligation_id"]: " ".join(debt["next"]) for debt in run.json["ledger"]["owed"]}
    for name, (code, hint) in expected.items():
        assert code in found[f"task.{name}"], name
        assert hint in advice[f"task.{name}"], name


def test_only_a_computed_pass_closes_and_a_failure_fails_the_ledger(money):
    money.rules(
        rule("skipped", OWNER, scenarios=[scenario("a", "test_parse"), scenario("b", "test_skipped")]),
        rule("reviewed", OWNER, scenarios=[scenario("c", "test_parse", "Review: human")]),
        rule("failing", OWNER, scenarios=[scenario("d", "test_parse"), scenario("e", "test_bad")]),
    )
    summary = money.lifecycle().json["ledger"]
    assert (summary["status"], summary["summary"]["verified"]) == ("failed", 0)
    assert "fixture-failed" in codes(ledger(money))["task.failing"]
    money.replace("money.py", "int(text)", "int(text, 10)")
    assert ledger(money).json["status"] == "open"


def test_a_test_proves_at_integration_at_most(money):
    def at(level):
        block = f"\n    Filter: test_parse\n    Level: {level}"
        return [scenario(level, block)]

    money.rules(
        rule("met", OWNER, "Authority: integration", scenarios=[*at("integration"), *at("unit")]),
        rule("claimed", OWNER, "Authority: packaged-process", scenarios=at("packaged-process")),
    )
    money.lifecycle()
    found = codes(ledger(money))
    assert found["task.met"] == set()
    assert "weak-fixture-authority" in found["task.claimed"]


@pytest.mark.parametrize(
    ("path", "old", "new", "status"),
    [
        ("money.py", "int(text)", "int(text, 10)", "open"),
        ("money.py", "str(number)", "repr(number)", "open"),
        ("test_money.py", '"1") == 1', '"2") == 2', "open"),
        (SPEC, "Test: test_parse", "Test: test_bad", "open"),
        (SPEC, OWNER, f"{OWNER}\nVersion: 2", "open"),
        (SPEC, "\n### Rule", "\n<!-- a note -->\n\n\n### Rule", "ready"),
    ],
)
def test_an_edit_reopens_what_it_made_stale_until_it_is_undone(money, path, old, new, status):
    money.rules(rule("parse", OWNER))
    proven = money.lifecycle().json["ledger"]["closure_digest"]
    money.replace(path, old, new)
    assert ledger(money).json["status"] == status
    money.replace(path, new, old)
    assert ledger(money).json["closure_digest"] == proven


def test_the_digest_is_the_same_in_another_folder_locale_and_time_zone(money, tmp_path):
    money.rules(rule("aa", OWNER), rule("z", "Owner: money.py::show"), rule("a-b", "Version: 3"))
    elsewhere = Project(tmp_path / "另一个 place")
    shutil.copytree(money.root, elsewhere.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
    here = money.lifecycle().json["ledger"]
    environment = {"LC_ALL": "C", "TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}
    there = elsewhere.lifecycle(
        "--code", elsewhere.root, spec=elsewhere.root / SPEC, cwd="..", env=environment
    )
    assert here["closure_digest"] == there.json["ledger"]["closure_digest"]


def test_a_plain_contract_passes_on_its_verdicts_while_its_ledger_is_only_reported(money):
    run = money.judge("test_parse", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(re.findall(r"owed\.(?:ledger|evidence)\.(\w+)", run.stderr))
    assert "evaluate" in loaded
    assert loaded.isdisjoint({"graphs", "captures", "refusals", "unknowns", "histories", "indexes"})
    assert (run.code, run.json["ledger"]["status"], run.json["ledger"]["required"]) == (0, "open", False)
    assert money.owed().stdout.startswith("NOTHING OWED")
    status, why = money.owed("ledger").stdout.splitlines()[:2]
    assert status.startswith("OPEN")
    assert why.startswith(f"The gate has passed. The ledger does not gate {SPEC}")
    money.spec(bound_to("test_parse"), "ledger: required")
    assert money.lifecycle().code == 1
    money.replace("money.py", "def parse", "# owed: owns task\ndef parse")
    assert money.lifecycle().code == 0


def test_required_types_are_marked_by_a_comment_above_a_real_type(money):
    money.rules(rule("parse", OWNER, "Types: required"))
    money.replace("money.py", "def show", "# owed: type task.parse\ndef show")
    assert money.lifecycle().code == 1
    money.write("money.py", CODE.replace("class Amount", "# owed: type task.parse\n    class Amount"))
    assert money.lifecycle().code == 0


def test_an_optional_rule_is_reported_but_does_not_gate_and_cannot_pass_alone(money):
    optional = rule("extra", OWNER, "Required: no", scenarios=[scenario("extra", "test_bad")])
    money.rules(rule("parse", OWNER), optional)
    run = money.lifecycle()
    assert (run.code, run.verdicts["extra"]) == (0, "fail")
    money.rules(rule("extra", OWNER, "Required: no"), front="ledger: report")
    assert money.lifecycle().code == 1


@pytest.mark.parametrize(("test", "status"), [("test_show", "ready"), ("test_bad", "failed")])
def test_a_rule_of_another_contract_is_proven_in_the_same_run(money, test, status):
    needed = rule("show", "Owner: money.py::show", scenarios=[scenario("shows", test)])
    unrelated = rule("later", OWNER, scenarios=[scenario("later", "test_bad")])
    money.rules(needed, unrelated, path="specs/done/base.spec.md")
    money.rules(rule("parse", OWNER, "Needs: base.show"))
    run = money.lifecycle()
    assert (run.json["ledger"]["status"], run.json["passed"]) == (status, status == "ready")
    assert ledger(money).json["closure_digest"] == run.json["ledger"]["closure_digest"]


@pytest.mark.parametrize(("test", "passed"), [("test_show", True), ("test_bad", False)])
def test_the_far_end_of_a_long_chain_of_contracts_still_decides(money, test, passed):
    money.rules(rule("r", OWNER, scenarios=[scenario("first", test)]), path="specs/c0.spec.md")
    for number in range(1, 25):
        money.rules(rule("r", OWNER, f"Needs: c{number - 1}.r"), path=f"specs/c{number}.spec.md")
    for command in ("guard", "status"):
        parts = money.owed(command, "--format", "json").json["contracts"]
        assert [each["passed"] for each in parts] == [passed] * 25


@pytest.mark.parametrize(("second", "passed"), [("test_show", True), ("test_bad", False), ("test_no", False)])
def test_every_test_of_a_scenario_must_pass(money, second, passed):
    money.rules(scenario("both", "test_parse", f"Test: {second}"))
    run = money.lifecycle()
    assert (run.json["passed"], run.verdicts["both"] == "pass") == (passed, passed)


def test_a_bullet_under_an_unknown_heading_is_listed_as_not_checked(money):
    money.rules(scenario("one", "test_parse"), before="## Boundaries\n### Protected\n- money.py\n")
    assert "`money.py` is no bullet under a heading" in str(money.lifecycle().json["not_checked"])


def test_a_file_that_the_run_creates_leaves_proofs_standing_but_an_edit_by_the_run_does_not(money):
    money.rules(rule("parse", OWNER))
    money.write("conftest.py", "open('made.lock', 'a').write('x')")
    money.lifecycle()
    assert ledger(money).json["status"] == "ready"
    assert "files changed while the gate ran" in money.lifecycle().json["not_checked"][-1]
    assert ledger(money).json["status"] == "open"


def test_a_damaged_store_gives_no_pass_and_is_rebuilt(money):
    money.rules(rule("parse", OWNER, scenarios=[scenario("bad", "test_bad")]))
    money.lifecycle()
    (page,) = (money.root / ".owed/proofs").iterdir()
    for damaged in (page.read_text().replace('"fail"', '"pass"'), page.read_text()[:50], json.dumps([])):
        page.write_text(damaged)
        assert ledger(money).json["status"] == "open"
    assert money.lifecycle().json["ledger"]["status"] == "failed"


def test_owed_alone_says_how_to_start(project):
    run = project.owed()
    assert run.code == 1
    assert "owed init" in run.stdout


def test_owed_alone_follows_the_work_from_unrun_to_proven_to_stale(money):
    money.rules(rule("parse", OWNER))
    money.spec(bound_to("test_bad"), path="specs/plain.spec.md")
    assert money.owed().stdout.endswith("next: run `owed lifecycle specs/plain.spec.md`\n")
    money.owed("guard")
    red = money.owed()
    assert red.stdout.startswith("STILL OWED 1 of 2 contracts proven")
    assert "fail: test_bad: " in red.stdout
    money.spec(bound_to("test_show"), path="specs/plain.spec.md")
    money.owed("amend", "specs/plain.spec.md", "--reason", "it named the wrong test")
    assert "the contract or its recording changed" in money.owed().stdout
    money.owed("guard")
    green = money.owed(cwd="specs")
    assert (green.code, green.stdout.split("\n")[0]) == (0, "NOTHING OWED 2 of 2 contracts proven")
    money.write("new.py", "")
    stale = money.owed("status", "--format", "json")
    assert (stale.code, stale.json["summary"]["passed"]) == (1, 0)


def test_contracts_that_only_wait_do_not_hide_the_one_that_fails(money):
    for number in range(9):
        money.spec(bound_to("test_show"), path=f"specs/old-{number}.spec.md")
    money.spec(bound_to("test_bad"))
    money.owed("guard")
    money.write("new.py", "")
    assert "test_bad" in money.owed("guard", "--resume", "--format", "json").json["next"][0]
    shown = money.owed().stdout
    assert "fail: test_bad: " in shown and "9 contracts passed earlier" in shown


def test_owed_alone_does_not_forget_a_ban(money):
    money.spec(bound_to("test_parse"))
    money.lifecycle()
    money.spec("## Constraints\n### Must NOT\n- Do not use `int(`\n\n" + bound_to("test_parse"))
    assert money.owed().code == 1
    money.lifecycle()
    assert "[structural]" in money.owed().stdout


def test_a_ready_ledger_says_when_the_gate_has_not_passed(money):
    money.rules(rule("parse", OWNER), before="## Boundaries\n### Allowed Changes\n- money.py\n")
    money.lifecycle()
    assert "not checked in the last run: boundaries, integrity" in money.owed().stdout
    assert "The gate" not in money.owed("ledger").stdout

    money.owed("dispute", SPEC, "--scenario", "parse works", "--reason", "it is wrong")
    assert money.lifecycle("--layers", "boundaries", "--change", "test_money.py").code == 1
    shown = money.owed("ledger")
    assert shown.code == 0
    assert shown.stdout.splitlines()[1].startswith("The gate has not passed")
    assert "is disputed" in shown.stdout and "[boundaries]" in shown.stdout
    assert "the gate has not passed" in ledger(money).stderr
    assert "[boundaries]" in money.owed().stdout


@pytest.mark.parametrize(
    ("front", "field", "flags", "code"),
    [
        ("risk: A", "Kind: positive", ["--challenge"], 0),
        ("", "Review: human", ["--review-mode", "strict"], 1),
    ],
)
def test_owed_alone_judges_by_the_flags_of_the_last_run(money, front, field, flags, code):
    money.rules(scenario("digits", "test_parse", field), front=front)
    assert (money.lifecycle(*flags).code, money.owed().code) == (code, code)


def test_owed_alone_owes_what_lint_refuses_and_a_ban_that_no_run_has_checked(money):
    money.rules("\nScenario: vague\n  Test: test_parse\n  Then it should maybe look nice, approximately\n")
    money.write("specs/all.spec.md", "spec: project\nname: All\n---\n## Constraints\n- Do not use `int(`\n")
    assert money.owed("verify", SPEC).code == 0
    parent, task = money.owed("status", "--format", "json").json["contracts"]
    assert (task["passed"], task["error"]["code"]) == (False, "lint")
    assert (parent["passed"], parent["unproven"][0]["verdict"]) == (False, "skip")


def test_owed_alone_fits_a_screen_and_shows_a_broken_contract_beside_the_others(money):
    for number in range(30):
        money.spec(bound_to("test_parse"), path=f"specs/task{number}.spec.md")
    money.write("specs/broken.spec.md", "spec: tsak\n---\n")
    lines = money.owed().stdout.splitlines()
    assert len(lines) <= 24
    assert "specs/broken.spec.md:1" in lines[2]
    assert any("23 more contracts" in line for line in lines)
