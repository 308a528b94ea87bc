import json
import shutil
import subprocess

import pytest

from support import SCRIPTS, SPEC, Project, bound_to, need

CODE = "def double(n):\n    return n * 2\n\n\ndef idle(n):\n    return n + 1\n"
TESTS = """
from pathlib import Path
from calc import double, idle

def test_a():
    Path("made.lock").write_text("locked")
    assert double(1) == 2

def test_b():
    assert double(2) == 4

def test_c():
    assert double(3) == 6

def test_d():
    assert idle(1) == 2
"""
LINT = ("--min-score", "0")


def scenario(name, *fields):
    lines = "".join(f"  {field}\n" for field in (f"Test: test_{name}", *fields))
    return f"\nScenario: {name}\n{lines}  When it runs\n  Then it holds\n"


def calculator(root, body):
    project = Project(root)
    project.git("init", "--quiet", "--initial-branch", "main")
    project.write("calc.py", CODE)
    project.write("test_calc.py", TESTS)
    project.spec(f"## Completion Criteria\n{body}")
    project.commit()
    return project


def copy(project, name):
    return Project(shutil.copytree(project.root, project.root.with_name(name), symlinks=True))


def sharded(project, count, *command):
    """Each shard in a folder of its own."""
    files = []
    for index in range(1, count + 1):
        run = copy(project, f"machine-{index}").owed(
            *command, "--shard", f"{index}/{count}", "--format", "json"
        )
        assert (run.code, run.json["passed"]) == (0, False), run
        files.append(project.root.with_name(f"shard-{index}.json"))
        files[-1].write_text(run.stdout)
    return files


def timeless(value):
    if isinstance(value, dict):
        return {
            key: timeless(each) for key, each in value.items() if key not in ("duration_ms", "not_checked")
        }
    return [timeless(each) for each in value] if isinstance(value, list) else value


def merged_as_whole(project, count, *command):
    files = sharded(project, count, *command)
    whole = copy(project, "whole").owed(*command, "--format", "json")
    merged = project.owed("merge", *reversed(files))
    assert (merged.code, timeless(merged.json)) == (whole.code, timeless(whole.json))
    return merged


def ran(file):
    facts = json.loads(file.read_text())["shard"]["work"]["facts"]
    return [each["scenario"] for each in facts if each["fact"] == "ScenarioRun"]


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    body = "### Rule: doubling — It doubles\nOwner: calc.py::double\n" + "".join(map(scenario, "abcd"))
    project = calculator(tmp_path_factory.mktemp("shards") / "project", body)
    return project, sharded(project, 2, "lifecycle", SPEC, *LINT)


def test_the_merge_has_the_digest_of_one_run_though_one_shard_created_a_file(halves):
    project, files = halves
    assert list(map(ran, files)) == [["a", "c"], ["b", "d"]]
    whole, here = copy(project, "whole").lifecycle(*LINT), copy(project, "here")
    merged = here.owed("merge", *files, "--code", here.root, cwd="..")
    assert (merged.code, merged.json["ledger"]) == (0, whole.json["ledger"])
    assert merged.json["ledger"]["status"] == "ready"
    assert not (here.root / "made.lock").exists()
    assert any("made.lock" in note for note in merged.json["not_checked"])


def test_a_shard_stores_no_proof_and_the_merge_does(halves):
    project, files = halves
    first = Project(project.root.with_name("machine-1"))
    assert not (first.root / ".owed/proofs").exists()
    assert first.owed("merge", *files).code == 0
    assert first.owed("ledger", SPEC).code == 0


def test_anything_but_the_whole_of_one_run_is_refused(halves, tmp_path):
    project, (one, two) = halves

    def refusal(*files, where=project):
        run = where.owed("merge", *files)
        assert run.code == 1, run
        return "{code}: {message}".format(**run.json["error"])

    def saved(text):
        (tmp_path / "other.json").write_text(text)
        return tmp_path / "other.json"

    def second(where, *flags):
        return saved(where.lifecycle("--shard", "2/2", *LINT, *flags).stdout)

    assert "missing-shard" in (said := refusal(one)) and "--shard 2/2" in said
    assert "doubled-shard" in refusal(one, two, one)
    assert "was changed" in refusal(one, saved(two.read_text().replace('": "passed"', '": "failed"')))
    assert "not a shard's report" in refusal(one, saved('{"passed": true}'))
    assert "no such" in refusal(one, saved('{"error": {"message": "no such"}}'))
    other = copy(project, "other")
    assert "of 2 shards, the other of 9" in refusal(one, second(other, "--shard", "9/9"))
    assert "--layers" in refusal(one, second(other, "--layers", "lint"))
    assert "bases differ" in refusal(one, second(other, "--base", "main", "--layers", "lint"))
    other.write("calc.py", f"{CODE}# Edited.\n")
    assert "other.json ran on another tree" in refusal(one, second(other))
    assert "another tree" in refusal(one, two, where=other)
    other.write("calc.py", CODE)
    other.write("made.lock", "another")
    other.commit()
    assert "another tree" in refusal(one, two, where=other)
    other.replace(SPEC, "Then it holds", "Then it is so")
    assert f"the contract {SPEC}" in refusal(one, two, where=other)


@pytest.mark.parametrize(
    "flags",
    [["0/2"], ["3/2"], ["1"], ["1/2", "--resume"], ["1/2", "--format", "md"], ["1/2", "--run-log-dir", "x"]],
)
def test_what_cannot_be_shared_out_is_a_usage_error(halves, flags):
    assert halves[0].lifecycle("--shard", *flags).code == 2


