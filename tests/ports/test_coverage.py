"""`owed coverage`: the surface and the code, and what the gate makes of them."""

import json
import subprocess
import sys

import pytest

from owed.errors import OwedError
from owed.model.contract import Case
from owed.ports.cases import make_program
from owed.ports.guessing import runner
from owed.ports.model import Trial
from owed.ports.sandbox import obstacle
from ports_support import EVIDENCE, NOTES, library, script
from support import SPEC, lacking, need

FRONT = "original: ./old\nrebuild: ./new\nprogram: tool\nledger: report\n"
CASES = "## Completion Criteria\n\nScenario: a\n  Setup: tool init\n  Run: tool add -li x\n"


@pytest.fixture(autouse=True)
def _sandbox():
    if cause := obstacle(strict=True):
        lacking(cause)


def measured(project, *arguments):
    assert (run := project.owed("record", SPEC)).code == 0, run
    return project.owed("coverage", SPEC, "--format", "json", *arguments)


def notes(project, front="", body=CASES):
    script(project, "old", NOTES)
    script(project, "new", f"{NOTES}# rebuilt")
    project.spec(body, FRONT + front)


def test_a_flag_counts_by_its_effect_and_a_subcommand_by_a_call_that_succeeds(project):
    notes(project, body=f"{CASES}  Run: tool tag list; tool init -h\n")
    assert "coverage not measured" in project.owed("status").stdout
    found = measured(project)
    assert found.code == 0 and found.json["lines"] is None and "stripped" in found.json["not_checked"][0]
    uncovered = ["add --idle", "add --number", "init", "tag", "tag list"]
    assert found.json["surface"] == {"total": 7, "covered": 2, "uncovered": uncovered}
    assert [gap["name"] for gap in found.json["owed"]] == ["init", "tag", "tag list", "add"]
    gate = project.owed("lifecycle", SPEC, "--format", "text")
    assert gate.code == 0 and "cases reach 28% of the original's surface (2 of 7)" in gate.stdout
    assert "tag list: no call of this subcommand succeeds" in project.owed("ledger").stdout
    assert project.owed("tool", "coverage", "-", stdin=json.dumps({"spec": SPEC})).json == found.json


def test_cover_gates_on_the_cases_that_are_there_now_and_needs_no_original(project):
    body = f"## Out of Scope\n- `tool tag`, --idle and `add -n`\n\n{CASES}\nScenario: b\n  Run: tool init\n"
    notes(project, body=body)
    project.owed("record", SPEC)
    notes(project, "cover: 100%", body)
    project.write(EVIDENCE, "\n".join(project.read(EVIDENCE).splitlines()[:-1]))
    assert [each["code"] for each in project.lifecycle().json["findings"]] == ["under-covered"]
    assert measured(project).json["out_of_scope"] == ["--idle", "add -n", "tool tag"]
    (project.root / "old").unlink()
    gate = project.lifecycle()
    assert gate.code == 0 and gate.json["coverage"]["covered"] == 3 == gate.json["coverage"]["total"]
    project.replace(SPEC, "\nScenario: b\n  Run: tool init\n", "")
    gate = project.lifecycle()
    assert gate.code == 1 and gate.json["ledger"]["status"] == "unknown"
    assert "cover init: no call of this subcommand succeeds" in gate.json["next"]
    stored = project.owed("coverage", SPEC)
    assert stored.code == 1 and "66%" in stored.stdout and "the original is not here" in stored.stdout
    assert project.owed("status").code == 1


@pytest.mark.parametrize(("cover", "passes"), [("cover: 20%", True), ("cover: 5%", False), ("", False)])
def test_lowering_cover_is_an_amendment(project, cover, passes):
    notes(project, "cover: 10%")
    measured(project)
    base = project.commit()
    project.replace(SPEC, "cover: 10%", cover)
    if passes:
        # An honest branch also adds a case, and measures again.
        project.replace(SPEC, "-li x\n", "-li x\n  Run: tool add -n 2 x\n")
        assert measured(project).json["surface"]["covered"] == 3
    gate = project.lifecycle("--base", base)
    assert (gate.code == 0) is passes and ("- cover: 10%" in gate.stdout) is not passes, gate


