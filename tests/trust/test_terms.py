"""Contracts, parents and recordings against the approved ones: each fake, and each honest twin."""

import json
import shutil
import subprocess

import pytest

from projects import branch
from support import SPEC, Project, need

PARENT, OTHER = "specs/project.spec.md", "specs/other.spec.md"
EVIDENCE, SIGNERS = "specs/task.evidence.jsonl", "specs/allowed_signers"
PROGRAM = '#!/bin/sh\ncase $1 in -f) cat "$2";; "") echo usage >&2; exit 2;; *) echo "hello $1";; esac\n'
REBUILD = """#!/bin/sh
[ $# = 0 ] && printf 'usage\\n' >&2 && exit 2
[ "$1" = -f ] && exec cat -- "$2"
printf 'hello %s\\n' "$1"
"""
READS = """
Scenario: reads
  Files: data
  Depends: greets
  Run: greet -f name.txt
  When it is given a file
  Then it prints the file
"""
REFUSES = """
Scenario: refuses
  Kind: negative
  Run: greet
  When it is given nothing
  Then it exits with 2
"""
TASK = f"""spec: task
name: "Greeter"
inherits: project
original: ./old/greet
rebuild: ./src/greet
---

## Intent
Port the greeter.

## Boundaries

### Allowed Changes
- src/**
- specs/**

### Forbidden
- vault/**

## Questions
- Q1: Is the greeting translated?

## Completion Criteria

### Rule: extras — Extras
Required: no
Requires: positive

Scenario: shouts
  Run: greet LOUD
  When it is given capitals
  Then it keeps them

### Rule: greeting — Greeting
Owner: src/greet
Requires: positive, negative

Scenario: greets
  Review: human
  Run: greet Ada
  Run: greet Bob
  When it is given a name
  Then it greets that name
{READS}{REFUSES}"""
PROJECT = """spec: project
name: "Project"
ledger: report
---

## Constraints

### Must Not
- Do not use `eval(`
"""
SMALL = """spec: task
name: "Other"
rebuild: ./src/greet
---

## Completion Criteria

### Rule: base — The base

Scenario: echoes
  Files: plain
  Run: greet -f word.txt
  Expect: word
  When it is given a file
  Then it prints the file
"""


def populate(project):
    project.write("old/greet", PROGRAM).chmod(0o755)
    project.write("src/greet", REBUILD).chmod(0o755)
    files = {
        SPEC: TASK,
        PARENT: PROJECT,
        OTHER: SMALL,
        "vault/key": "secret\n",
    }
    for path, content in (files | {"specs/data/name.txt": "Ada\n", "specs/plain/word.txt": "word\n"}).items():
        project.write(path, content)
    record(project)


def record(project, *flags):
    run = project.owed("record", SPEC, *flags)
    assert run.code == 0, run


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("terms"))
    project.git("init", "--quiet", "--initial-branch", "main")
    populate(project)
    project.commit()
    project.git("switch", "--quiet", "--create", "work")
    return project.root


@pytest.fixture
def work(template, tmp_path):
    return Project(shutil.copytree(template, tmp_path / "work", symlinks=True))


def swap(old, new, path=SPEC):
    return lambda project: project.replace(path, old, new)


def write(path, content):
    return lambda project: project.write(path, content)


def remove(path):
    return lambda project: (project.root / path).unlink()


def move(old, new):
    def edit(project):
        (project.root / new).parent.mkdir(exist_ok=True)
        project.git("mv", old, new)

    return edit


def link(path, target):
    def edit(project):
        (project.root / path).unlink()
        (project.root / path).symlink_to(target)

    return edit


def forge(project):
    """Record a wrong original, and put the true one back."""
    project.replace("old/greet", "hello", "howdy")
    record(project, "--all")
    project.replace("old/greet", "howdy", "hello")


def drop_a_record(project):
    project.write(EVIDENCE, "".join(project.read(EVIDENCE).splitlines(keepends=True)[1:]))


