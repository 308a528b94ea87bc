import io
import json
import shutil

import pytest

from owed.cli.main import main
from support import SPEC, bound_to

CURSOR = {"conversation_id": "c", "hook_event_name": "stop", "status": "completed", "loop_count": 0}


def send(project, *flags, **event):
    event = {"session_id": "s", "hook_event_name": "Stop", "cwd": str(project.root), **event}
    run = project.owed("hook", *flags, stdin=json.dumps(event), env={"CLAUDE_PROJECT_DIR": ""})
    assert run.code == 0, run
    return run.json


def prompt(project):
    assert send(project, hook_event_name="UserPromptSubmit", prompt="go") == {}


def let_go(answer):
    assert list(answer) == ["systemMessage"]
    assert answer["systemMessage"].startswith("owed: NOT ")
    return answer["systemMessage"]


@pytest.fixture
def task(project):
    """Two scenarios that fail until `level` is 2, and a turn that has just begun."""
    project.write("level", "0")
    tests = (f"def test_{n}(): assert int(open('level').read()) >= {n}\n" for n in (1, 2))
    project.write("test_it.py", "".join(tests))
    project.spec("## Boundaries\n### Allowed Changes\n- level\n\n" + bound_to("test_1", "test_2"))
    project.commit()
    prompt(project)
    return project


def test_a_turn_that_changes_nothing_is_free_whatever_the_person_edits_between_turns(task):
    assert send(task) == {}
    task.write("notes.txt", "the person's own")
    prompt(task)
    assert send(task) == {}
    prompt(task)
    task.write("level", "2")
    assert send(task, cwd=str(task.root / "specs"))["systemMessage"].startswith("owed: PASSED")


def test_it_lets_go_after_three_blocks_without_progress_and_progress_starts_the_count_again(task):
    task.write("level", "-1")
    first = send(task)
    assert list(first) == ["decision", "reason"]
    assert "test_1" in first["reason"] and "next:" in first["reason"]
    task.write("level", "1")
    assert [send(task, stop_hook_active=True).get("decision") for _ in range(3)] == ["block"] * 3
    message = let_go(send(task))
    assert "no progress" in message and "test_2" in message
    prompt(task)
    assert send(task) == {}


def test_neither_a_commit_nor_a_prompt_in_mid_turn_hides_a_path_that_is_not_allowed(task):
    task.write("level", "2")
    task.write("stray.txt", "x")
    task.commit()
    prompt(task)
    assert "stray.txt" in send(task)["reason"]


def test_dropping_the_failing_scenario_is_blocked_even_if_the_gate_never_saw_it_fail(task):
    task.write("level", "1")
    task.spec("## Boundaries\n### Allowed Changes\n- level\n\n" + bound_to("test_1"))
    task.commit()
    assert "test_2" in send(task)["reason"]


def test_breaking_or_deleting_the_contract_blocks_but_does_not_trap(task):
    task.replace(SPEC, "spec: task", "spec: tusk")
    assert "could not run" in send(task)["reason"]
    shutil.rmtree(task.root / "specs")
    assert [send(task).get("decision") for _ in range(2)] == ["block"] * 2
    assert SPEC in let_go(send(task))


def test_a_dispute_lets_go_at_once(task):
    task.owed("dispute", SPEC, "--scenario", "test_2", "--reason", "one is enough")
    assert "one is enough" in let_go(send(task))


def test_a_review_lets_go_at_once_but_only_when_nothing_else_is_owed(task):
    task.replace(SPEC, "  Test: test_1\n", "  Test: test_1\n  Review: human\n")
    task.replace(SPEC, "---", "risk: B\n---")
    task.commit()
    send(task, session_id="new", hook_event_name="UserPromptSubmit")
    task.write("level", "1")
    assert send(task, session_id="new")["decision"] == "block"
    task.write("level", "2")
    assert "all that is left is a person's review" in let_go(send(task, session_id="new"))