def test_bad_settings_and_a_damaged_record_are_named(project):
    notes(project, "cover: 0.9")
    assert "such as `90%`" in project.owed("coverage", SPEC).stderr
    notes(project, "source: ./gone")
    assert "owed record" in project.owed("coverage", SPEC).stderr
    assert measured(project).json["error"]["code"] == "no-source"
    notes(project)
    measured(project)
    project.replace(EVIDENCE, '"history":[[1,2,7]]', '"history":[[1,7,7]]')
    assert f"{EVIDENCE}:2" in project.owed("status").stderr


def test_completions_name_what_the_help_leaves_out(project):
    script(project, "bin/tool", NOTES.replace("  init  start\\n", ""))
    lines = [
        "-n __fish_use_subcommand -a init",
        "-n '__fish_seen_subcommand_from init' -s b -l bare -d 'No tree'",
    ]
    project.write(
        "share/fish/vendor_completions.d/tool.fish", "".join(f"complete -c tool {it}\n" for it in lines)
    )
    project.spec(CASES, "original: ./bin/tool")
    assert {"init", "init --bare"} < set(measured(project).json["surface"]["uncovered"])


def test_nested_subcommands_of_argparse_are_found(project):
    project.write(
        "old.py",
        """
        import argparse
        top = argparse.ArgumentParser(prog="tool")
        below = top.add_subparsers().add_parser("remote").add_subparsers()
        below.add_parser("add", help="adds one").add_argument("--url")
        print(top.parse_args())
        """,
    )
    body = "## Completion Criteria\n\nScenario: a\n  Run: tool remote add\n"
    project.spec(body, f"original: {sys.executable} ./old.py\nprogram: tool")
    assert measured(project).json["surface"] == {"total": 3, "covered": 2, "uncovered": ["remote add --url"]}


# In each, line 3 runs only when there is an argument, and the function `unused` never does.
PROGRAMS = {
    "main.py": """\
import os, sys
if sys.argv[1:]:
    print("given", flush=True)
if sys.argv[2:]: os.abort()
print("done")
def unused():
    return 1
""",
    "main.js": """\
const given = process.argv.length // 😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀
if (given > 2) {
  console.log("given")
}
if (given > 3) require("child_process").execSync(`kill -9 ${process.pid}`); console.log("done")
function unused() {
  return 1 }
""",
    "main.c": """\
#include <stdio.h>
int main(int count, char **words) { if (count > 1)
  puts("given");
  if (count > 2) __builtin_abort();
  return puts("done") < 0; }
int unused(void) {
  return 1; }
""",
    "main.go": """\
package main; import "os"
func main() { if len(os.Args) > 1 {
  os.Stdout.WriteString("given")
  }
  if len(os.Args) > 2 { me, _ := os.FindProcess(os.Getpid()); me.Kill() }; os.Stdout.WriteString("done") }
func unused() int {
  return 1 }
""",
    "main.rs": """\
fn main() { let count = std::env::args().count();
  if count > 1 {
    println!("given");
  } if count > 2 { std::process::abort(); }
  println!("done"); }
#[allow(dead_code)] fn unused() -> u8 {
  1 }
""",
}
BUILDS = {
    "main.c": ("gcc", "-o", "tool", "--coverage"),
    "main.go": ("go", "build", "-o", "tool", "-cover"),
    "main.rs": ("rustc", "-o", "tool", "-Cinstrument-coverage"),
}