def test_depends_needs_and_reviews_are_settled_across_shards(tmp_path):
    body = "### Rule: top — It builds on another\nOwner: calc.py::double\nNeeds: lib.idling\n"
    body += scenario("a", "Review: human") + scenario("nowhere") + scenario("b", "Depends: nowhere")
    project = calculator(tmp_path / "project", body)
    library = f"## Completion Criteria\n### Rule: idling — It idles\nOwner: calc.py::idle\n{scenario('d')}"
    project.spec(library, path="specs/lib.spec.md")
    merged = merged_as_whole(project, 2, "lifecycle", SPEC, *LINT)
    assert merged.verdicts == {"a": "pending_review", "nowhere": "skip", "b": "skip"}
    assert merged.json["ledger"]["summary"]["verified"] == 1


def test_a_weakened_test_is_doubted_and_slips_the_ratchet(tmp_path):
    body = scenario("nowhere") + scenario("d") + scenario("b", "Depends: d") + scenario("c")
    project = calculator(tmp_path / "project", body)
    command = ("guard", "--base", "main", "--ratchet", *LINT)
    assert project.owed("merge", *sharded(project, 2, *command)).code == 0
    project = Project(shutil.copytree(project.root, tmp_path / "later" / "project"))
    project.replace("calc.py", "n + 1", "n")
    project.replace("test_calc.py", "idle(1) == 2", "idle(1) == 1")
    merged = project.owed("merge", *sharded(project, 2, *command))
    assert (merged.code, merged.json["regressions"]) == (1, ["d", "b"])
    assert merged.json["contracts"][0]["verification"]["summary"]["uncertain"] == 1


def test_a_challenge_sees_all_of_a_rule(tmp_path):
    body = "### Rule: idling — It idles\nOwner: calc.py::idle\n" + scenario("b") + scenario("c")
    project = calculator(tmp_path / "project", body)
    merged = project.owed("merge", *sharded(project, 2, "lifecycle", SPEC, "--challenge", *LINT))
    assert merged.code == 1 and "needs its owner" in merged.results["b"]["reason"]


def test_a_counterexample_that_a_shard_finds_reaches_the_ledger(project):
    need("cat")
    project = copy(project, f"{project.root.name}-port")
    project.write("cat.sh", 'read -r word; [ "$word" = one ] && echo one || echo two\n')
    cases = "".join(f"\nScenario: {word}\n  Run: echo {word} | cat\n" for word in ("one", "two"))
    rule = "### Rule: copying — It copies\nOwner: cat.sh\nRequires: positive\n"
    project.spec(
        f"## Completion Criteria\n{rule}{cases}", f"original: {shutil.which('cat')}\nrebuild: sh ./cat.sh"
    )
    assert project.owed("record", SPEC).code == 0
    merged = project.owed("merge", *sharded(project, 2, "lifecycle", SPEC, "--explore", "6", *LINT))
    whole = copy(project, "whole").lifecycle("--explore", "6", *LINT)
    assert (merged.code, merged.json["ledger"]) == (1, whole.json["ledger"])
    assert merged.json["ledger"]["status"] != "ready"


def test_shards_may_take_turns_in_one_folder_and_are_one_attempt_together(tmp_path):
    project = calculator(tmp_path / "project", scenario("a") + scenario("d"))
    project.replace("calc.py", "n + 1", "n")
    for index in (1, 2, 3):
        line = f"{SCRIPTS}/owed lifecycle {SPEC} --min-score 0 --shard {index}/3 > shard-{index}.json"
        subprocess.run(["sh", "-c", line], cwd=project.root, env=project.env, check=True, capture_output=True)
    runs = [project.owed("merge", "shard-1.json", "shard-2.json", "shard-3.json") for _ in range(3)]
    assert runs[0].verdicts == {"a": "pass", "d": "fail"}
    assert [run.json["escalate"] for run in runs] == [[], [], ["d"]]


def test_a_contract_that_lint_refuses_is_refused_by_the_merge(tmp_path):
    project = calculator(tmp_path / "project", "")
    project.spec(bound_to("test_a") + "\nScenario: unbound\n  When it runs\n  Then it holds\n")
    assert merged_as_whole(project, 1, "lifecycle", SPEC).json["stage"] == "lint"


@pytest.mark.parametrize(("written", "result"), [("made.lock", "PASSED"), ("calc.py", "FAILED")])
def test_the_merge_attests_the_tree_unless_a_shard_changed_it(tmp_path, written, result):
    project = calculator(tmp_path / "project", scenario("a"))
    project.replace("test_calc.py", "made.lock", written)
    project.commit()
    (file,) = sharded(project, 1, "lifecycle", SPEC, *LINT)
    project.write("shard.json", file.read_bytes())
    project.owed("merge", "shard.json", "--attest", tmp_path / "statement.json")
    statement = json.loads((tmp_path / "statement.json").read_text())
    assert statement["predicate"]["result"] == result
    assert statement["subject"][0]["digest"]["gitTree"] == project.git("rev-parse", "HEAD^{tree}")


def test_naming_a_file_to_the_merge_does_not_hide_it_from_the_boundaries(project, tmp_path):
    project.spec("## Boundaries\n### Forbidden\n- settings.json\n\n" + bound_to("test_a"))
    project.commit()
    project.write("settings.json", "{}")
    assert project.owed("merge", "settings.json", "--attest", tmp_path / "statement.json").code == 1
    run = project.lifecycle("--layers", "boundaries", "--change-scope", "worktree")
    assert [each["layer"] for each in run.results.values() if each["verdict"] == "fail"] == ["boundaries"]
