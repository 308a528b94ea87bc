"""Ways in which a broken port could pass, or a good recording be lost."""

import os
import subprocess

import pytest
from msgspec.structs import replace

from owed.contract.load import load_contract
from owed.model.contract import Case
from owed.ports.capture import capture_all
from owed.ports.compare import compare
from owed.ports.model import Program, Terms, Trial
from owed.ports.recording import Recording, recorded_from
from ports_support import EVIDENCE, script
from support import SPEC, bound_to, need


def port(project, *lines, old='echo "$1"', front="rebuild: ./new"):
    script(project, "old", old)
    script(project, "new", old)
    cases = "".join(f"  Run: {line}\n" for line in lines)
    project.spec(
        f"## Completion Criteria\n\nScenario: alike\n{cases}", f"original: ./old\nprogram: tool\n{front}"
    )
    assert project.owed("record", SPEC).code == 0


@pytest.mark.parametrize("rebuild", ["./bin/tool", "./new"])
def test_a_built_file_must_not_be_older_than_its_source(project, rebuild):
    need("cc")
    port(project, "tool hi", front=f"rebuild: {rebuild}")
    script(project, "new", 'exec "$(dirname "$0")/bin/tool"')
    project.write(".gitignore", "bin\n")
    project.write("bin/.keep", "")
    project.write("main.c", '#include <stdio.h>\nint main(void) { puts("hi"); }\n')
    subprocess.run(["cc", "-o", "bin/tool", "main.c"], cwd=project.root, check=True)
    project.write("release.py", "print('newer, but no source of it')\n")
    assert project.lifecycle().code == 0
    os.utime(project.root / "bin/tool", (1e9, 1e9))
    result = project.lifecycle().results["alike"]
    assert result["verdict"] == "uncertain" and "bin/tool is older than main.c" in result["reason"]


@pytest.mark.parametrize(("code", "verdict"), [("exit 9", "fail"), ('printf "%s\\n" "${1##*/}"', "pass")])
@pytest.mark.parametrize("expected", ['b"b\\n"', 'said("./new")'])
def test_a_ports_test_reaches_the_rebuild(project, code, verdict, expected):
    script(project, "new", code)
    said = "def said(name): return subprocess.run([name, 'a/b'], stdout=-1).stdout"
    project.write(
        "test_a.py", f"import subprocess\n{said}\ndef test_a(): assert said('basename') == {expected}\n"
    )
    project.spec(bound_to("test_a"), "original: basename\nrebuild: ./new")
    assert project.lifecycle().verdicts["test_a"] == verdict


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("tool init\ntool add\ntool list", "changed"),
        ("tool add | sort", "changed"),
        ("tool add | tool list", "changed"),
        ('echo "$(tool add)"', "changed"),
        ("echo add | xargs tool; :", "changed"),
        ("tool add $$; :", "changed"),
        ("tool init; tool list $$ | tool list", "unchanged"),
        ("tool flood | head -1", "unchanged"),
    ],
)
def test_the_status_of_every_call_counts(line, status):
    trial = Trial(cases=(Case("run", line, 1),), every_status=True)
    bodies = ('[ "$1" != flood ] || exec yes', '[ "$1" != flood ] || echo y; [ "$1" != add ]')
    runs = [(Program(name="tool", argv=("sh", "-c", body, "tool")), trial) for body in bodies]
    assert compare(*capture_all(runs, jobs=1), Terms()).status == status


def test_a_recording_without_the_statuses_stays_valid_and_says_so(project):
    port(project, "tool add; tool list")
    recording = Recording.load(load_contract(project.root / SPEC))
    ((inputs, recorded),) = recording.held.items()
    earlier = replace(recorded.first, calls=())
    recording.save({inputs: recorded_from(inputs, earlier, earlier)})
    script(project, "new", 'echo "$1"; [ "$1" != add ]')
    run = project.lifecycle()
    assert run.code == 0 and "only the last exit status" in str(run.json["not_checked"])
    assert project.owed("record", SPEC, "--all").code == 0
    assert (
        "`add`, the original exited 0, the rebuild exited 1" in project.lifecycle().results["alike"]["reason"]
    )


def test_the_ratchet_counts_cases(project):
    port(project, "tool a", "tool b", "tool c")
    script(project, "new", "echo a")
    base = project.commit()
    for code, status in (('[ "$1" = c ] || echo "$1"', 0), ('[ "$1" = a ] || echo "$1"', 1), ("echo", 1)):
        script(project, "new", code)
        assert project.lifecycle("--base", base, "--ratchet").code == status


@pytest.mark.parametrize(
    ("old", "status"),
    [
        ("no-such-helper; echo a", 1),
        ("no-such-helper 2>/dev/null", 1),
        ("echo a | cat >/dev/full", 1),
        ("echo 'a: not found' >&2; exit 1", 0),
    ],
)
def test_a_fault_of_the_machine_replaces_no_record(project, old, status):
    port(project, "tool a")
    before = project.read(EVIDENCE)
    script(project, "old", old)
    assert project.owed("record", SPEC, "--all").code == status
    assert (project.read(EVIDENCE) == before) == bool(status)


def test_files_that_are_too_large_to_copy_are_refused(project):
    os.truncate(project.write("specs/data/large", ""), 2**30 + 1)
    project.spec("## Completion Criteria\nScenario: a\n  Files: data\n  Run: cat", "original: cat")
    run = project.owed("record", SPEC)
    assert run.code and "1 GiB, the limit for `Files:`" in run.stderr
