import json
import signal
import subprocess
import time

import pytest

from support import SCRIPTS, SPEC, Project

EVIDENCE = "specs/task.evidence.jsonl"
TOOL = """
#!/bin/sh
case $1 in
  say) shift; echo "$@" ;;
  fail) echo no >&2; exit 2 ;;
  id) echo "request id=$(od -An -N4 -tu4 /dev/urandom | tr -d ' ') done" ;;
  hang) sleep 30 ;;
  flood) head -c 70000000 /dev/zero ;;
  where) echo "$0 $PATH $HOME $TMPDIR $PWD $SECRET"; readlink -f "$0" ;;
  endless) yes ;;
esac
"""


def port(project, body, front="original: ./old/tool"):
    project.write("old/tool", TOOL).chmod(0o755)
    project.spec("## Completion Criteria\n" + body, front)
    return project


def record(project, *flags, code=0, **options):
    run = project.owed("record", SPEC, "--format", "json", *flags, **options)
    assert run.code == code, run
    return run.json["contracts"][0]


def codes(findings):
    return [(finding["scenario"], finding["code"]) for finding in findings]


def commands(project):
    return [json.loads(line)["parameters"]["run"] for line in project.read(EVIDENCE).splitlines()]


def test_only_new_cases_run_and_removed_ones_are_dropped(folder):
    port(folder, "Scenario: a\n  Run: tool say b\n  Run: tool say a\nScenario: twin\n  Run: tool say a")
    assert record(folder)["ran"] == 2
    assert commands(folder) == ["tool say a", "tool say b"]
    before = folder.read(EVIDENCE)
    port(folder, "Scenario: renamed\n  Run: tool say a\n  Run: tool say b")
    assert "up to date (2 cases, 0 run" in folder.owed("record").stdout
    assert record(folder, "--all")["ran"] == 2
    assert folder.read(EVIDENCE) == before
    folder.replace(SPEC, "say b", "say c")
    outcome = record(folder)
    assert (outcome["ran"], outcome["dropped"], commands(folder)) == (1, 1, ["tool say a", "tool say c"])


def test_two_machines_record_the_same_bytes(tmp_path):
    recordings = []
    for name in ("here", "else/where"):
        project = port(Project(tmp_path / name), "Scenario: a\n  Run: tool where")
        record(project, env={"SECRET": name, "PATH": f"{project.env['PATH']}:/opt/{name}"})
        recordings.append(project.read(EVIDENCE))
    assert recordings[0] == recordings[1]
    assert str(tmp_path) not in recordings[0] and "/opt/" not in recordings[0]


def test_an_unstable_original_gets_the_line_that_settles_it(folder):
    port(folder, "Scenario: a\n  Run: tool id")
    (problem,) = record(folder, code=1)["problems"]
    assert (problem["code"], problem["suggestion"][:5]) == ("unstable", "Mask:")
    again = folder.owed("record", SPEC)
    assert again.code == 1 and problem["suggestion"] in again.stdout
    before = folder.read(EVIDENCE)
    port(folder, f"Scenario: a\n  Run: tool id\n  {problem['suggestion']}")
    assert record(folder)["ran"] == 0
    assert record(folder, "--all")["written"] == 0
    assert folder.read(EVIDENCE) == before


def test_what_the_contract_overrules_may_be_unstable(folder):
    port(folder, "Scenario: a\n  Run: tool id\n  Expect: done")
    assert record(folder)["problems"] == []


def test_a_hang_and_a_flood_are_problems_and_the_rest_is_recorded(folder):
    port(
        folder,
        "Scenario: slow\n  Run: tool hang\n  Timeout: 200ms\n"
        "Scenario: loud\n  Run: tool flood\nScenario: fine\n  Run: tool say a",
    )
    slow, loud = record(folder, code=1)["problems"]
    assert (slow["code"], slow["suggestion"]) == ("timed-out", "Timeout: 1s")
    assert loud["code"] == "cut-off" and loud["suggestion"].startswith("Run: (tool flood) 2>&1 | head")
    assert "tool say a" in commands(folder)
    assert (folder.root / EVIDENCE).stat().st_size < 100_000
    folder.replace("old/tool", "sleep 30", "echo awake")
    folder.replace(SPEC, "Timeout: 200ms", "Timeout: 20s")
    folder.replace(SPEC, "Run: tool flood", loud["suggestion"])
    assert record(folder)["ran"] == 2


def test_an_endless_output_gets_a_line_that_ends_it(folder):
    port(folder, "Scenario: a\n  Run: tool endless")
    (problem,) = record(folder, code=1)["problems"]
    port(folder, f"Scenario: a\n  {problem['suggestion']}")
    assert record(folder)["dropped"] == 1


def test_check_finds_a_changed_original_and_writes_nothing(folder):
    port(folder, "Scenario: a\n  Run: tool say hello")
    assert codes(record(folder, "--check", code=1)["problems"]) == [("a", "missing")]
    record(folder)
    before = folder.read(EVIDENCE)
    record(folder, "--check")
    folder.replace("old/tool", 'echo "$@"', "echo goodbye")
    (problem,) = record(folder, "--check", code=1)["problems"]
    assert problem["code"] == "changed" and "+++ original\n-hello\n+goodbye" in problem["diff"]
    assert folder.read(EVIDENCE) == before
    assert record(folder, "--all")["written"] == 1
    record(folder, "--check")


