import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from owed.app import history as logbook
from owed.app.history import FORMAT, Entry, decode, run_logs
from owed.model.results import Summary
from owed.state import files
from support import SCRIPTS, SPEC

ONLY_SOURCE = "## Boundaries\n### Allowed Changes\n- *.txt\n\n"


def scenarios(*names):
    """Each scenario passes while the file of its name says `yes`."""
    return "## Completion Criteria\n\n### Rule: says — Says yes\nOwner: say.sh\n" + "".join(
        f"\nScenario: {name}\n  Run: say {name}.txt\n  Expect: yes\n" for name in names
    )


def prepare(project, body="", **answers):
    project.write("say.sh", 'cat "$(dirname "$0")/$1"\n')
    project.spec(body + scenarios(*answers), "program: say\nrebuild: sh ./say.sh")
    for name, answer in answers.items():
        project.write(f"{name}.txt", f"{answer}\n")


def history(project, *flags):
    return project.owed("explain", SPEC, "--history", "--format", "json", *flags).json["history"]


def old_log(project, folder, seconds, passed, **more):
    log = {
        "spec_name": "Task",
        "spec_path": "/elsewhere/task.spec.md",
        "passing": bool(passed),
        "summary": f"{passed}/1 passed, {1 - passed} failed, 0 skipped, 0 uncertain",
        "timestamp": seconds,
        "vcs": {"vcs_type": "jj", "change_ref": "kxq", "operation_ref": "12ab"},
    }
    project.write(f"{folder}/{seconds}-Task.json", json.dumps(log | more))


def test_the_table_shows_each_run_what_changed_and_the_first_pass(project):
    prepare(project, one="no", two="no", three="yes")
    assert history(project) == {"total": 0, "first_pass": None, "runs": []}
    project.lifecycle()
    project.write("one.txt", "yes\n")
    project.write("three.txt", "no\n")
    project.owed("verify", SPEC)
    prepare(project, one="yes", two="yes", three="yes")
    assert project.owed("guard").code == 0
    project.owed("matrix", SPEC)

    found = history(project)
    assert (found["total"], found["first_pass"]) == (3, 3)
    assert [run["summary"]["failed"] for run in found["runs"]] == [2, 2, 0]
    assert [(run["ledger"]["proven"], run["ledger"]["owed"]) for run in found["runs"]] == [
        (0, 1),
        (0, 1),
        (1, 0),
    ]
    text = project.owed("explain", SPEC, "--history").stdout
    assert "3 runs, 2 not passed; first pass: run #3" in text
    assert "| 1 proven 0 owed |" in text
    assert "three: pass -> fail; one: fail -> pass" in text
    assert "first pass; +2 pass -2 fail" in text
    assert "| run 3 | PASS | 3 pass" in project.owed("explain", SPEC, "--history", "--format", "md").stdout


def test_a_run_that_lint_stopped_or_that_left_layers_out_is_logged_and_is_no_first_pass(project):
    prepare(project, one="yes")
    assert project.lifecycle("--layers", "replay").code == 0
    project.write(SPEC, project.read(SPEC) + "\nScenario: unbound\n  When it runs\n  Then it holds\n")
    assert project.lifecycle().json["stage"] == "lint"
    found = history(project)
    assert found["first_pass"] is None
    assert "boundaries" in found["runs"][0]["caveats"][0]
    assert found["runs"][1]["caveats"] == ["stopped by lint"]


@pytest.mark.parametrize(
    ("asked", "place"),
    [
        (".agent-spec/runs", ".agent-spec/runs"),
        ("logs", "logs/.agent-spec/runs"),
        ("../o", "../o/.agent-spec/runs"),
    ],
)
def test_run_logs_have_agent_specs_shape_are_found_and_are_no_change(project, asked, place):
    prepare(project, ONLY_SOURCE, one="yes")
    commit = project.commit()
    flags = ("--code", ".", "--run-log-dir", asked, "--change-scope", "worktree")
    first = project.lifecycle(*flags)
    assert project.git("status", "--porcelain") == ""
    if not asked.startswith(".."):
        project.git("add", "--force", place)
    second = project.lifecycle(*flags)
    assert (first.code, second.code) == (0, 0)
    assert first.json["ledger"] == second.json["ledger"]

    logs = sorted((project.root / place).glob("*.json"))
    log = json.loads(logs[0].read_text())
    assert len(logs) == 2
    assert logs[0].name == f"{log.pop('timestamp')}-Task.json"
    assert len(log.pop("spec_fingerprint")) == 16
    assert (
        run_logs.RunLog(timestamp=0, **log).counts.passed == first.json["verification"]["summary"]["passed"]
    )
    assert log["vcs"] == {"vcs_type": "git", "change_ref": commit[:7]}
    assert log["spec_path"] == str((project.root / SPEC).resolve())
    assert history(project)["total"] == 2
    shutil.rmtree(project.root / ".owed")
    assert history(project, "--run-log-dir", asked)["total"] == 2


def test_source_put_among_the_run_logs_is_a_change(project):
    prepare(project, ONLY_SOURCE, one="yes")
    project.commit()
    project.write(".agent-spec/runs/helper.py", "")
    project.git("add", "--all")
    assert project.lifecycle("--change-scope", "staged").code == 1


def test_a_guard_run_that_broke_a_boundary_is_logged_as_not_passed(project):
    prepare(project, ONLY_SOURCE, one="yes")
    project.commit()
    project.write("stray.py", "")
    project.git("add", "--all")
    assert project.owed("guard").code == 1
    assert [run["passed"] for run in history(project)["runs"]] == [False]