def original(project, name, *, counting=True):
    project.write(f"old/{name}", PROGRAMS[name])
    if name in BUILDS:
        need(BUILDS[name][0])
        command = [*BUILDS[name][: None if counting else -1], name]
        subprocess.run(command, cwd=project.root / "old", check=True)
    elif name == "main.js":
        need("node")
    line = {"main.py": f"{sys.executable} ./old/main.py", "main.js": "node ./old/main.js"}.get(name)
    front = f"original: {line or './old/tool'}\nprogram: tool\nsource: ./old"
    project.spec("## Completion Criteria\n\nScenario: a\n  Run: tool\n  Run: tool a b\n", front)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_code_that_cases_run_is_measured_and_a_crash_is_named(project, name):
    is_old = (
        name == "main.go" and not need("go") and subprocess.run(["go", "tool", "-n", "covdata"]).returncode
    )
    original(project, name, counting=not is_old)
    found = measured(project).json
    if is_old or (name == "main.rs" and "error" in found):
        # The tools of this machine may be older than the compiler needs.
        assert ("Go 1.20" if is_old else "rustup component add llvm-tools") in found["error"]["message"]
        return
    assert found["lines"]["uncovered"][0] == f"{name}:3", found
    assert found["functions"]["uncovered"] == [f"{name}:6 unused"]
    assert "`tool a b` left no counters" in found["not_checked"][0]
    assert '"stderr"' not in project.read(EVIDENCE).replace('"stderr":""', "")
    project.replace(SPEC, "tool a b", "tool a")
    project.replace(SPEC, "## Completion", "## Out of Scope\n- `unused`\n\n## Completion")
    after = measured(project).json
    assert after["lines"]["uncovered"] == [] and after["not_checked"] == []
    assert name in ("main.go", "main.rs") or after["branches"]["covered"] == found["branches"]["covered"] + 1


def test_a_build_without_the_switch_gets_the_command(project):
    original(project, "main.c", counting=False)
    error = measured(project).json["error"]
    assert error["code"] == "not-instrumented" and "gcc --coverage" in error["message"]


def test_an_edit_of_the_source_voids_the_measurement_and_is_an_amendment(project):
    project.write("old/spare.py", "def spare():\n    return 1\n")
    project.write("old/main.py", "print(1)\n")
    script(project, "new", "echo 1")
    front = "original: python3 ./old/main.py\nrebuild: ./new\nprogram: tool\nledger: report\nsource: ./old"
    project.spec("## Completion Criteria\n\nScenario: a\n  Run: tool\n", f"{front}\ncover: 30%")
    assert "cases reach 33%" in project.owed("record", SPEC).stdout
    base = project.commit()
    assert project.lifecycle("--base", base).code == 0
    project.write("old/spare.py", "def spare():\n    a = 1\n    return a\n")
    assert [each["code"] for each in project.lifecycle().json["findings"]] == ["under-covered"]
    (project.root / "old/spare.py").unlink()
    assert "cases reach 100%" in project.owed("record", SPEC).stdout
    run = project.lifecycle("--base", base)
    assert run.code == 1 and "old/spare.py (deleted)" in run.stdout, run


def test_an_export_counts_by_a_call_that_returns(project):
    code = "def f(n): return n\ndef g(n): return n\n"
    run = library(project, ["f(1)", "g()"], code, None, sides=("python:./old.py", "python:./new.py"))
    assert "(1 of 2)" in run.stdout


def test_recording_measures_unless_it_cannot_or_few_cases_are_new(project):
    notes(project, body=f"{CASES}  Run: tool add x\n")
    assert "(2 of 7)" in project.owed("record", SPEC).stdout
    project.replace(SPEC, "add x\n", "add x\n  Run: tool add -n 2 x\n")
    project.owed("record", SPEC)
    assert "(2 of 7), with 1 not measured" in project.owed("status").stdout
    (project.root / EVIDENCE).unlink()
    project.replace(SPEC, "ledger:", "source: ./gone\nledger:")
    run = project.owed("record", SPEC)
    assert run.code == 0 and f"run `owed coverage {SPEC}`" in run.stdout, run
    assert "owed.coverage" not in project.read(EVIDENCE)


def test_a_run_that_the_time_for_measuring_cuts_short_is_not_used(tmp_path):
    run = runner(sandboxed=True, jobs=1, progress=lambda _: None, seconds=0.2)
    with pytest.raises(OwedError, match="takes over"):
        run(make_program("sleep", name="tool", root=tmp_path), [Trial(cases=(Case("run", "tool 60", 0),))])