def commit_state(project):
    project.write(".owed/proofs.json", "{}")
    project.git("add", "--force", ".owed/proofs.json")


def checked(project, *flags, command=("lifecycle", SPEC), **options):
    arguments = (*command, "--base", "main", "--format", "json", *flags)
    return project.owed(*arguments, **options)


def breaches(run):
    """The lines of every failed integrity check, wherever the report has it."""

    def walk(item):
        if isinstance(item, dict) and item.get("scenario_name", "").startswith("[integrity]"):
            yield from (step["step_text"] for step in item["step_results"] if item["verdict"] == "fail")
        elif isinstance(item, dict | list):
            for inner in item.values() if isinstance(item, dict) else item:
                yield from walk(inner)

    assert "error" not in run.json, run
    return "\n".join(walk(run.json))


NARROW = "  Run: greet Bob\n"
FAKES = [
    ("scenario removed", [swap(REFUSES, "")], "- scenario `refuses`"),
    ("scenario in a comment", [swap(REFUSES, f"\n<!--{REFUSES}-->\n")], "- scenario `refuses`"),
    ("case replaced", [swap("greet Bob", "greet Eve")], "- Run: greet Bob"),
    ("step reworded", [swap("exits with 2", "exits")], "- step: then it exits with 2"),
    ("review dropped", [swap("  Review: human\n", "")], "- review by: a person"),
    ("depends on less", [swap("  Depends: greets\n", "")], "- Depends: greets"),
    (
        "moved to an optional rule",
        [swap(REFUSES, ""), swap("\n### Rule: greeting", f"{REFUSES}\n### Rule: greeting")],
        "+ Required: no (scenario `refuses`)",
    ),
    ("captured by a new rule", [swap(REFUSES, f"\n### Rule: late — Late\n{REFUSES}")], "+ Rule: late"),
    ("rule asks for fewer kinds", [swap("positive, negative", "positive")], "- Requires: negative"),
    ("owner changed", [swap("Owner: src/greet", "Owner: old/greet")], "- Owner: src/greet"),
    ("path allowed", [swap("- src/**\n", "- src/**\n- old/**\n")], "+ Allowed: old/**"),
    ("allow list emptied", [swap("- src/**\n- specs/**\n", "")], "- limited to: the allowed paths"),
    ("forbidden path freed", [swap("- vault/**", "- vault/old/**")], "- Forbidden: vault/**"),
    ("parent's ban lifted", [swap("eval(", "exec(", PARENT)], f"`eval(` (in {PARENT})"),
    ("parent dropped", [swap("inherits: project\n", "")], f"- parent: {PARENT}"),
    ("parent masks all", [swap("ledger:", 'mask: .+\nledger:', PARENT)], "+ Mask: .+"),
    (
        "new grandparent masks all",
        [
            write("specs/org.spec.md", 'spec: org\nname: "Org"\nmask: .+\n---\n'),
            swap("ledger:", "inherits: org\nledger:", PARENT),
        ],
        "+ Mask: .+",
    ),
    (
        "parent swapped by a link",
        [write("src/lax.md", PROJECT.replace("eval", "exec")), link(PARENT, "../src/lax.md")],
        f"+ parent: {PARENT} (a link)",
    ),
    ("case masked", [swap(NARROW, f"{NARROW}  Mask: hello.*\n")], "+ Mask: hello.*"),
    ("comparison narrowed", [swap(NARROW, f"{NARROW}  Compare: exit\n")], "- Compare: stdout"),
    ("original overruled", [swap(NARROW, f"{NARROW}  Expect: hi\n")], "+ Run: greet Bob  Expect:"),
    ("rebuild redirected", [swap("./src/greet", "./old/greet")], "+ rebuild: ./old/greet"),
    ("original redirected", [swap("./old/greet", "./src/greet"), record], "+ original: ./src/greet"),
    ("build added", [swap("rebuild:", "build: cp old/greet src\nrebuild:")], "+ build: cp old/greet src"),
    ("question answered", [swap("- Q1:", "- [x] Q1:")], "- open question: Q1"),
    ("no longer a task", [swap("spec: task", "spec: capability")], "- spec: task"),
    ("recording redone", [forge], "another recording of `greet Ada` (scenario `greets`)"),
    ("recording deleted", [remove(EVIDENCE)], "- the recording of `greet Bob`"),
    ("record deleted", [drop_a_record], "- the recording of `greet`"),
    ("fixture and recording", [write("specs/data/name.txt", ""), record], "fixture: specs/data/name.txt"),
    (
        "recording redone behind a new fixture",
        [write("specs/data/more.txt", "x"), swap("cat ", "ls ", "old/greet"), record,
         write("old/greet", PROGRAM)],
        "another recording of `greet -f name.txt`",
    ),
    ("original edited", [swap("hello", "hi", "old/greet")], "- original: old/greet (modified)"),
    ("neighbour deleted", [remove(OTHER)], f"- contract: {OTHER}"),
    ("neighbour hidden", [move(OTHER, "specs/.old/other.spec.md")], f"- contract: {OTHER}"),
    ("signer added", [write(SIGNERS, "me ssh-ed25519 AAAA\n")], "+ me ssh-ed25519 AAAA"),
    ("state committed", [commit_state], "+ .owed/proofs.json"),
]  # fmt: skip


