"""Spec Kit, OpenSpec, Kiro and Gherkin files through the gate."""

import shutil
import subprocess

import pytest

from support import REPOSITORY, lacking, need

TESTS = "tests/test_fees.py"
STORY = "specs/001-fees/spec.md"
SMALL = "1. **Given** a small amount, **Then** the fee is 5\n"
LARGE = "2. **Given** a large amount, **Then** the fee is a tenth\n"
SPEC = f"### User Story 1 - Fees (Priority: P1)\n\n**Acceptance Scenarios**:\n\n{SMALL}{LARGE}"
MAIN, DELTA = "openspec/specs/fees/spec.md", "openspec/changes/cheaper/specs/fees/spec.md"
FEES = "### Requirement: Fees\nThere SHALL be a fee.\n#### Scenario: Small\n- **THEN** it is 5\n"
TIPS = "### Requirement: Tips\n#### Scenario: A tip is added\n- **THEN** it is 1\n"
KIRO = "### Requirement 1\n#### Acceptance Criteria\n1. It SHALL be 5\n2. It SHALL be a tenth\n"


def mark(project, test, words):
    project.replace(TESTS, f"def {test}(", f"# owed: proves {words}\ndef {test}(")


def verdicts(run):
    return [verdict for name, verdict in run.verdicts.items() if not name.startswith("[")]


def test_a_story_is_owed_until_its_tests_are_marked(shop):
    shop.write(STORY, SPEC)
    shop.write("specs/001-fees/tasks.md", "- [x] T001 [US1] Charge fees\n")
    shop.replace(TESTS, "def test_label():", 'def test_label():\n    _ = "# owed: proves US1.1"')
    mark(shop, "test_large", "US1.2")
    run = shop.check()
    assert run.blocking == ["test-missing", "ticked-unproven"]
    assert "nearest: `test_small`" in run.stdout and "owed: proves 001-fees/US1.1" in run.stdout
    mark(shop, "test_small", "001-fees/US1.1")
    assert shop.check().code == 0


def test_every_marked_test_must_pass(shop):
    shop.write(".kiro/specs/fees/requirements.md", KIRO)
    mark(shop, "test_small", "1.1, 1.2")
    shop.append(TESTS, "def test_more():\n    # owed: proves 1.2\n    assert fee(1) == 0")
    assert verdicts(shop.lifecycle(spec=".kiro/specs/fees/requirements.md")) == ["pass", "fail"]


def test_an_id_that_two_features_have_proves_neither(shop):
    shop.write(STORY, SPEC)
    shop.write("specs/002-tips/spec.md", SPEC)
    mark(shop, "test_small", "US1.1")
    mark(shop, "test_large", "002-tips/US1.2")
    assert verdicts(shop.lifecycle(spec=STORY)) == ["skip", "skip"]
    assert verdicts(shop.lifecycle(spec="specs/002-tips/spec.md")) == ["skip", "pass"]
    shop.append(TESTS, "# These are the tests of 001-fees.")
    assert verdicts(shop.lifecycle(spec=STORY)) == ["pass", "skip"]


def test_a_file_with_no_scenario_never_passes(shop):
    shop.write(STORY, "# Fees\n\nSome prose.\n")
    for run in (shop.owed("lifecycle", STORY), shop.owed("lint", STORY), shop.owed("check")):
        assert run.code == 1 and "no scenario" in run.stdout, run


def test_rewording_is_an_amendment_and_a_shifted_id_proves_nothing(shop):
    shop.write(STORY, SPEC)
    mark(shop, "test_small", "US1.1")
    mark(shop, "test_large", "US1.2")
    shop.merge()
    shop.replace(STORY, "is a tenth", "is something")
    assert shop.check().blocking == ["contract-changed"]
    shop.write(STORY, SPEC.replace(LARGE, "2. **Given** nothing, **Then** no fee\n3" + LARGE[1:]))
    assert verdicts(shop.lifecycle("--base", "main", spec=STORY)) == ["pass", "skip", "skip"]
    shop.replace(TESTS, "US1.2", "US1.3")
    mark(shop, "test_label", "US1.2")
    assert shop.check().code == 0
    shutil.rmtree(shop.root / "specs")
    assert shop.check().blocking == ["contract-changed"]


def test_a_person_may_approve_new_words(shop, tmp_path):
    need("ssh-keygen")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := tmp_path / "key"], check=True)
    shop.write("specs/allowed_signers", f"tests@example.invalid {key.with_suffix('.pub').read_text()}")
    shop.write(MAIN, FEES)
    shop.merge()
    shop.replace(MAIN, "is 5", "is low")
    assert shop.owed("approve", MAIN, "--contract", "--key", key).code == 0
    assert shop.lifecycle("--base", "main", spec=MAIN).code == 0
    shop.replace(MAIN, "is low", "is anything")
    assert shop.lifecycle("--base", "main", spec=MAIN).code == 1


