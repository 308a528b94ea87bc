import os
import pty
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from owed import __version__
from owed.cli import parser
from owed.cli.parser import COMMANDS
from support import SCRIPTS, SPEC, bound_to


def test_version(folder):
    assert folder.owed("--version").stdout == f"owed {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_each_commands_help_is_valid_usage(name, capsys):
    with pytest.raises(SystemExit):
        parser.parse([name, "--help"])
    example = capsys.readouterr().out.rsplit("example:", 1)[1]
    assert callable(parser.parse(shlex.split(example)[1:]).run)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["lifecylce"], "owed lifecycle"),
        (["lifecycle"], "SPEC"),
        (["lifecycle", SPEC, "--layers", "lint,tets"], "no layer `tets`"),
        (["lifecycle", SPEC, "--review-mode", "strcit"], "strict"),
        (["lifecycle", SPEC, "--min-score", "nan"], "from 0 to 1"),
        (["lifecycle", SPEC, "--base", "main", "--change", "a"], "--base"),
    ],
)
def test_bad_usage_exits_2_and_answers_in_json_when_asked(folder, words, hint):
    run = folder.owed(*words, "--format", "json")
    assert (run.code, run.json["error"]["code"]) == (2, "usage")
    assert hint in run.json["error"]["message"]


def test_a_missing_contract_or_code_root_exits_1_and_is_named(folder):
    run = folder.owed("lifecycle", "nowhere.spec.md")
    assert run.code == 1
    assert "nowhere.spec.md" in run.json["error"]["message"]
    folder.spec(bound_to("test_it"))
    assert folder.lifecycle("--code", "elsewhere").json["error"]["code"] == "no-code"


@pytest.mark.parametrize("identifier", ["out_000000000000", "../../specs/task.spec.md"])
def test_show_refuses_an_id_that_it_does_not_hold(folder, identifier):
    run = folder.owed("show", identifier)
    assert (run.code, run.stdout) == (1, "")


def test_a_fault_exits_3(folder):
    folder.spec(bound_to("test_it"))
    folder.write("fault/sitecustomize.py", "import owed.app.operations\nowed.app.operations.collect = None")
    finished = subprocess.run(
        [SCRIPTS / "owed", "lifecycle", SPEC],
        cwd=folder.root,
        env={**folder.env, "PYTHONPATH": "fault"},
        capture_output=True,
    )
    assert finished.returncode == 3
    assert b'"internal"' in finished.stdout


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_text_and_progress(project, no_colour, coloured):
    project.spec(bound_to("test_it"))
    ours, theirs = pty.openpty()
    env = {**project.env, "TERM": "xterm", "NO_COLOR": no_colour}
    command = [SCRIPTS / "owed", "lifecycle", SPEC]
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert b"NOT PASSED" in screen
    assert b"running the tests" in screen
    assert (b"\x1b[31m" in screen) == coloured


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_tests_and_what_they_started(project, number):
    project.write(
        "test_it.py",
        """
        import subprocess

        def test_it():
            subprocess.run(["sh", "-c", "echo $$ > pid.new; mv pid.new pid; exec sleep 600"])
        """,
    )
    project.spec(bound_to("test_it"))
    pid = Path(project.root, "pid")
    with subprocess.Popen(
        [SCRIPTS / "owed", "lifecycle", SPEC],
        cwd=project.root,
        env=project.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as gate:
        wait_until(pid.exists)
        assert is_running(pid.read_text().strip())
        gate.send_signal(number)
    assert gate.returncode == 128 + number
    wait_until(lambda: not is_running(pid.read_text().strip()))


def test_windows_is_pointed_to_wsl(folder):
    folder.write(
        "../site/sitecustomize.py", "import signal, sys\ndel signal.SIGHUP\nsys.platform = 'win32'\n"
    )
    run = folder.owed("status", env={"PYTHONPATH": str(folder.root.parent / "site")})
    assert run.code == 1 and "WSL" in run.stderr and run.stderr.count("\n") == 1


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_to_a_full_disk_is_one_line_of_error(folder, form, unbuffered):
    folder.spec(bound_to("test_a"))
    line = f"PYTHONUNBUFFERED={unbuffered} owed parse {SPEC} --format {form} >/dev/full"
    run = subprocess.run(["sh", "-c", line], cwd=folder.root, env=folder.env, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (1, "error: standard output: No space left on device\n")
