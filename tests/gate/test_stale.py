"""Every command that reuses a result drops it for the same changes, and keeps it through harmless ones."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from owed.app import approve
from owed.repo.fingerprint import approval_digests
from support import SPEC, Project, bound_to, need

RULE = bound_to("test_add").replace("\nScenario", "### Rule: add — Adds\nOwner: calc.py::add\n\nScenario")
CALC = """
    import os
    from dep import A
    from generated import B
    from linked.value import C
    from sibling import D

    def add(a, b):
        return a + b + A + B + C + D + int(open("local.txt").read()) + int(os.environ.get("E", 0))
"""
TEST = """
    from calc import add

    def test_add():
        with open("../../ran.log", "a") as log:
            log.write("x")
        assert add(2, 3) == 5
"""
PACKAGES = f".venv/lib/python3.{sys.version_info.minor}/site-packages"


def hook(app, name):
    return app.owed("hook", stdin=json.dumps({"hook_event_name": name, "cwd": str(app.root)})).json


def point(app, target):
    (app.root / "linked").unlink(missing_ok=True)
    (app.root / "linked").symlink_to(target)


@pytest.fixture
def app(project):
    """A project in a subfolder, which has passed, and depends on one input of each kind."""
    app = Project(project.root / "app")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", app.root / ".venv"], check=True)
    del app.env["VIRTUAL_ENV"]
    for path, content in {
        ".gitignore": ".venv\n__pycache__\ngenerated.py\nconftest.py\n*.txt\n*.log\n",
        "pytest.ini": "[pytest]\npythonpath = . ../shared\n",
        f"{PACKAGES}/outer.pth": sysconfig.get_path("purelib"),
        f"{PACKAGES}/dep/__init__.py": "A = 0",
        "generated.py": "B = 0",
        "v1/value.py": "C = 0",
        "v2/value.py": "C = 1",
        "../shared/sibling.py": "D = 0",
        "local.txt": "0",
        "unread.txt": "0",
        "calc.py": CALC,
        "test_calc.py": TEST,
    }.items():
        app.write(path, content)
    point(app, "v1")
    app.spec(RULE)
    app.commit()
    assert app.lifecycle().code == 0
    return app


CHANGES = {
    "a link to a folder": lambda app: point(app, "v2"),
    "a sibling folder": lambda app: app.write("../shared/sibling.py", "D = 10"),
    "an ignored module": lambda app: app.write("generated.py", "B = 10"),
    "ignored data": lambda app: app.write("local.txt", "1"),
    "a new ignored conftest": lambda app: app.write("conftest.py", "import calc\ncalc.A = 1"),
    "an edited package": lambda app: app.write(f"{PACKAGES}/dep/__init__.py", "A = 10"),
    "a removed package": lambda app: shutil.rmtree(app.root / PACKAGES / "dep"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_pass_does_not_outlive(app, change):
    hook(app, "UserPromptSubmit")
    CHANGES[change](app)
    assert app.owed("status").code == 1
    assert hook(app, "Stop")["decision"] == "block"


def test_the_other_commands_agree_and_name_the_input(app):
    app.write("generated.py", "B = 10")
    assert "generated.py changed" in app.owed("status").stdout
    assert app.owed("ledger").code == 1
    assert "Passing: true" not in app.owed("stamp", SPEC).stdout
    assert app.lifecycle("--resume").code == 1


def test_a_pass_outlives_what_the_run_did_not_use(app):
    hook(app, "UserPromptSubmit")
    app.write("unread.txt", "1")
    app.write("server.log", "started")
    app.write("generated.py", "B = 0")
    app.commit()
    assert (app.owed("status").code, hook(app, "Stop")) == (0, {})
    assert app.lifecycle("--resume", env={"TERM_SESSION_ID": "another"}).code == 0
    assert app.read("../../ran.log") == "x"


def test_check_reuses_a_run_only_for_the_same_inputs(app):
    shutil.rmtree(app.root / "specs")
    (app.root / "local.txt").unlink()
    app.write("test_new.py", TEST.replace("test_add", "test_new"))

    def check():
        app.write("../../ran.log", "")
        return app.owed("check", "--code=.", "--allow-amendments").code, bool(app.read("../../ran.log"))

    assert [check(), check()] == [(1, True), (1, False)]
    app.write("local.txt", "0")
    assert [check(), check()] == [(0, True), (0, False)]
    app.write("generated.py", "B = 10")
    assert check() == (1, True)


def test_a_failure_with_layers_left_out_ends_the_pass(app):
    assert app.lifecycle("--layers", "test", env={"E": "1"}).code == 1
    assert app.owed("status").code == 1


def test_a_failure_that_cannot_be_saved_ends_the_pass(app):
    need("bwrap")
    state = app.root / ".owed"

    def read_only(*arguments, **env):
        command = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", state, state, "owed", *arguments]
        env = app.env | env | {"TMPDIR": str(app.root.parent.parent)}
        return subprocess.run(command, cwd=app.root, env=env, capture_output=True).returncode

    assert [read_only("status"), read_only("lifecycle", SPEC, E="1"), read_only("status")] == [0, 1, 1]


@pytest.mark.parametrize(("release", "committed"), [("this", True), ("0.1.0", True), ("0.1.0", False)])
def test_an_approval_holds_until_a_link_points_elsewhere(app, release, committed, monkeypatch):
    app.write("v2/value.py", "C = 0")
    app.replace(SPEC, "  When", "  Review: human\n  When")
    if release == "0.1.0":
        monkeypatch.setattr(approve, "approval_digests", lambda *given: approval_digests(*given)[-1:])
    approve.approve(app.root / SPEC, ["test_add"], app.root, key=None, reason="")
    if committed:
        app.commit()
    assert app.lifecycle().verdicts["test_add"] == "pass"
    point(app, "v2")
    assert app.lifecycle().verdicts["test_add"] == "pending_review"
