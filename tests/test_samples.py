"""Files that a released version wrote keep their meaning. `samples/make.sh` says how they came about."""

import shutil

import pytest

from owed.contract import statements
from owed.evidence.records import read_record
from owed.model.attempts import Dispute
from support import REPOSITORY, need

SAMPLES = REPOSITORY / "tests" / "samples"
RELEASES = sorted(SAMPLES.glob("[0-9]*"))
COMMANDS = dict.fromkeys(
    ["files", "environment", "bytes", "terminal", "signal", "processes", "refusal"], "pass"
)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, project):
    shutil.copytree(SAMPLES / "project", project.root, dirs_exist_ok=True)
    shutil.copytree(request.param / "specs", project.root / "specs", dirs_exist_ok=True)
    shutil.copytree(request.param / "state", project.root / ".owed")
    project.write(".owed/.gitignore", "*\n")
    return request.param


def test_a_recording_of_every_kind_of_case_replays_without_the_original(stored, project):
    (project.root / "old.sh").unlink()
    assert project.lifecycle(spec="specs/commands.spec.md").verdicts == COMMANDS
    assert project.lifecycle(spec="specs/service.spec.md").verdicts == {"requests": "pass"}

    project.write("new.sh", "exit 0\n")
    project.replace("service.py", "201", "200")
    assert "pass" not in project.lifecycle(spec="specs/commands.spec.md").verdicts.values()
    assert project.lifecycle(spec="specs/service.spec.md").verdicts == {"requests": "fail"}


def test_approvals_hold_and_only_the_signed_ones_count_against_a_base(stored, project):
    need("ssh-keygen")
    here = project.lifecycle(spec="specs/reviewed.spec.md").verdicts
    assert here == {"signed": "pass", "unsigned": "pass", "unapproved": "pending_review"}

    project.git("add", "--", ".", ":!specs/reviewed.evidence.jsonl", ":!specs/approved.evidence.jsonl")
    project.git("commit", "--quiet", "--message", "Before the approvals")
    based = project.lifecycle("--base", "main", spec="specs/reviewed.spec.md").verdicts
    assert [based[name] for name in here] == ["pass", "pending_review", "pending_review"]
    assert project.lifecycle("--base", "main", spec="specs/approved.spec.md").verdicts["greeting"] == "pass"


def test_a_committed_approval_knows_its_owner_when_other_code_changes(stored, project):
    for spec in (project.root / "specs").glob("*.spec.md"):
        if spec.name != "owned.spec.md":
            spec.unlink()
    project.commit()
    project.write("later.txt", "other work\n")
    assert project.owed("guard").code == 0
    project.write("new.sh", project.read("new.sh") + "# changed\n")
    assert project.owed("guard").code == 1


def test_an_amendment_settles_the_dispute_before_it_and_not_the_one_after(stored, project):
    said = statements.read(project.root / "specs/argued.spec.md")
    (amendment,) = said.amendments.values()
    assert amendment.reason == "it should say hello"
    assert "greeting" in amendment.failing[0] and amendment.changes
    assert len(said.disputes) == 2
    assert list(said.open_disputes.values()) == [Dispute(scenario="greeting", reason="it lacks a full stop")]

    run = project.lifecycle(spec="specs/argued.spec.md")
    assert (run.code, run.verdicts["greeting"]) == (1, "pass"), run


def test_the_history_tells_of_a_failure_and_then_a_first_pass(stored, project):
    history = project.owed("explain", "specs/argued.spec.md", "--history", "--format", "json").json["history"]
    assert (history["total"], history["first_pass"]) == (2, 2)
    assert [(run["passed"], run["summary"]["failed"]) for run in history["runs"]] == [(False, 1), (True, 0)]


def test_a_counterexample_stands_until_the_rebuild_matches(stored, project):
    run = project.lifecycle(spec="specs/explored.spec.md")
    assert (run.code, run.verdicts["input"], run.json["ledger"]["status"]) == (1, "pass", "failed"), run

    project.write("new.sh", "cat\n")
    assert project.lifecycle(spec="specs/explored.spec.md").code == 0


def test_comparison_records_match_their_ids_and_say_what_differed(stored, project):
    differed = {}
    for file in (stored / "state/outputs").iterdir():
        record = read_record(project.owed("show", file.name).json)
        assert record.evidence_id == file.name
        dimensions = record.normalized_result["dimensions"]
        differed[record.operation] = [name for name in dimensions if dimensions[name] != "unchanged"]
    assert differed == {"compare_programs": ["stdout"], "compare_process_captures": ["stdout"]}


@pytest.mark.parametrize("stored", RELEASES[:1], indirect=True, ids=["0.1.0"])
def test_shard_reports_of_another_version_are_refused(stored, project):
    merged = project.owed("merge", *sorted(stored.glob("shard-*.json")), "--format", "json")
    assert merged.json["error"]["code"] == "shard-mismatch"


@pytest.mark.parametrize("stored", RELEASES[1:], indirect=True, ids=lambda folder: folder.name)
def test_a_corpus_an_acceptance_calls_and_their_coverage_need_no_original(stored, project):
    shutil.copytree(SAMPLES / "ports", project.root, dirs_exist_ok=True)
    for original in ("old.sh", "old_words.py"):
        (project.root / original).unlink()
    corpus, calls = (project.lifecycle(spec=f"specs/{name}.spec.md") for name in ("corpus", "calls"))
    assert (corpus.code, corpus.json["cases"]["same"], corpus.json["cases"]["accepted"]) == (0, 1, 1), corpus
    assert (calls.code, calls.json["cases"]["same"]) == (0, 4), calls
    assert (calls.json["coverage"]["covered"], calls.json["coverage"]["total"]) == (9, 10)

    project.write("first.sh", "head -c 2\n")
    project.replace("new_words.py", "ValueError", "NotImplementedError")
    assert project.lifecycle(spec="specs/corpus.spec.md").json["cases"]["different"] == 2
    assert project.lifecycle(spec="specs/calls.spec.md").json["cases"]["different"] == 1
