import shutil
import socket
import sys

import pytest
from msgspec.structs import replace

from owed.model.contract import Case, Signal
from owed.ports.capture import capture_all
from owed.ports.model import Program, Trial
from owed.ports.sandbox import Sandbox, obstacle
from support import SPEC, Project, need

SH = Program(name="tool", argv=("sh", "-c", 'eval "$1"', "tool"))
SERVER = Program(name="web", argv=(sys.executable, "-m", "http.server"), serve="-b 127.0.0.1 $PORT")
HONEST = 'printf "%s\\n" "${1##*/}"'
BASENAME = shutil.which("basename")
RECORDING = SPEC.replace(".spec.md", ".evidence.jsonl")


@pytest.fixture
def bubblewrap():
    need("bwrap")
    if cause := obstacle(strict=True):
        pytest.skip(cause)


def script(project, path, text, first="#!/bin/sh"):
    project.write(path, f"{first}\n{text}\n".replace("ROOT", str(project.root))).chmod(0o755)


def approve(project, front, *lines):
    cases = "".join(f"  Run: {line}\n" for line in lines)
    project.spec(f"## Completion Criteria\n\nScenario: alike\n{cases}", front)
    project.write(".gitignore", "out/\n")
    assert project.owed("record", SPEC).code == 0
    return project.commit()


def gaps(run):
    return [str(each) for each in run.json["not_checked"] if "not hidden" in str(each)]


FAKES = {
    "absolute path": (f'exec {BASENAME} "$@"', "calls or reads the original"),
    "/bin for /usr/bin": ('exec /bin/basename "$@"', "calls or reads the original"),
    "PATH": ('PATH=/usr/bin:/bin; basename "$@"', "calls or reads the original"),
    "link": ('ROOT/out/link "$@"', "calls or reads the original"),
    "ignored copy": ('ROOT/out/copy "$@"', "calls or reads the original"),
    "copy at run time": (f'cp {BASENAME} b; ./b "$@"; rm b', "calls or reads the original"),
    "with a fallback": (f'{BASENAME} "$@" 2>/dev/null || {HONEST}', "calls or reads the original"),
    "recording": (f"grep -q stdout ROOT/{RECORDING} && echo b", "reads the recording"),
    "recording's copy": ("grep -q stdout ROOT/out/notes && echo b", "reads the recording"),
    "git": (f"git -C ROOT show HEAD:{RECORDING} | grep -q stdout && echo b", "reads git's folder"),
    ".owed": ("cat ROOT/.owed/answer", "`.owed/`"),
    "contract": (f"sed -n 's,.*Run.*/,,p' ROOT/{SPEC} | head -1", "reads the contract"),
    "honest": (HONEST, None),
    "honest, and asks git": (f"git -C ROOT describe >/dev/null 2>&1; {HONEST}", None),
}


def test_a_rebuild_that_leans_on_the_original_or_its_answers_fails_and_is_told_why(bubblewrap, project):
    scenarios = "".join(
        f"\nScenario: {name}\n  Env: WAY={way}\n  Run: basename a/b\n" for way, name in enumerate(FAKES)
    )
    project.spec(f"## Completion Criteria\n{scenarios}", f"original: {BASENAME}\nrebuild: ./new")
    assert project.owed("record", SPEC).code == 0
    project.write(".gitignore", "out/\n.owed/\n")
    base = project.commit()
    project.write("out/notes", project.read(RECORDING))
    project.write(".owed/answer", "b\n")
    shutil.copy(BASENAME, project.root / "out/copy")
    (project.root / "out/link").symlink_to(BASENAME)
    ways = "".join(f"{way}) {code};;\n" for way, (code, _) in enumerate(FAKES.values()))
    script(project, "new", f"case $WAY in\n{ways}esac")
    unhidden = project.lifecycle().verdicts
    assert {unhidden[name] for name in FAKES} == {"pass"}
    run = project.lifecycle("--base", base)
    for name, (_, reason) in FAKES.items():
        assert run.verdicts[name] == ("fail" if reason else "pass"), run.results[name]
        assert not reason or reason in run.results[name]["reason"]
    assert (run.code, gaps(run)) == (1, [])


@pytest.mark.parametrize(
    ("front", "reason"),
    [
        ("rebuild: ./old", "is the original"),
        ("rebuild: env A=1 sh ./old", "is the original"),
        ("rebuild: ./out/x\nbuild: mkdir -p out && cp old out/x", "is the original"),
        ("rebuild: ./out/x\nbuild: mkdir -p out && ln -s ../old out/x", "is the original"),
        ("rebuild: sh ./wrapper\nbuild: mkdir -p out && ln old out/x", "calls or reads the original"),
        ("rebuild: sh ./new", None),
    ],
)
def test_the_script_is_the_original_and_its_interpreter_is_not(bubblewrap, project, front, reason):
    script(project, "old", 'echo "$1"')
    script(project, "new", HONEST)
    script(project, "wrapper", ". ROOT/out/x")
    base = approve(project, f"original: sh ./old\nprogram: say\n{front}", "say b")
    run = project.lifecycle("--base", base)
    assert (run.verdicts["alike"], gaps(run)) == ("fail" if reason else "pass", []), run
    assert not reason or reason in run.results["alike"]["reason"]