def test_an_original_that_hangs_or_is_gone_loses_nothing(folder):
    port(folder, "Scenario: a\n  Run: tool say hello")
    record(folder)
    before = folder.read(EVIDENCE)
    port(folder, "Scenario: a\n  Run: tool say hello\n  Timeout: 200ms")
    folder.replace("old/tool", 'echo "$@"', "sleep 30")
    assert codes(record(folder, "--all", code=1)["problems"]) == [("a", "timed-out")]
    for original in ("./old/gone", "sh ./old/gone"):
        port(folder, "Scenario: a\n  Run: tool say hello", f"program: tool\noriginal: {original}")
        run = folder.owed("record", SPEC)
        assert run.code == 1 and "old/gone" in run.stderr
    assert folder.read(EVIDENCE) == before


def test_an_interrupt_keeps_what_was_recorded_before_it(folder):
    port(folder, "Scenario: a\n  Run: tool say old")
    record(folder)
    marker = folder.root / "reached"
    port(folder, f"Scenario: a\n  Run: tool say new\n  Run: sleep 0.3; touch {marker}; tool hang")
    command = [SCRIPTS / "owed", "record", SPEC, "--jobs", "1"]
    with subprocess.Popen(command, cwd=folder.root, env=folder.env) as child:
        while not marker.exists() and child.poll() is None:
            time.sleep(0.02)
        child.send_signal(signal.SIGTERM)
    assert child.returncode == 128 + signal.SIGTERM
    assert commands(folder) == ["tool say new", "tool say old"]


def test_a_service_is_recorded_once_for_all_of_a_scenario(folder):
    folder.write("specs/site/page", "hello\n")
    front = "program: site\noriginal: python3 -m http.server\nserve: --bind 127.0.0.1 $PORT"
    body = "  Kind: negative\n  Files: site\n  Request: GET /page\n"
    port(folder, f"Scenario: served\n{body}Scenario: refused\n{body}  Request: GET /none", front)
    outcome = record(folder)
    assert (outcome["cases"], codes(outcome["warnings"])) == (2, [("served", "negative-succeeded")])
    first = json.loads(folder.read(EVIDENCE).splitlines()[0])
    assert [run["responses"][0]["body"] for run in first["normalized_result"]["runs"]] == ["hello\n"]


def test_a_folder_is_recorded_without_its_other_contracts(folder):
    port(folder, "Scenario: a\n  Run: tool say a")
    folder.spec("## Completion Criteria\nScenario: b\n  Test: test_b", path="specs/plain.spec.md")
    run = folder.owed("record", "--format", "json", cwd="old")
    assert (run.code, run.json["not_recorded"]) == (0, ["../specs/plain.spec.md"])
    folder.write("specs/task.spec", folder.read(SPEC))
    assert "would share" in folder.owed("record", SPEC).stderr


def test_weak_cases_get_a_warning_and_their_honest_twins_do_not(folder):
    scenarios = {
        "elsewhere": "Run: echo hello",
        "silent": "Run: tool",
        "discarded": "Run: tool say a >/dev/null; echo finished",
        "succeeds": "Kind: negative\n  Run: tool say a",
        "refused": "Kind: negative\n  Run: tool fail",
        "silent but checked": "Run: tool say a | grep -q a",
    }
    port(folder, "".join(f"Scenario: {name}\n  {text}\n" for name, text in scenarios.items()))
    assert codes(record(folder)["warnings"]) == [
        ("elsewhere", "never-started"),
        ("silent", "vacuous"),
        ("discarded", "vacuous"),
        ("succeeds", "negative-succeeded"),
    ]


@pytest.mark.parametrize(
    ("body", "front", "said"),
    [
        ("Scenario: a\n  Run: tool\n  Exit: 0", "rebuild: ./old/tool", "names no original"),
        ("Scenario: a\n  Test: test_a", "original: ./old/tool", "has no case"),
        ("Scenario: a\n  Files: nowhere\n  Run: tool", "original: ./old/tool", "specs/nowhere"),
    ],
)
def test_what_cannot_be_recorded_is_an_error(folder, body, front, said):
    run = port(folder, body, front).owed("record", SPEC)
    assert run.code == 1 and said in run.stderr
    assert not (folder.root / EVIDENCE).exists()


def test_a_fixture_that_a_clone_would_lack_is_warned_of(project):
    port(project, "Scenario: s\n  Files: data\n  Run: tool say a\n  Run: tool say b\n")
    project.write("specs/data/a.log", "a\n")
    project.write(".gitignore", "*.log\n")
    (warning,) = record(project)["warnings"]
    assert warning["code"] == "not-in-git" and "specs/data/a.log" in warning["message"]
    project.git("add", "-f", "specs/data/a.log")
    assert record(project)["warnings"] == []
    (project.root / "specs/data/hollow").mkdir()
    assert "specs/data/hollow" in record(project)["warnings"][0]["message"]


def test_a_port_goes_from_no_script_to_a_pass_that_counts_optional_scenarios_apart(project):
    body = "### Rule: a — A\nRequires: positive\nOwner: new.sh\nScenario: s\n  Run: tool say a\n"
    body += "### Rule: b — B\nRequired: no\nScenario: t\n  Run: tool fail\n"
    record(port(project, body, "original: ./old/tool\nrebuild: sh ./new.sh"))
    project.commit()
    run = project.owed("lifecycle", SPEC, "--base", "HEAD", "--ratchet")
    assert run.code == 0 and (run.verdicts["s"], run.verdicts["t"]) == ("uncertain", "uncertain"), run
    assert "new.sh`: there is no such file" in run.stdout
    project.write("new.sh", "echo a\n")
    headline, rest = project.owed("lifecycle", SPEC, "--base", "HEAD", "--format", "text").stdout.split(
        "\n", 1
    )
    assert "where to look" not in rest
    assert headline.startswith("PASSED") and "failed" not in headline
    assert "1 of 1 required scenario proven, and 0 of 1 optional" in headline
