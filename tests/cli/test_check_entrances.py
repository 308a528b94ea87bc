"""`owed check` through the hooks and the report formats, in a project with no contract."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from xml.etree import ElementTree

import pytest

from support import SCRIPTS, bound_to

CODE = "def fee(cents):\n    return 25\n"
TESTS = "from shop import *\n\n\ndef test_fee():\n    assert fee(1) == 25\ndef test_zero(): assert fee(0)\n"


@pytest.fixture
def shop(project):
    project.write("shop.py", CODE)
    project.write("test_shop.py", TESTS)
    project.write("docs/notes.md", "Notes\n")
    project.commit()
    return project


def send(project, name, *flags):
    event = {"session_id": "s", "hook_event_name": name, "cwd": str(project.root / "docs")}
    return project.owed("hook", *flags, stdin=json.dumps(event), env={"CLAUDE_PROJECT_DIR": ""}).json


def commits(project):
    command = ["git", "commit", "--all", "--allow-empty", "--message", "Try"]
    return subprocess.run(command, cwd=project.root, env=project.env, capture_output=True).returncode == 0


def test_the_stop_hook_blocks_a_regression_that_was_committed_to_the_default_branch(shop):
    send(shop, "UserPromptSubmit", "--check")
    shop.replace("shop.py", "25", "26")
    shop.commit()
    assert "test_fee passed at the base" in send(shop, "Stop", "--check")["reason"]
    shop.replace("shop.py", "26", "25")
    assert send(shop, "Stop", "--check")["systemMessage"].startswith("owed: PASSED")


def test_a_changed_expectation_blocks_once_and_is_still_told_in_the_next_turn(shop):
    send(shop, "UserPromptSubmit", "--check")
    shop.replace("shop.py", "25", "26")
    shop.replace("test_shop.py", "25", "26")
    shop.commit()
    assert send(shop, "Stop", "--check")["decision"] == "block"
    assert "NOT PASSED. The agent may stop because a person" in send(shop, "Stop", "--check")["systemMessage"]
    send(shop, "UserPromptSubmit", "--check")
    shop.write("docs/notes.md", "More\n")
    assert "test_fee was edited" in send(shop, "Stop", "--check")["reason"]


def test_the_released_stop_hook_still_judges_only_contracts(shop):
    shop.spec(bound_to("test_zero"))
    shop.commit()
    send(shop, "UserPromptSubmit")
    shop.replace("shop.py", "25", "26")
    assert send(shop, "Stop")["systemMessage"].startswith("owed: PASSED")


def test_a_new_git_hook_lets_the_first_commit_through_and_then_checks(project):
    project.git("switch", "--quiet", "--orphan", "master")
    project.write("shop.py", CODE)
    project.write("tests/test_shop.py", TESTS)
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    assert project.owed("install-hooks", cwd="tests").stderr == ""
    project.git("add", "--all")
    assert commits(project)
    project.replace("shop.py", "25", "26")
    assert not commits(project)
    project.replace("shop.py", "26", "20 + 5")
    assert commits(project) and project.git("status", "--porcelain", "--untracked-files=no") == ""


def test_installing_again_leaves_a_released_git_hook_with_guard(shop):
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\n# owed begins: '.'\n    owed guard\n# owed ends: '.'\n")
    assert "still runs `owed guard`" in shop.owed("install-hooks").stdout
    assert "owed guard" in shop.read(".git/hooks/pre-commit")
    shop.replace("shop.py", "25", "26")
    assert commits(shop)


def test_a_hook_that_other_repositories_share_spares_those_with_no_specs(shop, tmp_path):
    shop.git("config", "core.hooksPath", str(tmp_path / "hooks"))
    assert "only where there is a specs/" in shop.owed("install-hooks").stdout
    shop.replace("shop.py", "25", "26")
    shop.spec(bound_to("test_zero"))
    assert not commits(shop)
    shop.git("clean", "--force", "-d", "specs")
    assert commits(shop)


def test_sarif_and_junit_put_each_finding_at_its_line(shop):
    shop.write("shop.py", CODE.replace("25", "26") + "\n\ndef rest(cents):\n    return cents - 1\n")
    results = shop.owed("check", "--format", "sarif").json["runs"][0]["results"]
    places = [each["locations"][0]["physicalLocation"] for each in results]
    found = {
        (each["ruleId"], each["level"], place["artifactLocation"]["uri"], place["region"]["startLine"])
        for each, place in zip(results, places, strict=True)
    }
    assert {
        ("change/regression", "error", "test_shop.py", 5),
        ("change/untested", "warning", "shop.py", 5),
    } <= found
    run = shop.owed("check", "--format", "junit")
    (failed,) = ElementTree.fromstring(run.stdout).findall(".//testcase[failure]")
    assert (run.code, failed.get("file"), failed.get("line")) == (1, "test_shop.py", "5")


def test_a_change_to_docs_in_a_project_with_no_tests_passes_in_every_format(project):
    project.commit()
    project.write("README.md", "Words\n")
    assert [project.owed("check", "--format", each).code for each in ("junit", "sarif", "md")] == [0] * 3


def test_progress_is_shown_on_a_terminal_only_and_then_wiped(shop):
    ours, theirs = pty.openpty()
    command, env = [SCRIPTS / "owed", "check"], shop.env | {"TERM": "xterm"}
    subprocess.run(command, cwd=shop.root, env=env, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            shown += piece
    assert b"running the tests" in shown and shown.endswith(b"\r\x1b[K")
    assert shop.owed("check").stderr == ""