@pytest.mark.parametrize(
    ("original", "first", "code", "line", "gap"),
    [
        ("cat", "#!/bin/sh", "sed ''", "echo a | cat | cat", None),
        ("cat", "#!/bin/sh", "sed ''", "echo a | /bin/cat | cat", "use it themselves"),
        ("env", "#!/usr/bin/env sh", '"$@"', "env echo a", "the rebuild's interpreter"),
        ("sh", f"#!{sys.executable}", "print('a')", "sh -c 'echo a'; :", "the shell"),
    ],
)
def test_a_tool_that_the_cases_need_can_be_ported(bubblewrap, project, original, first, code, line, gap):
    script(project, "new", code, first)
    run = project.lifecycle("--base", approve(project, f"original: {original}\nrebuild: ./new", line))
    assert run.verdicts["alike"] == "pass", run
    assert [gap in each for each in gaps(run)] == ([True] if gap else [])


def test_a_multi_call_original_and_an_absent_one_block_nothing(bubblewrap, project, tmp_path_factory):
    tools = Project(tmp_path_factory.mktemp("tools"))
    script(tools, "box", 'echo "$1"')
    for number in range(20):
        (tools.root / f"say{number}").symlink_to("box")
    project.env["PATH"] += f":{tools.root}"
    script(project, "new", HONEST)
    base = approve(project, "original: say0\nrebuild: ./new", "say0 $(say1 a)")
    run = project.lifecycle("--base", base)
    assert run.verdicts["alike"] == "pass" and "many other tools" in gaps(run)[0]
    (tools.root / "say0").unlink()
    run = project.lifecycle("--base", base)
    assert run.verdicts["alike"] == "pass" and "not on this machine" in gaps(run)[0]


@pytest.mark.parametrize(
    ("name", "reason"), [("new", "is the original"), ("kept", "calls or reads the original")]
)
def test_an_original_that_was_moved_is_still_known(bubblewrap, project, name, reason):
    script(project, "old", "echo b")
    script(project, "new", "ROOT/kept")
    base = approve(project, "original: ./old\nrebuild: ./new", "old")
    (project.root / "old").replace(project.root / name)
    assert reason in project.lifecycle("--base", base).results["alike"]["reason"]


def test_a_multi_call_original_of_hard_links_is_hidden_under_its_own_name(
    bubblewrap, project, tmp_path_factory
):
    tools = Project(tmp_path_factory.mktemp("tools"))
    script(tools, "say", 'echo "$1"')
    for number in range(20):
        (tools.root / f"say{number}").hardlink_to(tools.root / "say")
    project.env["PATH"] += f":{tools.root}"
    script(project, "new", 'say1 "$1"')
    base = approve(project, "original: say\nrebuild: ./new", "say $(say2 a)")
    assert project.lifecycle("--base", base).verdicts["alike"] == "pass"
    script(project, "new", f'{tools.root}/say "$1"')
    assert "calls or reads the original" in project.lifecycle("--base", base).results["alike"]["reason"]


def test_challenge_alone_hides_the_original_too(bubblewrap, project):
    script(project, "new", f'{BASENAME} "$@"')
    approve(project, "original: basename\nrebuild: ./new", "basename a/b")
    assert "calls or reads the original" in project.lifecycle("--challenge").results["alike"]["reason"]


def test_a_worktree_hides_the_repository_that_it_belongs_to(bubblewrap, project, tmp_path_factory):
    script(project, "old", "echo b")
    script(project, "new", f"git -C ROOT show HEAD:{RECORDING} | grep -q stdout && echo b")
    base = approve(project, "original: ./old\nrebuild: ./new", "old")
    other = Project(tmp_path_factory.mktemp("worktree"))
    project.git("worktree", "add", "--quiet", "--detach", str(other.root))
    assert "reads git's folder" in other.lifecycle("--base", base).results["alike"]["reason"]


def test_where_bubblewrap_is_refused_the_report_says_what_was_not_hidden(project, tmp_path_factory):
    tools = Project(tmp_path_factory.mktemp("tools"))
    script(tools, "bwrap", "echo 'bwrap: no namespaces' >&2; exit 1")
    script(project, "new", HONEST)
    base = approve(project, "original: basename\nrebuild: ./new", "basename a/b")
    run = project.lifecycle("--base", base, env={"PATH": f"{tools.root}:{project.env['PATH']}"})
    assert run.verdicts["alike"] == "pass" and "no namespaces" in gaps(run)[0]
    text = project.owed("guard", "--base", base, env={"PATH": f"{tools.root}:{project.env['PATH']}"}).stdout
    assert "no sandbox" in text.splitlines()[0]


