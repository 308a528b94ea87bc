"""`owed init --original`, on a small program whose every flag is known."""

import re

import pytest

from owed.ports.sandbox import obstacle
from support import Project, need

DRAFT = "specs/say.spec.md"
SAY = r"""#!/bin/sh
usage() { cat <<END
Usage: say [OPTION]... WORD
  -l, --loud          end with a bang
  -t, --twice         with --loud, two bangs
  -p, --prefix=TEXT   start with TEXT
      --idle          do nothing
RISKY_HELP
END
}
while :; do
  case $1 in
    --help) usage; exit ;;
    -l|--loud) loud=1 ;;
    -t|--twice) twice=! ;;
    -p|--prefix) [ $# -gt 1 ] || { echo "no value" >&2; exit 2; }; prefix=$2; shift ;;
    --idle) ;;
RISKY_CODE
    -*) echo "bad option" >&2; exit 2 ;;
    *) break ;;
  esac
  shift
done
[ "$*" = ap ] || { echo "unknown word" >&2; exit 2; }
echo "$prefix$1${loud:+!$twice}"
"""
PORT = """
refuse() { echo "$1" >&2; exit 2; }
bangs=!
until [ "${1#-}" = "$1" ]; do
  case $1 in
    -l|--loud) shout=yes ;;
    -t|--twice) bangs=!! ;;
    -p|--prefix) [ $# = 1 ] && refuse "no value"; shift; start=$1 ;;
    --idle) ;;
    *) refuse "bad option" ;;
  esac
  shift
done
[ "$*" != ap ] && refuse "unknown word"
echo "${start}ap${shout:+$bangs}"
"""
RISKY = {
    "user": "id -u",
    "host": "uname -n",
    "year": "date +%Y",
    "inode": "ls -id .",
    "dice": "od -N8 -x /dev/urandom",
    "escape": "touch OUTSIDE",
}


def write_say(project, path, risky=()):
    text = SAY.replace("RISKY_HELP", "\n".join(f"      --{name:14}show more" for name in risky))
    text = text.replace("RISKY_CODE", "\n".join(f"    --{name}) {RISKY[name]} ;;" for name in risky))
    project.write(path, text.replace("OUTSIDE", str(project.root / "escaped"))).chmod(0o755)


def draft(project, *more):
    return project.owed("init", "--original", "./old/say", "--rebuild", "sh ./new/say.sh", *more)


def rule(text, identifier):
    return re.search(rf"### Rule: {identifier} .*?(?=### Rule|\Z)", text, re.DOTALL)[0]


@pytest.fixture
def bubblewrap():
    need("bwrap")
    if cause := obstacle(strict=True):
        pytest.skip(cause)


def test_a_draft_takes_a_port_from_nothing_through_the_ratchet_to_ready(project):
    write_say(project, "old/say")
    run = draft(project, "--no-sandbox")
    assert run.code == 0, run
    text = project.read(DRAFT)
    assert "Run: say -l ap" in rule(text, "loud")
    assert "Run: say --loud ap" in rule(text, "loud")
    assert "Run: say -t -l ap" in rule(text, "twice")
    assert "Kind: malformed\n  Run: say -p\n" in rule(text, "prefix")
    assert re.findall(r"- \[ \] (Q\d+): What must `(.*?)`", text) == [("Q1", "--idle")]
    assert "Unknowns: Q1" in rule(text, "idle")
    assert project.owed("lint", DRAFT, "--format", "json").json["diagnostics"] == []
    check = project.owed("record", "--check", "--format", "json").json
    assert (check["passed"], check["contracts"][0]["warnings"]) == (True, [])

    project.write("new/say.sh", PORT)
    assert project.lifecycle(spec=DRAFT).json["ledger"]["status"] == "unknown"
    project.replace(DRAFT, "- [ ]", "- [x]")
    project.replace("new/say.sh", "bangs=!!", "bangs=!")
    base = project.commit()
    partial = project.lifecycle("--base", base, "--ratchet", spec=DRAFT)
    assert partial.code == 0, partial
    assert {name.split()[0] for name, verdict in partial.verdicts.items() if verdict != "pass"} == {"--twice"}
    project.write("new/say.sh", PORT)
    done = project.lifecycle("--base", base, spec=DRAFT)
    assert (done.code, done.json["ledger"]["status"]) == (0, "ready"), done


def test_a_flag_that_shows_the_machine_or_writes_elsewhere_becomes_a_question(project, bubblewrap):
    write_say(project, "old/say", RISKY)
    run = draft(project)
    assert run.code == 0, run
    text = project.read(DRAFT)
    assert set(re.findall(r"What must `--(.*?)`", text)) == {"idle", *RISKY}
    assert not re.search(rf"Run: .*--({'|'.join(RISKY)}) ", text)
    assert not (project.root / "escaped").exists()


def test_cases_that_read_files_get_a_folder_and_replay_outside_the_sandbox(project, bubblewrap):
    project.write("old/show", '#!/bin/sh\ncase $1 in -*) exit 2 ;; esac\nexec cat -- "$@"\n').chmod(0o755)
    build = "mkdir -p target && cp old/show target/  # no compiler"
    run = project.owed("init", "--original", "./old/show", "--rebuild", "./target/show", "--build", build)
    assert run.code == 0 and "add `build:" not in run.stdout, run
    assert set(project.lifecycle(spec="specs/show.spec.md").verdicts.values()) == {"pass"}
    text = project.read("specs/show.spec.md")
    assert "Kind: negative\n  Run: show missing.txt" in text
    assert "Files: show-files\n  Run: show words.txt" in text
    assert "Owner: src/main.rs" in text
    assert re.search(r"Run: printf '[a-z ,0-9]{81,}", rule(text, "plain"))
    assert project.owed("record", "--check").code == 0


@pytest.mark.parametrize("path", [DRAFT, "specs/say.evidence.jsonl", "specs/say-files/mine"])
def test_nothing_is_overwritten(project, path):
    write_say(project, "old/say")
    project.write(path, "mine")
    run = draft(project, "--no-sandbox")
    assert (run.code, project.read(path)) == (1, "mine")
    assert "is there already" in run.stderr
    assert len(list((project.root / "specs").iterdir())) == 1


def test_without_a_sandbox_the_original_is_not_run(project, tmp_path_factory):
    tools = Project(tmp_path_factory.mktemp("tools"))
    tools.write("bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.write("old/say", f"#!/bin/sh\ntouch {project.root}/ran\n").chmod(0o755)
    project.env["PATH"] = f"{tools.root}:{project.env['PATH']}"
    run = draft(project)
    assert run.code == 1
    assert "--no-sandbox" in run.stderr
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["--original", "wc"], 2, "needs --rebuild"),
        (["--rebuild", "wc"], 2, "Add --original"),
        (["--original", "wc", "--rebuild", "./a", "--build", "make\nledger: report"], 2, "one line"),
        (["--original", "wc", "--rebuild", "python3 src/wc.py"], 2, "write ./src/wc.py"),
        (["--original", "wc", "--rebuild", "a\nbuild: b"], 2, "one line"),
        (["--original", "no-such-program", "--rebuild", "./a"], 1, "not on PATH"),
        (["--original", "sh -c 'exit 1'", "--rebuild", "./a", "--no-sandbox"], 1, "by hand"),
    ],
)
def test_what_cannot_be_drafted_is_refused_with_advice(project, arguments, code, advice):
    run = project.owed("init", *arguments)
    assert (run.code, advice in run.stderr) == (code, True), run
    assert not (project.root / "specs").exists()
