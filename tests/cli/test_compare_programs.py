import shlex
import sys

import pytest


@pytest.fixture
def compare(project):
    def run(original, rebuild, *flags):
        for name, body in (("old/tool", original), ("new/other", rebuild)):
            project.write(name, f"#!/bin/sh\n{body}\n").chmod(0o755)
        return project.owed("compare", "programs", "old/tool", "new/other", *flags)

    return run


def test_each_case_gets_its_own_status_and_only_sameness_exits_zero(compare):
    bodies = 'echo "$1"', 'echo "$1" | tr b B'
    assert compare(*bodies, "--run", "tool a").code == 0
    run = compare(*bodies, "--run", "tool a", "--run", "tool b", "--run", "other a", "--format", "json")
    assert (run.code, run.json["status"]) == (1, "changed")
    assert [case["status"] for case in run.json["cases"]] == ["unchanged", "changed", "unknown"]
    assert run.json["cases"][1]["dimensions"][1]["diff"].endswith("-b\n+B")


def test_a_case_that_never_starts_the_program_shows_no_sameness(compare):
    run = compare("true", "true", "--run", "echo hello")
    assert run.code == 1 and "never starts `tool`" in run.stdout


def test_two_programs_that_only_fail_are_not_known_to_be_the_same(compare):
    body = '[ "$1" = good ] || { echo no such module >&2; exit 1; }'
    failing = ("--run", "tool", "--run", "tool | cat")
    run = compare(body, body, *failing)
    assert run.code == 1 and "No case succeeded" in run.stdout
    run = compare(body, body, *failing, "--run", "tool good", "--format", "json")
    assert (run.code, run.json["warning"]) == (0, None)


def test_an_unstable_original_is_unknown_and_the_suggested_flag_settles_it(compare):
    body = 'echo "pid $$"'
    run = compare(body, body, "--run", "tool")
    assert run.code == 1 and run.stdout.startswith("unknown") and "+++ second run" in run.stdout
    flags = shlex.split(run.stdout.split("to settle it, add: ")[1].splitlines()[0])
    assert compare(body, body, "--run", "tool", *flags).code == 0
    assert compare(body, f"{body}; exit 3", "--run", "tool").stdout.startswith("differs")


def test_the_flags_reach_the_cases(compare, project):
    project.write("data/name", "poem\n")
    flags = ["--files", "data", "--env", "WHO=me", "--as", "words", "--compare", "exit,stdout", "--jobs", "1"]
    run = compare(
        'cat name; echo "$WHO"', "echo poem me; echo noise >&2", "--program", "p", "--run", "p", *flags
    )
    assert run.code == 0, run
    assert compare("test -t 1", "true", "--run", "tool", "--terminal", "80x24").code == 0
    waiting = "echo ready; while :; do sleep 0.05; done"
    bodies = (f"trap 'exit {code}' TERM; {waiting}" for code in (4, 5))
    assert "exited 4" in compare(*bodies, "--run", "tool", "--signal", 'TERM after "ready"').stdout


def test_a_rebuild_that_hangs_differs(compare):
    run = compare("true", "sleep 60", "--run", "tool", "--timeout", "1s", "--compare", "stdout")
    assert run.stdout.startswith("differs") and "the rebuild ran out of time" in run.stdout


def test_two_services_are_compared_by_their_responses(compare):
    serve = f'exec {shlex.quote(sys.executable)} -m http.server --bind 127.0.0.1 "$1"'
    run = compare(f"echo a > f; {serve}", f"echo b > f; {serve}", "--serve", "$PORT", "--request", "GET /f")
    assert run.code == 1 and "the body of response 1 differs" in run.stdout, run


def test_a_long_diff_says_what_was_left_out(compare):
    run = compare("seq 1000", "seq 2000 3000", "--run", "tool")
    assert "-1\n" in run.stdout and "+2000\n" in run.stdout and "lines left out" in run.stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "nothing to compare"),
        (["--request", "GET /"], "go together"),
        (["--serve", "x", "--request", "nonsense"], "--request"),
        (["--run", "tool", "--files", "nowhere"], "no folder"),
        (["--run", "tool", "--mask", "("], "regular expression"),
        (["--run", "tool", "--compare", "stdot"], "Did you mean `stdout`"),
        (["--run", "tool", "--program", "a/b"], "bare name"),
    ],
)
def test_bad_usage_names_its_cause(compare, flags, cause):
    run = compare("true", "true", *flags)
    assert run.code == 2 and cause in run.stderr, run


def test_two_programs_whose_script_is_missing_are_not_the_same(project):
    def compare(line, *flags):
        return project.owed("compare", "programs", line, line, "--run", "sh", *flags)

    for line in ("sh gone.sh", "sh -u ./gone.sh"):
        run = compare(line)
        assert run.code == 1 and "gone.sh`: there is no such file" in run.stdout + run.stderr
    project.write("fixtures/gone.sh", "echo here\n")
    assert compare("sh gone.sh", "--files", "fixtures").code == 0
