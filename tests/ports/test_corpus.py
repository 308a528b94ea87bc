"""`Each:`, `Setup:`, `Ignore:`, `Normalize:` and the terms for a path, and how they are recorded."""

import json
from pathlib import Path

import pytest

from owed.contract.load import parse_contract
from owed.model.contract import PathTerm
from owed.model.essence import essence
from ports_support import EVIDENCE, port, script
from support import SPEC, contract

EACH = 'Each: corpus/*.txt\nRun: tool "$FILE"'


def parsed(body):
    return parse_contract(contract(f"## Completion Criteria\n{body}"), Path("a.spec.md"))


def test_the_new_fields_stay_prose_where_there_is_no_case():
    prose = parsed("Setup: a database\nScenario: a\n  Test: test_a\n  Ignore: the log\n  Each: of them")
    assert essence(prose.scenarios) == essence(parsed("Scenario: a\n  Test: test_a").scenarios)


def test_only_a_mask_in_backticks_is_for_a_path():
    lines = "Mask: took \\d+ in `all`\nMask: `\\d+` in `log/**`\nFormat: json in *.json\nFormat: lines"
    (scenario,) = parsed(f"Scenario: a\nRun: x\n{lines}").scenarios
    assert (scenario.masks, scenario.format) == (("took \\d+ in `all`",), "lines")
    assert set(scenario.by_path) == {PathTerm("mask", "\\d+", "log/**"), PathTerm("format", "json", "*.json")}


def test_a_new_file_changes_only_its_own_lines_and_long_content_stands_once(project):
    long = "0123456789\n" * 500
    port(project, EACH, old='cat <"$1"', files={"a": long, "b": long, "c": "short"})
    before = project.read(EVIDENCE).splitlines()
    assert len(before) == 4 and sum(map(len, before)) < 2 * len(long)
    project.write("specs/corpus/d e.txt", long)
    assert project.lifecycle().verdicts["alike"] == "skip"
    assert project.owed("record", SPEC, "--format", "json").json["contracts"][0]["ran"] == 1
    after = project.read(EVIDENCE).splitlines()
    assert len(after) == 5 and set(before) < set(after)
    assert project.lifecycle().code == 0
    request = {"left": json.loads(after[0]), "right": json.loads(after[1])}
    compared = project.owed("tool", "compare_process_captures", "-", stdin=json.dumps(request))
    assert compared.json["status"] == "unchanged"
    # As after a merge in which one side dropped the content.
    project.write(EVIDENCE, "\n".join(after[:-1]))
    assert project.lifecycle().verdicts["alike"] == "skip"
    assert project.owed("record", SPEC).code == 0 and project.read(EVIDENCE).splitlines() == after


def test_content_is_held_to_its_digest():
    from owed.errors import OwedError
    from owed.ports.contents import contents_in, records_of
    from owed.state.evidence_file import Entry

    (forged,) = records_of({"0" * 64: b"other"}, [])
    with pytest.raises(OwedError, match="does not match its digest"):
        contents_in([Entry(1, forged)], Path(EVIDENCE))


def test_a_glob_that_matches_nothing_is_an_error(project):
    port(project, EACH, files={"a": "a"})
    project.replace(SPEC, "*.txt", "*.text")
    run = project.owed("lifecycle", SPEC)
    assert run.code and "`Each: corpus/*.text` matches no file" in run.stderr and f"{SPEC}:" in run.stderr


def test_setup_is_not_compared_but_what_the_case_does_to_it_is(project):
    old = "case $1 in init) echo old >db; echo 1 >n; echo hello;; *) echo 2 >n;; esac"
    port(project, "Setup: tool init\nRun: tool step", old=old)
    for new, verdict, reason in (
        (old.replace("old", "new").replace("hello", "hi"), "pass", ""),
        (old.replace("echo 2 >n", ":"), "fail", "`n`"),
        (old.replace("echo hello", "exit 3"), "uncertain", "`Setup: tool init` exited 3"),
    ):
        script(project, "new", new)
        result = project.lifecycle().results["alike"]
        assert result["verdict"] == verdict and reason in result.get("reason", "")


def test_a_failing_setup_is_not_recorded_as_behaviour(project):
    run = port(project, "Setup: false\nRun: tool", status=1)
    assert "`Setup: false` exited 1" in run.stdout and project.lifecycle().code == 1


def test_a_term_for_a_path_loosens_that_path_only(project):
    old = """echo b; echo a; echo 1 >t.tmp; echo '{"a": 1}' >o.json; echo 'at 1' >log; echo 'n 1' >data"""
    terms = "Ignore: *.tmp\nFormat: json in *.json\nMask: `\\d` in `log`\nNormalize: sort"
    port(project, f"Run: tool\n{terms}", old=old)
    honest = """echo a; echo b; echo '{"a":1}' >o.json; echo 'at 2' >log; echo 'n 1' >data"""
    for new, status in ((honest, 0), (honest.replace("n 1", "n 2"), 1), (honest.replace("echo a;", ""), 1)):
        script(project, "new", new)
        assert project.lifecycle().code == status


def test_a_failing_filter_is_no_pass_though_both_print_the_same(project):
    port(project, "Run: tool specs", old="echo a")
    project.replace(SPEC, "Run:", "Normalize: no-such-filter\nRun:")
    result = project.lifecycle().results["alike"]
    assert result["verdict"] == "uncertain" and "`Normalize: no-such-filter` exited 127" in result["reason"]


@pytest.mark.parametrize("in_git", [True, False])
def test_a_corpus_may_only_grow_under_base(project, in_git):
    project.write(".gitignore", "" if in_git else "corpus\n")
    port(project, EACH, files={"a": "a", "b": "b"})
    base = project.commit()
    project.write("specs/corpus/c.txt", "c")
    project.owed("record", SPEC)
    assert project.lifecycle("--base", base).code == 0
    (project.root / "specs/corpus/b.txt").unlink()
    run = project.lifecycle("--base", base)
    assert run.code == 1 and run.stdout.count("corpus/b.txt") and run.verdicts["alike"] == "pass"


def test_looser_terms_are_amendments(project):
    project.write("specs/tidy.sh", "cat")
    port(project, "Normalize: sh tidy.sh\nRun: tool", old="echo a")
    base = project.commit()
    project.write("specs/tidy.sh", "echo a")
    project.replace(SPEC, "Run:", "Ignore: out\nSetup: :\nMask: `a` in `out`\nNormalize: head -0\nRun:")
    project.owed("record", SPEC)
    run = project.lifecycle("--base", base)
    assert run.code == 1
    for line in ("Ignore: out", "Setup: :", "`a` in `out`", "Normalize: head -0", "specs/tidy.sh (modified)"):
        assert line in run.stdout


def test_a_module_that_a_filter_would_import_is_a_term(project):
    project.write("specs/tidy.py", "import shlex, sys\nprint(shlex.split(sys.stdin.read()))\n")
    port(project, "Normalize: python3 tidy.py\nRun: tool", old="echo a")
    base = project.commit()
    project.write("specs/other.py", "print(1)\n")
    assert project.lifecycle("--base", base).code == 0
    project.write("specs/shlex.py", "split = len\n")
    project.replace("new", "echo a", "echo b")
    run = project.lifecycle("--base", base)
    assert run.code == 1 and "specs/shlex.py (added)" in run.stdout, run
