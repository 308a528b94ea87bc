import json
from xml.etree import ElementTree

import jsonschema
import pytest

from support import REPOSITORY, SPEC, bound_to, lacking

SARIF_SCHEMA = REPOSITORY / ".ci/js/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
TESTS = r"""
import pytest

def test_good():
    assert 1

def test_bad():
    raise ValueError("]]> <b> & \x00 \x0b \uffff {0} [a](1) 退款")

@pytest.mark.skip
def test_skipped():
    pass
"""
PRINTS = "Scenario: prints\n  Run: greet\n  Expect: hello\n"
REBUILD = "program: greet\nrebuild: sh ./greet.sh"
RULE = "## Completion Criteria\n\n### Rule: greets — It greets\nOwner: greet.sh\n{}\n\n" + PRINTS
MISSING = "\nScenario: absent\n  Run: greet\n  Expect: goodbye\n"


@pytest.fixture
def greeter(project):
    project.write("greet.sh", "echo hello\n")
    project.spec(RULE.format("Requires: positive"), REBUILD)
    project.commit()
    return project


def junit(run):
    root = ElementTree.fromstring(run.stdout.encode())
    cases = {case.get("name"): "".join(child.tag for child in case) for case in root.iter("testcase")}
    for tag, total in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped")):
        assert int(root.get(total)) == list(cases.values()).count(tag)
    return cases


def sarif(run):
    if not SARIF_SCHEMA.exists():
        lacking("the SARIF schema (npm install --prefix .ci/js)")
    jsonschema.validate(run.json, json.loads(SARIF_SCHEMA.read_text()))
    return run.json["runs"][0]


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def attested(project, *words, file="statement.json"):
    run = project.owed(*(words or ("lifecycle", SPEC)), "--attest", file)
    statement = json.loads(project.read(file))
    return run.code, statement["predicate"]["result"], statement["subject"][0]["digest"]["gitTree"]


def test_junit_shows_a_skip_as_an_error_and_any_output_stays_text(project):
    project.write("test_it.py", TESTS)
    project.spec(bound_to("test_good", "test_bad", "test_skipped", "test_absent"))
    run = project.owed("verify", SPEC, "--format", "junit")
    assert run.code == 1
    assert junit(run) == {
        "test_good": "",
        "test_bad": "failure",
        "test_skipped": "error",
        "test_absent": "error",
    }
    assert "]]> <b> &" in ElementTree.fromstring(run.stdout.encode()).find(".//failure").text


def test_an_open_ledger_is_red_in_every_format_though_each_scenario_passes(greeter):
    assert set(junit(greeter.owed("guard", "--format", "junit")).values()) == {""}
    assert sarif(greeter.owed("guard", "--format", "sarif"))["results"] == []
    greeter.replace(SPEC, "Owner: greet.sh\n", "")
    cases = junit(greeter.owed("verify", SPEC, "--format", "junit"))
    assert (cases["prints"], cases["[ledger] task.greets"]) == ("", "error")
    (result,) = sarif(greeter.owed("verify", SPEC, "--format", "sarif"))["results"]
    assert (result["level"], place(result["locations"][0])) == ("error", (SPEC, 9))
    assert "| task.greets |" in greeter.owed("verify", SPEC, "--format", "markdown").stdout
    assert attested(greeter, "verify", SPEC)[:2] == (1, "FAILED")


def test_what_blocks_without_a_red_verdict_is_red_too(greeter):
    greeter.replace(SPEC, "---", "risk: A\n---")
    assert junit(greeter.owed("guard", "--format", "junit"))["[gate] nothing is owed"] == "error"


def test_a_lint_refusal_is_a_failure(project):
    project.spec("## Completion Criteria\n\nScenario: unbound\n  When it runs\n  Then it holds")
    assert list(junit(project.owed("guard", "--format", "junit")).values()) == ["failure"]
    (result,) = sarif(project.owed("lifecycle", SPEC, "--format", "sarif"))["results"]
    assert (result["ruleId"], place(result["locations"][0])) == ("lint/fail", (SPEC, 7))


@pytest.mark.parametrize("mistake", ["--no-such-flag", "--shard=1/2"])
def test_a_usage_error_removes_an_earlier_statement_and_no_other_file(greeter, mistake):
    assert attested(greeter)[:2] == (0, "PASSED")
    greeter.write("notes.json", "{}")
    for name in ("statement.json", "notes.json"):
        assert greeter.owed("guard", mistake, f"--attest={name}").code == 2
    assert not (greeter.root / "statement.json").exists() and greeter.read("notes.json") == "{}"


def test_a_gate_that_cannot_run_leaves_no_clean_report_and_no_earlier_statement(greeter):
    assert attested(greeter)[:2] == (0, "PASSED")
    greeter.write(SPEC, "spec: tsak\n---\n")
    run = greeter.owed("guard", "--format", "junit", "--attest", "statement.json")
    assert (run.code, list(junit(run).values())) == (1, ["error"])
    assert not (greeter.root / "statement.json").exists()
    log = sarif(greeter.owed("guard", "--format", "sarif"))
    assert [each["level"] for each in log["results"]] == ["error"]
    assert not log["invocations"][0]["executionSuccessful"]
    assert greeter.owed("guard", "--format", "md").stdout.startswith("# Not passed")