def test_the_contracts_fingerprint_is_fnv_1a():
    assert run_logs._fnv1a(b"foobar") == "85944171f73967e8"


def test_agent_specs_old_logs_come_first_once_each_and_only_this_contracts(project):
    prepare(project, one="yes")
    old_log(project, "specs/.agent-spec/runs", 100, 0)
    old_log(project, ".agent-spec/runs", 100, 0)
    old_log(project, ".agent-spec/runs/.agent-spec/runs", 200, 1)
    old_log(project, ".agent-spec/runs", 300, 1, spec_name="Another")
    old_log(project, ".agent-spec/runs", 400, 1, spec_path=str(project.write("namesake.spec.md", "")))
    old_log(project, ".agent-spec/runs", 10**30, 1)
    project.write(".agent-spec/runs/500-Task.json", '{"spec_name": "Ta')
    project.lifecycle("--run-log-dir", ".")
    found = history(project)
    assert [(run["run"], run["passed"]) for run in found["runs"]] == [(1, False), (2, True), (3, True)]
    assert found["first_pass"] == 2
    assert project.owed("explain", SPEC, "--history").stdout.count("run #3") == 1


def test_runs_on_another_code_root_are_found(project):
    prepare(project, one="yes")
    project.write("src/say.sh", "echo yes\n")
    project.lifecycle("--code", "src")
    project.lifecycle()
    assert [run["run"] for run in history(project)["runs"]] == [1, 2]


def test_runs_at_once_each_get_their_own_number_and_log(project):
    prepare(project, one="yes")
    command = [SCRIPTS / "owed", "lifecycle", SPEC, "--run-log-dir", "."]
    runs = [
        subprocess.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL)
        for _ in range(4)
    ]
    assert [run.wait() for run in runs] == [0] * 4
    assert len(list(project.root.glob(".agent-spec/runs/*.json"))) == 4
    assert [run["run"] for run in history(project)["runs"]] == [1, 2, 3, 4]


def test_a_killed_run_and_a_line_cut_short_harm_no_other_run(project):
    prepare(project, one="no")
    project.lifecycle()
    pipe = project.root.parent / "started"
    os.mkfifo(pipe)
    project.write("say.sh", f"echo > '{pipe}'; sleep 1\n")
    with subprocess.Popen([SCRIPTS / "owed", "lifecycle", SPEC], cwd=project.root, env=project.env) as doomed:
        pipe.read_text()
        doomed.kill()
    (file,) = project.root.glob(".owed/history/*.jsonl")
    line = file.read_bytes()
    file.write_bytes(line + b'\xff\0\n{"format":2,"number":"later"}\n' + line[:50])
    prepare(project, one="yes")
    assert project.lifecycle().code == 0
    first, second = history(project)["runs"]
    assert (first["passed"], second["run"]) == (False, 2)
    assert second["changes"] == [{"name": "one", "before": "fail", "after": "pass"}]


def test_writers_killed_in_mid_flow_leave_every_line_whole_and_in_order(tmp_path):
    writer = """
import pathlib, sys
from owed.state import files
files.MAX_BYTES = 2000
book = files.Journal(pathlib.Path(sys.argv[1]), "history", "key")
for turn in range(10**6):
    book.append(lambda lines: b"%d" % (int(next(filter(None, lines), 0)) + 1), lambda lines: lines[-50:])
    if turn == 400:
        print(flush=True)
"""
    writers = [
        subprocess.Popen([sys.executable, "-c", writer, tmp_path], stdout=subprocess.PIPE) for _ in "ab"
    ]
    for each in writers:
        each.stdout.readline()
    for each in writers:
        each.kill()
        each.communicate()
    numbers = list(map(int, files.Journal(tmp_path, "history", "key").lines()))
    assert numbers[-1] > 800
    assert numbers == list(range(numbers[0], numbers[-1] + 1))


def test_a_long_history_stays_small_and_keeps_its_start_its_first_pass_and_its_end(tmp_path, monkeypatch):
    for module in (files, logbook):
        monkeypatch.setattr(module, "MAX_BYTES", 20_000)
    book = files.Journal(tmp_path, "history", "key")
    for number in range(1, 601):
        verdicts = {"one": "pass" if number % 7 == 0 else "fail"}
        counts = Summary(1, 0, 1, 0, 0, 0)
        entry = Entry(
            format=FORMAT, number=1, time_ms=0, passed=number % 7 == 0, summary=counts, verdicts=verdicts
        )
        book.append(partial(logbook._following, entry), logbook._shortened)
    kept = list(decode(book.lines()))
    numbers = [entry.number for entry in kept]
    assert sum(map(len, book.lines())) < 20_000
    assert {1, 7, *range(590, 601)} <= set(numbers)
    assert numbers == sorted(set(numbers))
    assert all(bool(entry.turns) == (entry.number % 7 < 2) for entry in kept[1:])


def test_a_line_of_the_first_format_still_opens():
    line = (
        b'{"format":1,"number":4,"time_ms":5,"passed":true,"added_later":1,"summary":{"total":1,"passed":1,'
        b'"failed":0,"skipped":0,"uncertain":0,"pending_review":0},"ledger":{"status":"ready","proven":1,"owed":0}}'
    )
    (entry,) = decode([line])
    assert (entry.number, entry.is_whole_pass, entry.ledger.proven) == (4, True, 1)


def test_a_log_that_cannot_be_written_is_reported_and_changes_no_verdict(project):
    prepare(project, one="yes")
    project.write(".owed/history", "")
    run = project.lifecycle("--run-log-dir", "one.txt")
    assert run.code == 0
    assert len([line for line in run.json["not_checked"] if line.startswith("history:")]) == 2
