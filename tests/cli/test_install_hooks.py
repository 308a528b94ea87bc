import json
import subprocess
import sys

import pytest

from support import Project, bound_to

CLAUDE = ".claude/settings.json"
EVERY_AGENT = ("--agent", "claude", "--agent", "codex", "--agent", "cursor")


def with_task(project, prefix=""):
    project.write(f"{prefix}src/value.txt", "good")
    project.write(f"{prefix}test_it.py", "def test_it(): assert open('src/value.txt').read() == 'good'")
    project.spec(bound_to("test_it"), path=f"{prefix}specs/task.spec.md")
    project.commit()


def commits(project, value, prefix=""):
    project.write(f"{prefix}src/value.txt", value)
    command = ["git", "commit", "--all", "--allow-empty", "--message", "Try"]
    return subprocess.run(command, cwd=project.root, env=project.env, capture_output=True).returncode == 0


def test_settings_are_merged_and_a_second_run_changes_nothing(project):
    theirs = {"hooks": [{"type": "command", "command": "say 完成"}]}
    project.write(CLAUDE, json.dumps({"model": "x", "hooks": {"Stop": [theirs], "Other": []}}, indent="\t"))
    assert project.owed("install-hooks", *EVERY_AGENT).code == 0
    settings = json.loads(project.read(CLAUDE))
    assert (settings["model"], settings["hooks"]["Other"], settings["hooks"]["Stop"][0]) == ("x", [], theirs)
    assert settings["hooks"]["Stop"][1]["hooks"][0]["command"] == "owed hook --check"
    assert '\n\t"model"' in project.read(CLAUDE)
    assert json.loads(project.read(".cursor/hooks.json"))["version"] == 1
    assert project.read(".agents/skills/owed/SKILL.md").startswith("---\nname: owed\ndescription: ")
    assert not (project.root / ".git/hooks/pre-commit").exists()

    project.replace(CLAUDE, "owed hook", "uv run owed hook --base main")
    project.write(".claude/skills/owed/SKILL.md", "mine")
    before = project.commit()
    assert project.owed("install-hooks", *EVERY_AGENT).code == 0
    assert project.git("diff", before) == ""


@pytest.mark.parametrize("text", ["{ // mine\n}", "[]", '{"hooks": {"Stop": {}}}', '{"a": 1, "a": 2}'])
def test_settings_that_cannot_be_read_are_refused_before_anything_is_written(project, text):
    project.write(".codex/hooks.json", text)
    run = project.owed("install-hooks", *EVERY_AGENT, "--git")
    assert (run.code, project.read(".codex/hooks.json")) == (1, text)
    assert ".codex/hooks.json" in run.stderr
    assert not (project.root / ".claude").exists()


def test_the_git_hook_runs_from_the_project_root_and_serves_every_worktree(project, tmp_path):
    with_task(project)
    project.git("worktree", "add", "--quiet", str(tmp_path / "other"))
    other = Project(tmp_path / "other")
    assert other.owed("install-hooks", cwd="src").code == 0
    assert "unchanged" in project.owed("install-hooks").stdout
    assert (commits(other, "bad"), commits(project, "good")) == (False, True)


@pytest.mark.parametrize(
    "script", ["#!/bin/sh\ntouch ran\nexit 0\n", f"#!{sys.executable}\nopen('ran', 'w')\n"]
)
def test_an_existing_hook_under_hooks_path_still_runs_for_a_project_in_a_subfolder(project, script):
    with_task(project, "my app/")
    project.git("config", "core.hooksPath", "hooks")
    project.write("hooks/pre-commit", script).chmod(0o755)
    for _ in range(2):
        assert project.owed("install-hooks", cwd="my app").code == 0
    assert project.read("hooks/pre-commit").count("owed check") == 1
    assert (commits(project, "bad", "my app/"), commits(project, "good", "my app/")) == (False, True)
    assert (project.root / "ran").exists()


def test_the_git_hook_fails_when_owed_is_gone(project):
    with_task(project)
    project.git("config", "core.hooksPath", "hooks")
    project.owed("install-hooks")
    run = subprocess.run(["hooks/pre-commit"], cwd=project.root, env={"PATH": "/none"}, capture_output=True)
    assert (run.returncode, b"not checked" in run.stderr) == (1, True)


def test_the_git_hook_needs_a_repository(folder):
    run = folder.owed("install-hooks")
    assert (run.code, "git init" in run.stderr) == (1, True)


def test_with_husky_the_lines_go_into_the_script_that_it_does_not_rewrite(project):
    project.git("config", "core.hooksPath", ".husky/_")
    project.write(".husky/pre-commit", "exit 0\n")
    with_task(project)
    assert project.owed("install-hooks").code == 0
    project.write(".husky/_/pre-commit", "#!/bin/sh\nsh -e .husky/pre-commit\n").chmod(0o755)
    assert (commits(project, "bad"), commits(project, "good")) == (False, True)
    assert project.read(".husky/pre-commit").endswith("exit 0\n")


@pytest.mark.parametrize(("command", "warned"), [("lefthook run pre-commit", True), ("make lint", False)])
def test_a_hook_that_another_tool_writes_gets_a_warning(project, command, warned):
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\n{command}\n").chmod(0o755)
    assert ("may write this hook anew" in project.owed("install-hooks").stdout) == warned
