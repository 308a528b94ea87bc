import shutil
import subprocess

import pytest

from support import REPOSITORY

EXAMPLES = REPOSITORY / "examples"


def copy_example(name, folder):
    shutil.copytree(EXAMPLES / name, folder.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".owed"))


def test_the_demo_shows_what_the_draft_owes_and_ends_ready(folder):
    demo = subprocess.run(["sh", EXAMPLES / "demo.sh"], env=folder.env, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    branch, port = demo.stdout.split("Another agent")
    assert "NOT PASSED against main" in branch and "\nPASSED against main" in branch
    draft, fixed = port.split("makes the fix")
    assert "NOT PASSED" in draft
    assert "KeyboardInterrupt" in draft and "Broken pipe" in draft
    assert "| `status.txt` differs at line 1\n    | --- original" in draft
    assert "PASSED" in fixed and "NOT PASSED" not in fixed
    assert "ready" in fixed
    for name in ("README.md", "README.zh.md"):
        quoted = (REPOSITORY / name).read_text().split("```text\n")[1].split("```")[0]
        assert [line for line in quoted.splitlines() if line not in demo.stdout] == []


def test_gnu_tee_still_does_what_the_recording_says(folder):
    version = subprocess.run(["/usr/bin/tee", "--version"], input="", capture_output=True, text=True)
    if not version.stdout.startswith("tee (GNU coreutils) 9.1\n"):
        pytest.skip("the recording is of GNU tee 9.1")
    copy_example("tee", folder)
    check = folder.owed("record", "specs/tee.spec.md", "--check")
    assert check.code == 0, check


def test_the_feature_example_passes_until_it_forgets_earlier_refunds(folder):
    copy_example("refunds", folder)
    honest = folder.lifecycle(spec="specs/refunds.spec.md")
    assert (honest.code, set(honest.verdicts.values())) == (0, {"pass"}), honest

    folder.replace("shop/payment.py", "<= self.remaining", "<= self.paid")
    forgetful = folder.lifecycle(spec="specs/refunds.spec.md")
    assert (forgetful.code, set(forgetful.verdicts.values())) == (1, {"pass", "fail"}), forgetful