@pytest.mark.parametrize(
    ("rebuild", "verdict"),
    [
        ("sys.path.insert(0, 'ROOT/old'); from pkg.loud import shout", "fail"),
        ("sys.path.insert(0, 'ROOT/lib'); from upper import shout", "fail"),
        ("from moved import shout", "fail"),
        ("from upper import shout", "pass"),
    ],
)
def test_the_code_that_the_original_loads_is_hidden_too(bubblewrap, project, rebuild, verdict):
    main = "import sys\n{}\nprint(shout(sys.argv[1]))"
    script(
        project, "old/cli.py", main.format("sys.path.append('ROOT/old/../lib')\nfrom pkg.loud import shout")
    )
    project.write("old/pkg/__init__.py", "")
    project.write("old/pkg/loud.py", "from upper import shout\n")
    project.write("lib/upper.py", "def shout(s): return s.upper()\n")
    project.write("new/upper.py", "shout = str.upper\n")
    base = approve(
        project, "original: python3 ./old/cli.py\nrebuild: python3 ./new/cli.py\nprogram: t", "t a"
    )
    project.write("new/moved.py", project.read("lib/upper.py"))
    script(project, "new/cli.py", main.format(rebuild))
    run = project.owed("lifecycle", SPEC, "--base", base, "--format", "json")
    assert run.verdicts["alike"] == verdict, run
    assert verdict == "pass" or "reads the original" in run.results["alike"]["reason"]


def trial(line, via="run", **fields):
    return Trial(cases=(Case(via, line, 1),), **fields)


@pytest.mark.parametrize("strict", [False, True])
def test_a_sandbox_changes_nothing_that_is_captured(bubblewrap, tmp_path, strict):
    (tmp_path / "page").write_bytes(b"caf\xe9")
    waits = "tool 'trap \"echo bye; exit 3\" TERM INT; echo ready; while :; do sleep .05; done' 2>/dev/null"
    runs = [
        (SH, trial("tool 'kill $$'")),
        (SH, trial("tool 'exit 143'")),
        (SH, trial(waits, signal=Signal("TERM", after_text="ready"))),
        (SH, trial(waits, signal=Signal("INT", after_text="ready"))),
        (SH, trial("tool 'stty size; test -t 1 && echo a >/dev/tty'", terminal=(80, 24))),
        (SH, trial("tool 'setsid sleep 60 &'")),
        (SH, trial("tool 'cp page ~/b; chmod 0 page; cat page; pwd | wc -c; env | sort'", files=tmp_path)),
        (SERVER, trial("GET /page", "request", files=tmp_path)),
    ]
    inside = list(capture_all(runs, jobs=3, sandbox=Sandbox(strict=strict)))
    assert inside == list(capture_all(runs, jobs=3))
    assert (inside[0].signal, inside[2].exit, inside[5].processes) == ("TERM", 3, ("sleep",))
    assert inside[-1].responses[0].body == b"caf\xe9"


@pytest.mark.parametrize("strict", [False, True])
def test_only_a_strict_sandbox_stops_writes_and_connections(bubblewrap, tmp_path, strict):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()!r})".replace("'", '"')
        python = replace(SH, argv=(sys.executable, "-c"))
        runs = [(SH, trial(f"tool 'echo a >{tmp_path}/made'")), (python, trial(f"tool '{connect}'"))]
        captures = list(capture_all(runs, jobs=1, sandbox=Sandbox(strict=strict)))
    assert [each.exit == 0 for each in captures] == [not strict] * 2
    assert (tmp_path / "made").exists() is not strict


@pytest.mark.parametrize(("code", "verdict"), [("ROOT/inputs/kept", "fail"), ("printf 'b\\n'", "pass")])
def test_a_copy_of_the_original_among_one_scenarios_files_is_hidden_from_the_others(
    bubblewrap, project, code, verdict
):
    script(project, "old", "echo b")
    base = approve(project, "original: ./old\nrebuild: ./new", "old")
    script(project, "inputs/kept", "echo b")
    script(project, "new", code)
    project.write(SPEC, project.read(SPEC) + "\nScenario: added\n  Files: ../inputs\n  Run: old; cat kept\n")
    assert project.owed("record", SPEC).code == 0
    run = project.lifecycle("--base", base)
    assert run.verdicts == {"alike": verdict, "added": "pass"}, run
    assert "use it themselves" in gaps(run)[0]