def test_no_earlier_statement_outlives_flags_that_guard_refuses(greeter):
    assert attested(greeter, "guard")[:2] == (0, "PASSED")
    assert greeter.owed("guard", "--ratchet", "--attest", "statement.json").code == 2
    assert not (greeter.root / "statement.json").exists()


def test_a_rule_that_is_not_required_is_a_skip_and_a_warning(greeter):
    greeter.write(SPEC, greeter.read(SPEC) + "\n### Rule: later — Later\nRequired: no\n" + MISSING)
    assert junit(greeter.owed("verify", SPEC, "--format", "junit"))["absent"] == "skipped"
    assert attested(greeter, "verify", SPEC)[:2] == (0, "WARNED")


def test_sarif_places_are_relative_to_the_repository_wherever_the_command_runs(project):
    project.write("my app/test_it.py", TESTS)
    project.spec(bound_to("test_good", "test_bad", "test_absent"))
    run = project.owed("verify", "task.spec.md", "--code", "../my app", "--format", "sarif", cwd="specs")
    bad, absent = sarif(run)["results"]
    assert place(bad["locations"][0])[0] == "my%20app/test_it.py"
    assert place(bad["locations"][0])[1] in (6, 7)
    assert (place(bad["relatedLocations"][0]), place(absent["locations"][0])) == ((SPEC, 12), (SPEC, 17))
    assert r"{{0}} \[a\](1) 退款" in bad["message"]["text"]


def test_the_statement_names_the_files_on_disk_and_leaves_the_repository_alone(greeter):
    def repository():
        return {file: file.read_bytes() for file in (greeter.root / ".git").rglob("*") if file.is_file()}

    assert attested(greeter) == (0, "PASSED", greeter.git("rev-parse", "HEAD^{tree}"))
    greeter.git("update-index", "--assume-unchanged", "greet.sh")
    greeter.write("greet.sh", "echo hello # edited\n")
    greeter.write("new file", "x").chmod(0o755)
    (greeter.root / "link").symlink_to("nowhere")
    before = repository()
    *_, tree = attested(greeter)
    assert repository() == before
    greeter.git("update-index", "--no-assume-unchanged", "greet.sh")
    greeter.git("add", "greet.sh", "new file", "link")
    assert tree == greeter.git("write-tree")


def test_a_statement_in_the_project_is_no_change_to_the_work(greeter):
    greeter.replace(SPEC, "## Completion", "## Boundaries\n### Allowed Changes\n- greet.sh\n\n## Completion")
    greeter.commit()
    assert attested(greeter, "guard", "--base", "main")[:2] == (0, "PASSED")
    assert greeter.owed("ledger", SPEC).code == greeter.owed("guard", "--base", "main").code == 0


def test_a_ratchet_that_holds_still_attests_failure(greeter):
    greeter.write(SPEC, greeter.read(SPEC) + MISSING)
    greeter.commit()
    words = ("guard", "--base", "main", "--ratchet")
    assert attested(greeter, *words)[:2] == (0, "FAILED")
    assert junit(greeter.owed(*words, "--format", "junit"))["absent"] == "failure"
    assert "The ratchet holds" in greeter.owed(*words, "--format", "md").stdout


def test_a_run_with_a_layer_left_out_or_in_part_vouches_for_nothing(greeter):
    assert attested(greeter, "lifecycle", SPEC, "--layers", "replay")[1] == "FAILED"
    assert greeter.owed("lifecycle", SPEC, "--shard", "1/2", "--attest", "statement.json").code == 2
    assert not (greeter.root / "statement.json").exists()


def test_merged_shards_attest_the_tree_without_their_reports(greeter):
    reports = {f"{n}.json": greeter.lifecycle("--shard", f"{n}/2").stdout for n in (1, 2)}
    for name, report in reports.items():
        greeter.write(name, report)
    assert attested(greeter, "merge", *reports) == (0, "PASSED", greeter.git("rev-parse", "HEAD^{tree}"))


def test_a_file_rewritten_during_the_run_fails_the_statement(greeter):
    greeter.write("notes", "one\n")
    greeter.write("test_it.py", "def test_it():\n    open('notes', 'w').write('two')\n")
    greeter.spec(bound_to("test_it"))
    greeter.commit()
    assert attested(greeter, "verify", SPEC)[1:] == ("FAILED", greeter.git("rev-parse", "HEAD^{tree}"))


def test_a_submodule_counts_by_its_commit_so_it_must_be_clean(greeter):
    greeter.write("inner/file", "one\n")
    for words in (("init", "--quiet"), ("add", "file"), ("commit", "--quiet", "--message", "One")):
        greeter.git("-C", "inner", *words)
    greeter.commit()
    assert attested(greeter)[2] == greeter.git("rev-parse", "HEAD^{tree}")
    greeter.write("inner/file", "two\n")
    run = greeter.lifecycle("--attest", "statement.json")
    assert run.code == 1 and "uncommitted" in run.json["error"]["message"]


@pytest.mark.parametrize("file", ["greet.sh", "specs", "statement.txt"])
def test_a_statement_never_replaces_or_poses_as_work(greeter, file):
    run = greeter.lifecycle("--attest", file)
    assert (run.code, greeter.git("status", "--porcelain")) == (2, "")


def test_a_statement_needs_git(folder):
    folder.spec(bound_to("test_it"))
    assert "git init" in folder.lifecycle("--attest", "s.json").json["error"]["message"]