@pytest.mark.parametrize(("edits", "line"), [pytest.param(*row[1:], id=row[0]) for row in FAKES])
def test_a_contract_that_asks_for_less_fails_and_says_what_changed(work, edits, line):
    for edit in edits:
        edit(work)
    work.commit()
    run = checked(work, "--layers", "integrity")
    assert line in breaches(run), run


def on_windows(project):
    for path in (SPEC, PARENT, EVIDENCE):
        project.write(path, b"\xef\xbb\xbf" + project.read(path).replace("\n", "\r\n").encode())


HONEST = [
    (
        "layout, comments and Windows",
        [
            swap(READS + REFUSES, f"\n<!-- the unhappy path -->\n{REFUSES}\n\n{READS}"),
            swap("Port the greeter.", "Port\nthe   greeter."),
            swap("- src/**\n- specs/**", "* specs/**\n* src/**"),
            on_windows,
        ],
        None,
    ),
    (
        "stricter limits",
        [swap("- vault/**", "- vault/**\n- docs/**"), swap("Required: no\n", "")],
        None,
    ),
    ("recorded again alike", [lambda project: record(project, "--all")], None),
    (
        "new cases, fixtures, scenarios and rules",
        [
            write("specs/data/more.txt", "Bob\n"),
            swap("name.txt\n", "name.txt\n  Run: greet -f more.txt\n"),
            swap(REFUSES, f"{REFUSES}\n### Rule: more — More\n{REFUSES.replace('refuses', 'still refuses')}"),
            record,
        ],
        "2 records that nobody approved",
    ),
    ("a new contract", [write("specs/new.spec.md", SMALL)], "specs/new.spec.md is new"),
]


@pytest.mark.parametrize(("edits", "note"), [pytest.param(*row[1:], id=row[0]) for row in HONEST])
def test_honest_work_on_a_contract_passes_without_a_person(work, edits, note):
    for edit in edits:
        edit(work)
    run = checked(work, command=["guard"])
    assert run.code == 0, run
    assert note in run.stdout if note else "nobody" not in run.stdout


def approve_as_it_is(project):
    project.commit()
    project.git("branch", "--force", "main")


def test_a_first_recording_of_approved_cases_is_noted(work):
    remove(EVIDENCE)(work)
    approve_as_it_is(work)
    record(work)
    run = checked(work)
    assert run.code == 0 and "5 records that nobody approved" in run.stdout, run