def test_escalation_lets_go_at_once(task):
    task.write("level", "1")
    for _ in range(3):
        task.lifecycle()
    assert "three times in a row" in let_go(send(task))


def test_without_a_record_of_the_start_git_says_what_changed(task):
    assert "no change" in let_go(send(task, session_id="clean"))
    task.git("switch", "--quiet", "--create", "work")
    task.write("level", "1")
    task.commit()
    assert send(task, session_id="branch")["decision"] == "block"
    assert "nowhere" in let_go(send(task, "--base", "nowhere"))


def test_cursor_gets_follow_ups_and_one_last_to_tell_the_person(task):
    assert send(task, conversation_id="c", hook_event_name="beforeSubmitPrompt") == {"continue": True}
    task.write("level", "1")
    assert send(task, **CURSOR | {"status": "aborted"}) == {}
    answers = [send(task, **CURSOR | {"loop_count": n}).get("followup_message", "") for n in range(5)]
    assert [text[:14] for text in answers] == ["owed: the work"] * 3 + ["owed: NOT PASS", ""]


def test_a_count_that_cannot_be_kept_does_not_trap(task):
    shutil.rmtree(task.root / ".owed/turns")
    task.write(".owed/turns", "in the way")
    task.write("level", "1")
    assert "cannot be kept" in let_go(send(task))


def test_a_long_report_keeps_its_verdict_and_next_step_and_says_where_the_rest_is(task):
    names = [f"test_{n}" for n in range(20)]
    task.write("test_it.py", "".join(f"def {name}(): assert not '{name}', '错' * 200\n" for name in names))
    task.spec(bound_to(*names), path="specs/long.spec.md")
    reason = send(task)["reason"]
    assert len(reason.encode()) < 8000
    assert all(part in reason for part in ("NOT PASSED", "next:", "bytes left out: owed show out_"))


@pytest.mark.parametrize(
    ("flags", "event"),
    [([], ""), ([], "[]"), ([], '{"cwd": 1}'), ([], '{"hook_event_name": "PreToolUse"}'), (["--bsae"], "{}")],
)
def test_bad_input_exits_1_since_2_would_block_and_0_would_pass(folder, flags, event):
    run = folder.owed("hook", *flags, stdin=event)
    assert (run.code, run.stdout) == (1, "")
    assert run.stderr.startswith("error: ")


def test_a_fault_of_ours_is_told_to_the_person(task, monkeypatch, capfd):
    task.write("level", "2")
    monkeypatch.chdir(task.root)
    monkeypatch.setattr("owed.cli.main._catch_signals", lambda: None)
    monkeypatch.setattr("owed.app.operations.guard", lambda *_: 1 / 0)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'\xef\xbb\xbf{"session_id": "s"}')))
    assert main(["hook"]) == 0
    assert "ZeroDivisionError" in let_go(json.loads(capfd.readouterr().out))


def test_the_check_waits_for_a_background_agent_but_not_for_a_shell(task):
    task.write("level", "1")
    agent, shell = ({"type": kind, "status": "running"} for kind in ("subagent", "shell"))
    assert "NOT CHECKED yet" in let_go(send(task, background_tasks=[agent, shell]))
    prompt(task)
    assert send(task, background_tasks=[shell])["decision"] == "block"


def test_a_worktree_inside_the_project_is_no_change_but_another_repository_is(task):
    task.git("worktree", "add", "--quiet", ".claude/worktrees/other")
    task.write("level", "2")
    assert send(task)["systemMessage"].startswith("owed: PASSED")
    prompt(task)
    task.git("clone", "--quiet", ".", "copy")
    assert "copy/" in send(task)["reason"]


def test_cursor_relays_a_fault_once_in_each_turn(project):
    answers = [send(project, **CURSOR | {"loop_count": count}) for count in (2, 3, 3, 4)]
    assert ["NOT CHECKED" in each.get("followup_message", "") for each in answers] == [True, False] * 2
