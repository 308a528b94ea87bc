"""What docs/limits.md promises: refusal in little memory, and writes that lose nothing."""

import errno
import os
import resource
import shutil
import subprocess

import pytest

from owed.cli.main import main
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.ports.diffing import formats
from owed.state import evidence_file
from support import SCRIPTS, SPEC, Project, Run, bound_to

EVIDENCE = "specs/task.evidence.jsonl"
SMALL_MEMORY = (resource.RLIMIT_AS, 240 * 2**20)
FULL_DISK = (resource.RLIMIT_FSIZE, 300)
ENDLESS = "(a+)+$"


def limited(project, limit, *arguments, stdin=subprocess.DEVNULL):
    kind, most = limit
    return Run(
        subprocess.run(
            [SCRIPTS / "owed", *arguments],
            cwd=project.root,
            env={**project.env, "PYTHONDONTWRITEBYTECODE": "1"},
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=lambda: resource.setrlimit(kind, (most, most)),
        )
    )


def port(project, fields="Run: say hello"):
    project.write("say.sh", 'echo "$@" again')
    front = f"program: say\noriginal: {shutil.which('echo')}\nrebuild: sh ./say.sh"
    lines = "".join(f"  {line}\n" for line in fields.splitlines())
    project.spec(f"## Completion Criteria\n\nScenario: it speaks\n{lines}", front)


def files_of(project):
    files = (file for file in project.root.rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files if ".owed" not in file.parts}


@pytest.mark.parametrize(
    ("file", "arguments", "limit"),
    [
        (SPEC, ("lint", SPEC), "8 MB"),
        (EVIDENCE, ("record", SPEC), "512 MiB"),
        ("request.json", ("ledger", "--request", "request.json"), "512 MiB"),
        ("event.json", ("hook",), "64 MiB"),
    ],
)
def test_a_huge_input_is_refused_unread(project, file, arguments, limit):
    port(project)
    os.truncate(project.write(file, ""), 2**31)
    with (project.root / file).open("rb") as stdin:
        run = limited(project, SMALL_MEMORY, *arguments, stdin=stdin)
    assert run.code and limit in run.stdout + run.stderr, run


def test_a_huge_junit_report_is_refused_unread(project):
    os.truncate(project.write("../huge.xml", "<testsuite>"), 2**31)
    project.spec(bound_to("adds"), "runner: junit\ntest_command: mv ../huge.xml r.xml\ntest_report: r.xml")
    run = limited(project, SMALL_MEMORY, "lifecycle", SPEC)
    assert run.code == 1 and "256 MiB" in run.stdout, run


def test_a_small_json_input_is_read_in_little_memory(project):
    project.write("request.json", "[" * 201 + "]" * 201)
    run = limited(project, SMALL_MEMORY, "ledger", "--request", "request.json")
    assert "nests more than 200" in run.stderr, run


def test_an_input_that_outgrows_the_memory_is_no_crash(project):
    run = limited(project, SMALL_MEMORY, "ledger", "--request", "/dev/zero")
    assert run.code == 1 and "out of memory" in run.stderr, run


def test_a_contract_may_have_a_hundred_ancestors_and_no_more(project):
    for number in range(102):
        project.spec("## Intent\nText.", f"inherits: c{number - 1}" if number else "", f"c{number}.spec.md")
    assert len(load_contract(project.root / "c100.spec.md").parents) == 100
    with pytest.raises(OwedError, match="100 ancestors"):
        load_contract(project.root / "c101.spec.md")


def test_a_fixture_may_nest_a_hundred_folders_and_no_more(project):
    port(project, "Files: deep\nRun: say hello")
    project.write("specs/deep/" + "d/" * 100 + "file", "")
    assert project.owed("record").code == 0
    project.write("specs/deep/" + "d/" * 101 + "file", "")
    assert "nests more than 100 folders" in project.owed("record").stderr


@pytest.fixture
def inside(project, monkeypatch):
    """Runs a command in this process, where a test can move a limit."""
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("owed.cli.main._catch_signals", lambda: None)
    monkeypatch.setattr("owed.cli.main.gc.freeze", lambda: None)
    monkeypatch.setattr("owed.cli.main.gc.set_threshold", lambda _: None)
    return lambda *words: main(words)


def test_a_recording_is_never_written_too_large_to_read(project, inside, monkeypatch, capsys):
    port(project)
    assert inside("record") == 0
    before = project.read(EVIDENCE)
    monkeypatch.setattr(evidence_file, "MAX_BYTES", len(before) + 10)
    port(project, "Run: say hello\nRun: say more")
    assert inside("record") == 1
    assert "left as it is" in capsys.readouterr().err and project.read(EVIDENCE) == before


def test_an_endless_mask_is_stopped_by_every_command(project, inside, monkeypatch, capsys):
    monkeypatch.setattr(formats, "_SECONDS", 0.05)
    monkeypatch.setattr(formats, "_stopped", set())
    port(project, f"Mask: {ENDLESS}\nRun: say {'a' * 60}b $(od -An -N8 -tx /dev/urandom)")
    for command in (["record"], ["lifecycle"], ["explore", "--cases", "3", "--no-sandbox"]):
        status = inside(*command, SPEC)
        said = "".join(capsys.readouterr())
        assert status == 1 and "took too long" in said, (command, said)
        assert ENDLESS in said or command[0] == "explore"


@pytest.fixture(scope="module")
def failing_port(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("port"))
    project.git("init", "--quiet")
    port(project)
    assert project.owed("record").code == 0
    project.commit()
    assert project.owed("approve", SPEC, "--contract").code == 0
    port(project, "Run: say hello\nRun: say more")
    assert project.lifecycle().code == 1
    project.owed("report", "--out", "page.html")
    project.write("request.json", "earlier")
    project.write(".git/hooks/pre-commit", "#!/usr/bin/env python3\n").chmod(0o755)
    return project


@pytest.mark.parametrize(
    "arguments",
    [
        ("record",),
        ("approve", SPEC, "--contract"),
        ("amend", SPEC, "--reason", "it was wrong"),
        ("dispute", SPEC, "--scenario", "it speaks", "--reason", "it is wrong"),
        ("init", "--name", "another"),
        ("install-hooks", "--git"),
        ("report", "--out", "page.html"),
        ("ledger", "--export", "request.json"),
        ("lifecycle", SPEC, "--attest", "statement.json"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_write_that_fails_leaves_every_file_as_it_was(failing_port, arguments):
    def work():
        return {file: data for file, data in files_of(failing_port).items() if "objects" not in file.parts}

    before = work()
    run = limited(failing_port, FULL_DISK, *arguments)
    assert run.code == 1 and (os.strerror(errno.EFBIG) in run.stderr or "--attest" in arguments), run
    assert work() == before


def test_an_interrupt_never_leaves_git_without_its_earlier_hook(project, inside, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    project.write(".git/hooks/pre-commit", "#!/usr/bin/env python3\n").chmod(0o755)
    before = files_of(project)
    monkeypatch.setattr(os, "fsync", interrupted)
    with pytest.raises(KeyboardInterrupt):
        inside("install-hooks", "--git")
    assert files_of(project) == before