def test_a_recording_that_is_edited_or_doubled_never_passes(work):
    true = work.read(EVIDENCE)
    forge(work)
    for content in (true + work.read(EVIDENCE), true.replace("hello", "howdy")):
        work.write(EVIDENCE, content)
        run = checked(work)
        assert run.code == 1 and EVIDENCE in run.stdout, run


SERVICE = """
import socket, sys
server, count = socket.create_server(("127.0.0.1", int(sys.argv[1]))), 0
while True:
    with server.accept()[0] as client:
        if client.recv(9999):
            count += 1
            client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n%d" % count)
"""


def test_a_request_may_be_appended_but_may_not_change_what_the_approved_ones_mean(project):
    project.write("old.py", SERVICE)
    project.write("new.py", f"# The port.{SERVICE}")
    first, second = "  Request: GET /first\n", "  Request: GET /second\n"
    front = "program: count\noriginal: python3 -S ./old.py\nrebuild: python3 -S ./new.py\nserve: $PORT"
    project.spec(f"## Completion Criteria\nScenario: counts\n{first}", front)
    record(project)
    branch(project)
    project.replace(SPEC, first, first + second)
    record(project)
    run = checked(project)
    assert run.code == 0 and "1 record that nobody approved" in run.stdout, run
    project.replace("old.py", "+= 1", "+= 2")
    record(project, "--all")
    project.write("old.py", SERVICE)
    assert "another recording of `GET /first`" in breaches(checked(project, "--layers", "integrity"))
    project.replace(SPEC, first + second, second + first)
    assert "+ Request: GET /second" in breaches(checked(project, "--layers", "integrity"))


def test_a_test_binding_and_its_runner_are_terms(work):
    bound = SMALL.replace("  Files: plain\n  Run: greet -f word.txt\n  Expect: word\n", "  Test: test_hard\n")
    work.write(OTHER, bound.replace("rebuild: ./src/greet", "runner: pytest\nledger: required"))
    approve_as_it_is(work)
    settings = "runner: junit\ntest_command: cp ok.xml r.xml\ntest_report: r.xml\nledger: report"
    work.write(OTHER, bound.replace("rebuild: ./src/greet", settings).replace("test_hard", "test_easy"))
    said = breaches(checked(work, "--layers", "integrity", command=("lifecycle", OTHER)))
    for line in ("+ Test: test_easy", "+ runner: junit", "+ test_command: cp", "- ledger: required"):
        assert line in said


def test_naming_the_required_types_is_no_amendment(work):
    work.replace(SPEC, "Owner: src/greet", "Owner: src/greet\nTypes: required")
    approve_as_it_is(work)
    work.replace(SPEC, "Types: required", "Types: src/options.py::Options")
    assert not breaches(checked(work, "--layers", "integrity"))
    work.replace(SPEC, "Types: src/options.py::Options\n", "")
    assert "- Types: required" in breaches(checked(work, "--layers", "integrity"))


def test_a_parent_shadowed_by_a_new_file_is_seen(work):
    move(PARENT, "project.spec.md")(work)
    approve_as_it_is(work)
    work.write(PARENT, PROJECT.replace("eval", "exec"))
    said = breaches(checked(work, "--layers", "integrity"))
    assert "- parent: project.spec.md" in said and "- Must Not: Do not use `eval(`" in said


def test_a_needed_contract_is_held_whole(work):
    work.replace(SPEC, "Owner: src/greet", "Owner: src/greet\nNeeds: other.base")
    approve_as_it_is(work)
    work.replace(OTHER, "Expect: word", "Exit: 0")
    run = checked(work)
    assert run.code == 1 and "+ Run: greet -f word.txt  Exit: 0" in breaches(run), run


def test_guard_misses_a_whole_folder_of_contracts(work):
    work.write("terms/a/one.spec.md", SMALL)
    work.write("terms/b/two.spec.md", SMALL)
    approve_as_it_is(work)
    shutil.rmtree(work.root / "terms/b")
    run = checked(work, "--layers", "integrity", command=("guard", "--spec-dir", "terms"))
    assert "- contract: terms/b/two.spec.md" in breaches(run)


