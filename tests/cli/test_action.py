import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from support import REPOSITORY, SCRIPTS, bound_to, need

STEPS = {
    step["id"]: step for step in yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
}
HOOKS = {each["id"]: each for each in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())}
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
    project.replace(".github/workflows/gate.yml", "command:", "comand:")
    assert subprocess.run(["actionlint"], cwd=project.root, capture_output=True).returncode == 1


@pytest.mark.parametrize("name", ["owed-check", "owed-guard"])
def test_the_pre_commit_hook_runs_tests_outside_its_own_environment(project, tmp_path, name):
    hook = HOOKS[name]
    programs = tmp_path / "hook environment" / "bin"
    programs.mkdir(parents=True)
    (programs / "owed").symlink_to(SCRIPTS / "owed")
    for name in ("python", "python3"):
        (programs / name).symlink_to("/usr/bin/false")
    project.write("test_it.py", "def test_it():\n    assert 1\n")
    project.spec(bound_to("test_it"))
    project.commit()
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
    pattern = HOOKS["owed-lint"]["files"]
    contracts = ["a.spec.md", "specs/a.spec", "app/specs/old/a.spec"]
    paths = [*contracts, "app.spec", "rpmspecs/a.spec", "specs/a.spec.ts"]
    assert [path for path in paths if re.search(pattern, path)] == contracts


def test_check_allows_amendments_only_on_the_commit_that_was_approved(project):
    project.write("test_it.py", "def test_it(): assert open('value').read() == 'old'\n")
    project.write("value", "old")
    base = project.commit()
    project.git("switch", "--quiet", "--create", "work")
    project.replace("test_it.py", "old", "new")
    project.write("value", "new")
    earlier, head = project.commit(), project.commit()
    project.git("switch", "--quiet", "--detach", base)
    project.git("merge", "--quiet", "--no-ff", "--no-edit", "work")
    event = {"GITHUB_REF": "refs/pull/1/merge", "GITHUB_SHA": project.git("rev-parse", "HEAD")}
    for approved, expected in ((earlier, 1), (head, 0)):
        inputs = {"OWED_COMMAND": "check", "OWED_APPROVED": approved, "OWED_MAINTAINER": "owner"}
        code, _, summary, _ = act(project, **inputs, **event)
        assert (code, summary.startswith("owner approved")) == (expected, not expected)
        assert "was edited, and its earlier version fails now" in summary


def user(login):
    return {"login": login, "type": "Bot" if login == "bot" else "User"}


def review(login, state="APPROVED", commit="head"):
    return {"user": user(login), "state": state, "commit_id": commit}


def labelled(login, name="owed-approved", action="labeled"):
    return {"action": action, "label": {"name": name}, "sender": user(login)}


@pytest.mark.parametrize(
    ("event", "reviews", "is_approved"),
    [
        (labelled("owner"), [], True),
        (labelled("visitor"), [], False),
        (labelled("bot"), [], False),
        (labelled("owner", name="bug"), [], False),
        (labelled("owner", action="synchronize"), [], False),
        ({}, [review("visitor"), review("owner"), review("owner", "COMMENTED")], True),
        ({}, [review("visitor")], False),
        ({}, [review("owner", commit="earlier")], False),
        ({}, [*[review("owner")] * 100, review("owner", "CHANGES_REQUESTED")], False),
        ({}, None, False),
    ],
)
def test_only_a_maintainers_label_or_review_on_the_newest_commit_approves(
    tmp_path, event, reviews, is_approved
):
    answers = {
        f"/repos/a/b/collaborators/{login}/permission": {"permission": permission}
        for login, permission in (("owner", "write"), ("bot", "write"), ("visitor", "read"))
    }
    for page in (0, 1) if reviews is not None else ():
        answers[f"/repos/a/b/pulls/1/reviews?per_page=100&page={page + 1}"] = reviews[page * 100 :][:100]

    class GitHub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(
                200 if self.path in answers and self.headers["Authorization"] == "Bearer t" else 403
            )
            self.end_headers()
            self.wfile.write(json.dumps(answers.get(self.path)).encode())

    (tmp_path / "event").write_text(
        json.dumps(event | {"pull_request": {"number": 1, "head": {"sha": "head"}}})
    )
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        env = {
            "OWED_PYTHON": sys.executable,
            "OWED_LABEL": "owed-approved",
            "OWED_TOKEN": "t",
            "GITHUB_ACTION_PATH": REPOSITORY,
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_REPOSITORY": "a/b",
            "GITHUB_EVENT_PATH": tmp_path / "event",
            "GITHUB_OUTPUT": tmp_path / "output",
        }
        done = subprocess.run([*BASH, STEPS["approval"]["run"]], env=env, capture_output=True, text=True)
        server.shutdown()
    assert (done.returncode, (tmp_path / "output").read_text()) == (
        0,
        "commit=head\nby=owner\n" * is_approved,
    )
    assert ("pull-requests: read" in done.stderr) == (reviews is None)
