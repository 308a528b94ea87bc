"""The main commands in the folders, locales and checkouts that people have."""

import os
import shutil
import subprocess

import pytest

from support import SCRIPTS, Project, Run, need

SPEC = "specs/tâ che.spec.md"
BODY = """
## Intent
Add and copy.

## Completion Criteria
Scenario: 加法
  Test: test_adds
  When 1 and 2 are added
  Then it is 3

Scenario: copié
  Review: human
  Files: da tá
  Run: cat 'ü x.txt'
  Run:
    ```sh
    echo é |
    cat
    ```
"""
PROVEN = {"加法": "pass", "copié": "pass"}
ASCII_ONLY = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def work(tmp_path):
    work = Project(tmp_path / "my prój 项目")
    work.write("my lib/calc.py", "def add(a, b):\n    return a + b\n")
    work.write("src é/c at.sh", 'exec sed "" "$@"\n')
    work.write("pytest.ini", '[pytest]\npythonpath = "my lib"\n')
    work.write("my tests/test_calc.py", "from calc import add\ndef test_adds():\n    assert add(1, 2) == 3\n")
    work.write("specs/da tá/ü x.txt", "hello\n")
    work.spec(BODY, "original: /bin/cat\nrebuild: sh './src é/c at.sh'\ntimeout: 10s", SPEC)
    return work


def succeeds(work, *words, **options):
    run = work.owed(*words, **options)
    assert run.code == 0, run
    return run


def test_odd_names_work_with_no_git_program_in_an_ascii_locale(work, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    for name in ("sh", "sed"):
        (programs / name).symlink_to(shutil.which(name))
    work.env |= {**ASCII_ONLY, "PATH": str(programs)}
    succeeds(work, "record")
    assert succeeds(work, "lifecycle", SPEC).verdicts == {**PROVEN, "copié": "pending_review"}
    assert "tâ che" in work.owed().stdout
    work.write("src é/c at.sh", "echo other\n")
    assert work.lifecycle(spec=SPEC).verdicts["copié"] == "fail"


def test_a_subfolder_and_another_encoding_change_no_recording_approval_or_verdict(work):
    work.git("init", "--quiet", "--initial-branch", "main")
    (work.root / "src é/specs").mkdir()
    inside = {"cwd": "src é"}
    succeeds(work, "record", f"../{SPEC}", **inside)
    succeeds(work, "approve", f"../{SPEC}", "--scenario", "copié", **inside)
    work.commit()
    for file in (SPEC, "specs/tâ che.evidence.jsonl"):
        work.write(file, work.read(file).replace("\n", "\r\n").encode("utf-16"))
    assert succeeds(work, "lifecycle", f"../{SPEC}", "--base", "main", **inside).verdicts == PROVEN
    assert not (work.root / "src é/.owed").exists()
    work.write("my lib/calc.py", "def add(a, b):\n    return a - b\n")
    guarded = work.owed("guard", cwd="my tests")
    assert guarded.code == 1 and "assert -1 == 3" in guarded.stdout, guarded


def test_a_read_only_checkout_is_judged(work):
    work.git("init", "--quiet", "--initial-branch", "main")
    succeeds(work, "record")
    work.commit()
    shutil.rmtree(work.root / ".owed", ignore_errors=True)
    as_user = []
    if os.geteuid() == 0:
        need("setpriv")
        as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"]
    subprocess.run(["chmod", "-R", "a-w", work.root], check=True)
    try:
        command = [*as_user, SCRIPTS / "owed", "lifecycle", SPEC, "--base", "main"]
        run = Run(subprocess.run(command, cwd=work.root, env=work.env, capture_output=True, encoding="utf-8"))
    finally:
        subprocess.run(["chmod", "-R", "u+w", work.root], check=True)
    assert (run.code, run.verdicts) == (0, {**PROVEN, "copié": "pending_review"}), run
    assert not (work.root / ".owed").exists()