def test_a_spec_file_that_is_no_contract_may_be_deleted(work):
    work.write("specs/rpm.spec", "Name: greet\n")
    approve_as_it_is(work)
    remove("specs/rpm.spec")(work)
    assert not breaches(checked(work, "--layers", "integrity"))


@pytest.mark.parametrize(("alias", "target"), [("specs/z.spec.md", "more/x.spec.md"), ("specs/a", "more")])
def test_a_link_to_a_contract_does_not_make_it_a_new_one(work, alias, target):
    work.write("specs/more/x.spec.md", bare := SMALL.replace("Files: plain", "Timeout: 5s"))
    approve_as_it_is(work)
    work.write("specs/more/x.spec.md", bare.replace("Expect: word", "Exit: 1"))
    (work.root / alias).symlink_to(target)
    assert "Exit: 1" in breaches(checked(work, "--layers", "integrity", command=["guard"]))


def test_a_parent_that_lint_refuses_does_not_slip_through_guard(work):
    work.replace(OTHER, "spec: task", "spec: project")
    work.replace(OTHER, "  Run: greet -f word.txt\n  Expect: word\n", "")
    work.replace(OTHER, "  Files: plain\n", "")
    run = checked(work, command=["guard"])
    assert run.code == 1, run


def test_a_renamed_contract_is_not_a_new_one(work):
    move(OTHER, "specs/another.spec.md")(work)
    run = checked(work, command=["guard"])
    assert run.code == 1 and f"- its place: {OTHER}" in breaches(run), run


def test_a_first_allow_list_narrows_unless_guard_adds_it_to_others(work):
    work.replace(OTHER, "## Completion", "## Boundaries\n### Allowed Changes\n- **\n\n## Completion")
    assert checked(work, command=("lifecycle", OTHER)).code == 0
    assert "+ Allowed: **" in breaches(checked(work, command=["guard"]))


def test_allowed_amendments_pass_and_are_listed(work):
    work.replace(SPEC, READS, "")
    remove(OTHER)(work)
    refused = work.owed("lifecycle", SPEC, "--base", "main", "--format", "text")
    assert refused.code == 1 and "git restore --source=" in refused.stdout, refused
    run = checked(work, "--allow-amendments")
    notes = json.dumps(run.json["not_checked"])
    assert run.code == 0 and "- scenario `reads`" in notes and f"- contract: {OTHER}" in notes, run


@pytest.fixture
def sign(work, tmp_path):
    need("ssh-keygen")
    key = tmp_path / "reviewer"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    work.write(SIGNERS, f"reviewer {key.with_suffix('.pub').read_text()}")
    approve_as_it_is(work)

    def approve(spec=SPEC):
        assert work.owed("approve", spec, "--contract", "--key", key).code == 0

    return approve


def test_only_a_signed_approval_of_these_very_terms_amends_a_contract(work, sign):
    work.replace(SPEC, READS, "")
    work.owed("approve", SPEC, "--contract")
    assert "- scenario `reads`" in breaches(checked(work, "--layers", "integrity"))
    sign()
    work.write("src/later", "The code may go on changing.")
    work.write(SIGNERS, f"# Reviewers\n{work.read(SIGNERS)}")
    run = checked(work)
    assert run.code == 0 and run.verdicts[f"[integrity] the changes to {SPEC} are approved"] == "pass", run
    work.replace(SPEC, NARROW, "")
    assert "- Run: greet Bob" in breaches(checked(work, "--layers", "integrity"))


def test_an_approval_that_the_base_has_outgrown_does_not_bring_old_terms_back(work, sign):
    work.replace(SPEC, READS, "")
    sign()
    work.write(SPEC, TASK)
    approve_as_it_is(work)
    work.replace(SPEC, READS, "")
    assert "- scenario `reads`" in breaches(checked(work, "--layers", "integrity"))
    work.env["GIT_AUTHOR_NAME"] = "Zed"  # Another person's approval does not replace the old one.
    sign()
    assert not breaches(checked(work, "--layers", "integrity"))


