import re
import subprocess

import pytest

from support import SPEC

ORIGINAL = """
    #!/bin/sh
    case "$1" in
        hello) echo "hello $2" ;;
        save) echo "$2" > saved.txt ;;
        stamp) echo "at $(date +%s%N)$$"; exit "${2:-0}" ;;
        missing) echo "greet: nothing there" >&2; exit 1 ;;
        *) echo "greet: bad usage" >&2; exit 2 ;;
    esac
"""
RULE = """
    ## Completion Criteria
    ### Rule: greet — It greets
    Owner: greet.sh

    Scenario: greets
      Run: greet hello world
      Run: greet save text

    Scenario: finds nothing
      Kind: negative
      Run: greet missing

    Scenario: refuses
      Kind: malformed
      Run: greet --what
"""


@pytest.fixture
def port(project, tmp_path):
    original = project.write("../original/greet", ORIGINAL)
    original.chmod(0o755)
    project.write("greet.sh", ORIGINAL)
    project.front = f"original: {original}\nrebuild: sh ./greet.sh"
    project.spec(RULE, project.front)
    return project


def cases(*blocks):
    return "## Completion Criteria\n" + "".join(
        "\n  ".join([f"\nScenario: {name}", *lines]) + "\n" for name, *lines in blocks
    )


def test_an_honest_port_is_owed_until_recorded_and_then_ready_without_the_original(port):
    unrecorded = port.lifecycle()
    assert set(unrecorded.verdicts.values()) == {"skip"}
    assert unrecorded.json["next"][0] == f"run `owed record {SPEC}`"
    assert port.owed("record", SPEC).code == 0
    (port.root / "../original/greet").unlink()
    run = port.lifecycle("--jobs", "2")
    assert (run.code, run.json["ledger"]["status"]) == (0, "ready")
    (obligation,) = port.owed("ledger", SPEC, "--format", "json").json["obligations"]
    assert (obligation["status"], obligation["required_original_authority"]) == ("verified", "process")
    assert {fixture["authority"] for fixture in obligation["binding"]["fixtures"]} == {"packaged-process"}
    (port.root / "specs/task.evidence.jsonl").unlink()
    assert port.owed("ledger", SPEC).code == 1


@pytest.mark.parametrize(
    ("old", "new", "scenario", "dimension"),
    [
        ('"hello $2"', '"hello $2 "', "greets", "stdout"),
        ("> saved.txt", "> saved.text", "greets", "files"),
        ("exit 1", "exit 0", "finds nothing", "exit"),
        ("bad usage", "Bad usage", "refuses", "stderr"),
    ],
)
def test_a_port_that_only_resembles_the_original_fails_on_what_differs(port, old, new, scenario, dimension):
    port.owed("record", SPEC)
    port.replace("greet.sh", old, new)
    run = port.lifecycle()
    assert [name for name, verdict in run.verdicts.items() if verdict != "pass"] == [scenario]
    assert (run.verdicts[scenario], run.json["ledger"]["status"]) == ("fail", "failed")
    (evidence,) = [each for each in run.results[scenario]["evidence"] if each["status"] == "changed"]
    assert [name for name, status in evidence["dimensions"].items() if status != "unchanged"] == [dimension]
    assert port.owed("show", evidence["evidence_id"]).json["provider"]["id"] == "owed"


def test_the_printed_command_reproduces_the_case(port):
    port.owed("record", SPEC)
    port.replace("greet.sh", '"hello $2"', '"hullo $2"')
    command = port.lifecycle().results["greets"]["evidence"][0]["reproduce"]
    assert subprocess.check_output(["sh", "-c", command], cwd=port.root) == b"hullo world\n"


def test_each_failure_names_its_own_case_to_run_again(port):
    port.spec(RULE + "\n    Scenario: greets again\n      Run: greet hello again\n", port.front)
    port.owed("record", SPEC)
    port.write("greet.sh", "exit 9")
    shown = port.owed("verify", SPEC).stdout
    ids = re.findall(r"run it again: `owed show (\w+) --run`", shown)
    assert (shown.count("\nfail  "), len(set(ids))) == (4, 4) and "mktemp" not in shown
    port.write("greet.sh", 'echo "now $2"; echo oops >&2; echo kept > out.txt; exit 4')
    runs = [port.owed("show", each[:6], "--run", cwd="specs") for each in ids]
    assert {run.code for run in runs} == {0}
    assert (
        "case: greet hello again\nstdout:\nnow again\nstderr:\noops\n"
        "made the file out.txt\nkept\nexit status: 4\n" in [run.stdout for run in runs]
    )


def test_show_runs_a_case_by_its_evidence_id_unless_that_is_ambiguous(project):
    blocks = [(name, f"Run: tool {name}", "Expect: " + want) for name, want in ("ax", "bx", "cy")]
    project.spec(cases(*blocks), "program: tool\nrebuild: true")
    results = project.lifecycle().results
    shared, own = (results[name]["evidence"][0]["evidence_id"] for name in "ac")
    assert project.owed("show", own, "--run").stdout == "case: tool c\nexit status: 0\n"
    assert project.owed("show", own[3:13]).json["evidence_id"] == own
    for file in project.root.glob(f".owed/outputs/case_*.{own}"):
        file.write_text("{")
    for identifier, cause in ((shared, "several ids: case_"), ("zz", "no case"), (own, "damaged")):
        run = project.owed("show", identifier, "--run")
        assert (run.code, run.stdout) == (1, "") and cause in run.stderr