def test_untouched_files_are_quiet_but_keep_their_proofs(shop):
    shop.write(STORY, SPEC)
    shop.write(MAIN, FEES + TIPS)
    shop.write("features/broken.feature", "oops\n")
    mark(shop, "test_large", "US1.2")
    shop.merge()
    shop.replace(TESTS, "test_small", "test_little")
    run = shop.check()
    assert (run.codes, run.json["not_checked"]) == ([], []), run
    shop.replace(TESTS, "# owed: proves US1.2\n", "")
    assert shop.check().blocking == ["test-missing"]


def test_a_tick_puts_its_file_in_hand(shop):
    shop.write(DELTA, f"## ADDED Requirements\n{TIPS}")
    shop.write("openspec/changes/cheaper/tasks.md", "- [ ] 1.1 Add tips\n")
    shop.merge()
    shop.replace("openspec/changes/cheaper/tasks.md", "[ ]", "[x]")
    assert shop.check().blocking == ["test-missing", "ticked-unproven"]


def test_only_a_delta_may_remove_or_replace_a_requirement(shop):
    shop.write(MAIN, FEES + TIPS)
    shop.merge()
    shop.write(MAIN, changed := FEES.replace("is 5", "is low"))
    assert shop.check().blocking == ["contract-changed"]
    delta = f"## MODIFIED Requirements\n{changed}## REMOVED Requirements\n### Requirement: Tips\n"
    shop.write(DELTA, delta)
    assert shop.check().code == 0
    shop.replace(MAIN, "is low", "is anything")
    assert shop.check().blocking == ["contract-changed"]


def test_archiving_is_no_amendment(shop):
    shop.write(MAIN, FEES)
    shop.write(DELTA, f"## ADDED Requirements\n{TIPS}")
    shop.merge()
    shop.write(MAIN, FEES + TIPS)
    (shop.root / "openspec/changes/archive").mkdir()
    shop.git("mv", "openspec/changes/cheaper", "openspec/changes/archive/2026-01-02-cheaper")
    assert shop.check().codes == []


FEATURE = """
Feature: Fees
  Scenario: Small: 5, flat
    Then the fee for 99 is 5
  Rule: Shares
    Scenario Outline: a tenth of <amount>
      Then the fee for <amount> is <fee>
      Examples:
        | amount | fee |
        | 100    | 10  |
        | 700    | 70  |
"""
STEP = '("the fee for {amount:d} is {wanted:d}")'
BODY = "amount, wanted):\n    assert fee(amount) == wanted\n"
STEPS = {
    "pytest-bdd": {
        "pytest.ini": "[pytest]\naddopts = -p pytest_bdd.plugin\n",
        "tests/test_features.py": "from pytest_bdd import parsers, scenarios, then\n"
        "from shop.fees import fee\n"
        f'scenarios("../features")\n@then(parsers.parse{STEP})\ndef check({BODY}',
    },
    "behave": {
        "features/steps/fees.py": "from behave import then\nfrom shop.fees import fee\n"
        f"@then{STEP}\ndef check(context, {BODY}"
    },
    "cucumber-js": {
        ".gitignore": "node_modules\n__pycache__\n",
        "package.json": '{"devDependencies": {"@cucumber/cucumber": "*"}}',
        "fees.js": "exports.fee = (amount) => (amount < 100 ? 5 : amount / 10);\n",
        "features/step_definitions/fees.js": "const {fee} = require('../../fees');\n"
        "require('@cucumber/cucumber').Then('the fee for {int} is {int}',"
        " (amount, wanted) => require('assert').equal(fee(amount), wanted));\n",
    },
}


@pytest.mark.parametrize("runner", STEPS)
def test_a_gherkin_runner_proves_every_row(shop, runner):
    if runner == "cucumber-js":
        need("node")
        if not (modules := REPOSITORY / ".ci/js/node_modules").joinpath(".bin", runner).exists():
            lacking(runner)
        (shop.root / "node_modules").symlink_to(modules)
    for path, text in STEPS[runner].items():
        shop.write(path, text)
    shop.write(path := "features/fees.feature", FEATURE)
    shop.merge()
    shop.append(path, "    Scenario: Huge\n      Then the fee for 9000 is 900")
    run = shop.check()
    assert run.codes == [], run
    shop.replace(path, "| 70  |", "| 71  |")
    shop.append(path, "    Scenario: Undefined\n      Then nobody wrote this")
    run = shop.lifecycle("--base", "main", spec=path)
    assert verdicts(run) == ["pass", "fail", "pass", "fail"], run
    assert "its row amount=700, fee=70" in run.stdout


def test_a_test_of_another_language_is_bound_by_title_or_comment(project):
    need("node", "go")
    project.write(MAIN, FEES + TIPS)
    project.write("package.json", '{"scripts": {"test": "node --test"}}')
    project.write("a.test.js", "const {test} = require('node:test');\ntest('a tip is added', () => {});\n")
    project.write("go.mod", "module a\n")
    project.write(
        "a_test.go", 'package a\nimport "testing"\n// owed: proves Small\nfunc TestA(t *testing.T) {}\n'
    )
    assert verdicts(project.lifecycle(spec=MAIN)) == ["pass", "pass"]