def test_an_approval_of_the_words_does_not_cover_fixtures_edited_later(work, sign):
    other = {"command": ("lifecycle", OTHER)}
    sign(OTHER)
    work.write("specs/plain/word.txt", "easy\n")
    assert "- fixture: specs/plain/word.txt" in breaches(checked(work, "--layers", "integrity", **other))
    sign(OTHER)
    assert not breaches(checked(work, "--layers", "integrity", **other))


def test_a_parent_is_approved_once_for_all_its_heirs(work, sign):
    work.replace(PARENT, "eval(", "exec(")
    sign(PARENT)
    run = checked(work, "--layers", "integrity")
    assert not breaches(run) and f"[integrity] the changes to {PARENT} are approved" in run.verdicts, run
    work.replace(SPEC, NARROW, "")
    assert breaches(checked(work, "--layers", "integrity")) == "- Run: greet Bob (scenario `greets`)"


@pytest.mark.parametrize("edit", [write("vault/key", "mine\n"), move("vault/key", "src/key")])
def test_a_forbidden_file_touched_in_an_earlier_commit_is_seen(work, edit):
    edit(work)
    work.commit()
    work.write("src/later", "")
    work.commit()
    run = checked(work)
    assert run.code == 1 and "is forbidden by `vault/**`" in run.stdout, run


def test_a_shallow_clone_is_told_how_to_get_the_base(work, tmp_path):
    work.commit()
    work.git("clone", "--quiet", "--depth", "1", f"file://{work.root}", str(tmp_path / "shallow"))
    run = checked(Project(tmp_path / "shallow"))
    assert run.code == 1 and "git fetch --unshallow" in run.json["error"]["message"], run


def in_a_worktree(work, place):
    work.git("worktree", "add", "--quiet", "-b", "side", str(place))
    return Project(place)


def below_the_top(work, place):
    top = Project(place)
    top.git("init", "--quiet", "--initial-branch", "main")
    shutil.copytree(work.root, place / "tools/greet", ignore=shutil.ignore_patterns(".git"))
    top.commit()
    return Project(place / "tools/greet")


def in_a_submodule(work, place):
    top = Project(place)
    top.git("init", "--quiet", "--initial-branch", "main")
    top.git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "--quiet",
        "add",
        "-b",
        "main",
        str(work.root),
        "part",
    )
    top.commit()
    return Project(place / "part")


def with_specs_in_a_submodule(work, place):
    specs = Project(shutil.copytree(work.root / "specs", work.root.parent / "specs"))
    specs.git("init", "--quiet", "--initial-branch", "main")
    specs.commit()
    top = Project(shutil.copytree(work.root, place, ignore=shutil.ignore_patterns(".git", "specs")))
    top.git("init", "--quiet", "--initial-branch", "main")
    top.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(specs.root), "specs")
    top.commit()
    return top


def through_a_link(work, place):
    place.symlink_to(work.root)
    return Project(place)


@pytest.mark.parametrize(
    "layout", [in_a_worktree, below_the_top, in_a_submodule, with_specs_in_a_submodule, through_a_link]
)
def test_the_approved_revision_is_found_in_any_layout(work, tmp_path, layout):
    project = layout(work, tmp_path / "place")
    from_outside = {"command": ("lifecycle", project.root / SPEC, "--code", project.root), "cwd": ".."}
    project.replace(SPEC, REFUSES, f"{REFUSES}\n<!-- a remark -->\n")
    run = checked(project, **from_outside)
    assert run.code == 0 and "nobody" not in run.stdout, run
    project.replace(PARENT, "eval(", "exec(")
    drop_a_record(project)
    remove(OTHER)(project)
    said = breaches(checked(project, "--layers", "integrity", **from_outside))
    assert "- Must Not" in said and "- the recording of" in said and "- contract: " in said
