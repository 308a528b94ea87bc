"""`Await:` and `Send:`."""

import json
from pathlib import Path

import pytest

from owed.contract.load import parse_contract
from owed.errors import OwedError
from ports_support import port, script
from support import SPEC, contract, need

DOUBLES = """while printf "> " >&2; read -r n; do
case $n in ""|*[!0-9]*|0*|?????*) echo what;; *) echo $((n * 2));; esac; done"""
TALK = 'Run: tool\nAwait: "> "\nSend: "21"\nAwait: "42\\n"\nAwait: "> "\nSend: 4\nTimeout: 5s'


@pytest.mark.parametrize("where", ["", "Terminal: 80x24"])
def test_a_dialogue_passes_only_a_rebuild_that_answers_alike(project, where):
    port(project, f"{TALK}\n{where}", old=DOUBLES)
    assert project.lifecycle().code == 0
    script(project, "new", DOUBLES.replace("n * 2", "n == 4 ? 9 : n * 2"))
    assert project.lifecycle().verdicts["alike"] == "fail"
    script(project, "new", "printf '> '; read n; echo 43")
    run = project.lifecycle()
    assert run.verdicts["alike"] == "fail" and "on line 15 never came" in run.stdout, run


def test_text_that_the_original_never_prints_is_named_and_never_passes(project):
    run = port(project, 'Run: tool\nAwait: "ready"\nTimeout: 300ms\nCompare: stdout', old="cat", status=1)
    assert '`Await: "ready"` on line 13 did not come in time' in run.stdout, run
    assert project.lifecycle().verdicts["alike"] == "uncertain"


def test_two_dialogues_with_one_command_are_two_cases_and_terms_of_the_contract(project):
    port(project, "Run: tool\nSend: 1\nRun: tool\nSend: 2", old=DOUBLES)
    base = project.commit()
    assert project.lifecycle("--base", base).code == 0
    script(project, "new", DOUBLES.replace("n * 2", "n + 1"))
    for number in (1, 2):
        shard = project.owed("guard", "--shard", f"{number}/2", "--format", "json")
        project.write(f"../{number}.json", shard.stdout)
    assert (
        "1 of 2 cases the same" in project.owed("merge", "../1.json", "../2.json", "--format", "text").stdout
    )
    asked = project.owed("tool", "lifecycle", "-", stdin=json.dumps({"spec": SPEC}))
    assert asked.json["passed"] is False and "Send: " in asked.stdout
    project.replace(SPEC, "\nSend: 2", "")
    assert project.owed("record", SPEC).code == 0
    run = project.lifecycle("--base", base)
    assert run.code == 1 and '- Run: tool  Send: \\"2\\"' in run.stdout, run


def test_explore_varies_what_is_sent_and_adds_it(project):
    port(project, f"{TALK}\nTerminal: 80x24", old=DOUBLES)
    script(project, "new", DOUBLES.replace("what", "eh"))
    assert project.owed("explore", SPEC, "--cases", "10", "--no-sandbox", "--add").code == 1
    assert project.read(SPEC).count("Terminal:") > 1 and "fail" in project.lifecycle().verdicts.values()
    script(project, "new", f"{DOUBLES}\n# fixed")
    assert project.lifecycle().code == 0


def test_the_shell_of_sqlite_is_driven_on_a_terminal(project):
    need("sqlite3")
    lines = 'Terminal: 80x24\nRun: tool\nAwait: "sqlite> "\nSend: "select 6 *"\nAwait: "> "\nSend: "7;"'
    port(project, lines, old="exec sqlite3")
    assert project.lifecycle().code == 0
    script(project, "new", "exec sqlite3 -header")
    assert project.lifecycle().verdicts["alike"] == "fail"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("Send: a\nRun: x", "below a `Run:`"),
        ('Run: x\nAwait: ""', "double quotes"),
        ('Run: x\nSend: "a" "b"', "one JSON string"),
        ("Run: x\nCapture: a = $.a", "below a `Request:`"),
        ("Request: GET /\nCapture: a = $..a", "`header NAME`"),
        ("Request: GET /\nCapture: a = /(/", "regular expression"),
        ("Request: GET /\nCapture: token = $.a\nRequest: GET /${tokn}", "Did you mean"),
    ],
)
def test_a_bad_action_names_its_line(lines, said):
    with pytest.raises(OwedError, match=r"a\.spec\.md:\d+") as error:
        parse_contract(contract(f"## Completion Criteria\nScenario: a\n{lines}"), Path("a.spec.md"))
    assert said in error.value.message