def test_a_case_that_hangs_is_run_again_within_its_timeout(project):
    shown = project.owed("compare", "programs", "true", "sleep 60", "--run", "true", "--timeout", "300ms")
    (identifier,) = re.findall(r"owed show (\w+) --run", shown.stdout)
    assert project.owed("show", identifier, "--run").stdout == "case: true\ntimed out after 0.3s\n"


def test_a_changed_case_is_stale_and_does_not_hide_the_others(port):
    port.owed("record", SPEC)
    port.replace(SPEC, "greet hello world", "greet hello moon")
    assert port.lifecycle().verdicts == {"greets": "skip", "finds nothing": "pass", "refuses": "pass"}


def test_unit_tests_alone_cannot_close_a_port_and_one_beside_the_cases_must_pass(port):
    port.write("test_it.py", "def test_good(): pass\ndef test_bad(): assert False")
    port.owed("record", SPEC)
    port.replace(SPEC, "Run: greet --what", "Test: test_good")
    run = port.lifecycle()
    assert (set(run.verdicts.values()), run.json["ledger"]["status"]) == ({"pass"}, "open")
    port.replace(SPEC, "Test: test_good", "Run: greet --what\n\nScenario: unit\n  Test: test_bad")
    assert port.lifecycle().json["ledger"]["status"] == "failed"


def test_an_unstable_original_is_an_unknown_until_the_suggested_line_is_added(port):
    rule = "### Rule: stamp — Stamps\nOwner: greet.sh\nRequires: positive\n"
    port.spec(f"## Completion Criteria\n{rule}\nScenario: stamps\n  Run: greet stamp\n", port.front)
    port.owed("record", SPEC)
    run = port.lifecycle()
    assert (run.verdicts, run.json["ledger"]["status"]) == ({"stamps": "uncertain"}, "unknown")
    port.replace("greet.sh", "${2:-0}", "9")
    assert port.lifecycle().verdicts == {"stamps": "fail"}
    port.write("greet.sh", ORIGINAL)
    port.replace(SPEC, "Run: greet stamp", f"Run: greet stamp\n  {run.json['next'][0].split(': ', 1)[1]}")
    assert port.lifecycle().json["ledger"]["status"] == "ready"


def test_expect_overrules_the_original_and_is_reported_as_a_deviation(port):
    port.spec(cases(("louder", "Run: greet hello you", "Expect: HELLO you")), port.front)
    port.owed("record", SPEC)
    assert port.lifecycle().verdicts == {"louder": "fail"}
    port.replace("greet.sh", '"hello $2"', '"HELLO $2"')
    run = port.lifecycle()
    assert (run.code, run.results["louder"]["evidence"][0]["deviation"]) == (0, True)
    assert "deliberate deviation" in run.json["not_checked"][0]


def test_expect_and_exit_stand_in_for_an_original(port):
    blocks = {
        ("right", "Run: greet hello you", "Expect: hello you"): "pass",
        ("wrong", "Run: greet hello you", "Expect: hello me"): "fail",
        ("status", "Run: greet missing", "Exit: 1"): "pass",
        ("wrong status", "Run: greet missing", "Exit: 2"): "fail",
        ("right words, then a crash", "Run: greet hello you; exit 3", "Expect: hello you"): "fail",
        ("hangs", "Kind: negative", "Run: greet hello a; sleep 60", "Expect: hello a", "Timeout: 1s"): "fail",
        ("unstated", "Run: greet hello you"): "skip",
        ("vacuous", "Run: echo hello", "Expect: hello"): "uncertain",
    }
    port.spec(cases(*blocks), "program: greet\nrebuild: sh ./greet.sh")
    assert port.lifecycle().verdicts == {block[0]: verdict for block, verdict in blocks.items()}


def test_a_flood_equals_nothing(port):
    port.spec(
        cases(("floods", "Run: greet hello a; head -c 300000000 /dev/zero", "Compare: stdout")), port.front
    )
    port.owed("record", SPEC)
    assert port.lifecycle().verdicts == {"floods": "uncertain"}


def test_the_build_runs_once_and_its_failure_is_uncertain(port):
    front = (
        port.front.replace("./greet.sh", "./built.sh") + "\nbuild: echo x >> ../builds; cp greet.sh built.sh"
    )
    port.spec(RULE, front)
    port.owed("record", SPEC)
    assert (port.lifecycle().code, port.read("../builds")) == (0, "x\n")
    (port.root / "greet.sh").unlink()
    run = port.lifecycle()
    assert set(run.verdicts.values()) == {"uncertain"}
    assert "greet.sh" in run.results["greets"]["excerpt"]


def test_a_rebuild_that_does_not_exist_yet_proves_nothing(port):
    port.spec(RULE, port.front.replace("sh ./greet.sh", "./nowhere"))
    port.owed("record", SPEC)
    run = port.lifecycle()
    assert set(run.verdicts.values()) == {"uncertain"}
    assert "nowhere" in run.results["greets"]["reason"]
