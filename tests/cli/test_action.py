import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from support import REPOSITORY, SCRIPTS, bound_to, need

STEPS = {
    step["id"]: step for step in yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
}
BASH = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")
SHELL_TEXT = 'x"; touch made; $(touch made)'
CONTRACT = "## Completion Criteria\n\nScenario: prints\n  Run: greet\n  Expect: hello\n"


@pytest.fixture
def checkout(project):
    project.write("greet.sh", "echo hello\n")
    project.spec(CONTRACT, "program: greet\nrebuild: sh ./greet.sh\nledger: report")
    project.git("update-ref", "refs/remotes/origin/main", project.commit())
    return project


def act(project, **inputs):
    """The gate's step, as the runner starts it: exit code, log, job summary and statement."""
    temporary = project.root.parent
    files = {name: temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    env = project.env | dict.fromkeys(STEPS["guard"]["env"], "") | files
    env |= {"RUNNER_TEMP": temporary, "OWED_PROGRAM": SCRIPTS / "owed", "OWED_TRUNK": "main"}
    env |= {"GITHUB_REF": "refs/heads/work", **inputs}
    done = subprocess.run(
        [*BASH, STEPS["guard"]["run"]], cwd=project.root, env=env, capture_output=True, text=True
    )
    file = temporary / files["GITHUB_OUTPUT"].read_text().strip().removeprefix("attestation=")
    statement = json.loads(file.read_text()) if file.exists() else None
    return done.returncode, done.stdout, files["GITHUB_STEP_SUMMARY"].read_text(), statement


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step["run"] for step in STEPS.values())


def test_the_action_passes_honest_work_and_fails_with_the_evidence(checkout):
    code, _, summary, statement = act(checkout)
    assert (code, statement["predicate"]["result"]) == (0, "PASSED") and summary.startswith("# Passed")
    assert checkout.git("status", "--porcelain") == ""
    checkout.write("greet.sh", "echo goodbye\n")
    code, log, summary, statement = act(checkout, OWED_ARGUMENTS="--jobs=1\n\n  --review-mode=strict\n")
    assert (code, statement["predicate"]["result"]) == (1, "FAILED") and "+goodbye" in summary
    first, *_, last = log.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"


def test_only_a_push_to_the_default_branch_is_judged_against_the_commit_before(checkout):
    trunk, pushed = checkout.git("rev-parse", "HEAD"), checkout.commit()
    checkout.commit()
    for branch, before, base in (
        ("main", pushed, pushed),
        ("work", pushed, trunk),
        ("main", "0" * 40, trunk),
    ):
        *_, statement = act(checkout, GITHUB_REF=f"refs/heads/{branch}", OWED_BEFORE=before)
        assert statement["subject"][0]["annotations"]["base"] == base


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [("OWED_BASE", SHELL_TEXT, 1), ("OWED_ARGUMENTS", SHELL_TEXT, 1), ("OWED_ARGUMENTS", "--nope", 2)],
)
def test_an_input_stays_text_and_a_bad_one_fails_the_job(checkout, name, text, expected):
    code, _, summary, statement = act(checkout, **{name: text})
    assert (code, statement) == (expected, None) and summary.startswith("# Not passed")
    assert not (checkout.root / "made").exists()


def test_shellcheck_accepts_the_scripts():
    need("shellcheck")
    for step in STEPS.values():
        subprocess.run(["shellcheck", "--shell=bash", "-"], input=step["run"], text=True, check=True)


def test_actionlint_accepts_the_manuals_workflow(project):
    need("actionlint")
    workflow = (REPOSITORY / "docs/guides/ci.md").read_text().split("```yaml\n")[1].split("```")[0]
    project.write("action/action.yml", (REPOSITORY / "action.yml").read_bytes())
    project.write(".github/workflows/gate.yml", workflow.replace("OWNER/owed@COMMIT", "./action"))
    assert subprocess.run(["actionlint"], cwd=project.root).returncode == 0
    project.replace(".github/workflows/gate.yml", "arguments:", "argumnets:")
    assert subprocess.run(["actionlint"], cwd=project.root, capture_output=True).returncode == 1


def test_the_pre_commit_hook_runs_tests_outside_its_own_environment(project, tmp_path):
    hook = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())[0]
    programs = tmp_path / "hook environment" / "bin"
    programs.mkdir(parents=True)
    (programs / "owed").symlink_to(SCRIPTS / "owed")
    for name in ("python", "python3"):
        (programs / name).symlink_to("/usr/bin/false")
    project.write("test_it.py", "def test_it():\n    assert 1\n")
    project.spec(bound_to("test_it"))
    env = project.env | {
        "VIRTUAL_ENV": programs.parent,
        "PATH": f"{programs}{os.pathsep}{project.env['PATH']}",
    }
    command = [*shlex.split(hook["entry"]), "--format", "json"]
    assert json.loads(subprocess.check_output(command, cwd=project.root, env=env))["passed"]


def test_a_pull_request_is_judged_against_what_it_was_merged_into_unless_a_base_is_chosen(checkout):
    old = checkout.git("rev-parse", "HEAD")
    checkout.git("checkout", "--quiet", "-b", "work")
    checkout.commit("The work")
    checkout.git("checkout", "--quiet", "main")
    newer = checkout.commit("Someone else's work")
    checkout.git("merge", "--quiet", "--no-edit", "work")
    event = {
        "GITHUB_REF": "refs/pull/1/merge",
        "GITHUB_SHA": checkout.git("rev-parse", "HEAD"),
        "OWED_BASE": old,
    }
    for chosen, base in (("", newer), (old, old)):
        *_, statement = act(checkout, OWED_CHOSEN_BASE=chosen, **event)
        assert statement["subject"][0]["annotations"]["base"] == base


def test_a_self_hosted_runner_without_bubblewrap_gets_a_warning_and_no_installation(tmp_path):
    env = {"PATH": tmp_path, "RUNNER_OS": "Linux", "RUNNER_ENVIRONMENT": "self-hosted"}
    command = [shutil.which("bash"), *BASH[1:], STEPS["sandbox"]["run"]]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.startswith("::warning::bubblewrap")


def test_the_lint_hook_takes_contracts_and_no_other_spec_files():
    pattern = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())[1]["files"]
    contracts = ["a.spec.md", "specs/a.spec", "app/specs/old/a.spec"]
    paths = [*contracts, "app.spec", "rpmspecs/a.spec", "specs/a.spec.ts"]
    assert [path for path in paths if re.search(pattern, path)] == contracts
