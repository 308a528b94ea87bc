import pytest

from owed.compare.behaviour.revisions import differences_between
from support import SPEC

PROGRAM = """
    import sys

    def shout(word):
        return word.upper()

    def twice(word):
        return word * TIMES

    def first(word):
        return word[0]

    TIMES = 2
    print(globals()[sys.argv[1]](sys.argv[2]))
"""
RULES = "## Completion Criteria\n" + "".join(
    f"\n### Rule: {name} — It can {name}\nOwner: words.py::{name}\n\n"
    f"Scenario: {name} works\n  Run: words {name} ab\n  Expect: {answer}\n"
    for name, answer in {"shout": "AB", "twice": "abab", "first": "a"}.items()
)


@pytest.fixture
def words(project):
    project.write("words.py", PROGRAM)
    project.spec(RULES, "program: words\nrebuild: python3 ./words.py")
    project.commit()
    return project


def changes(project, *more):
    return project.owed("changes", SPEC, "--base", "HEAD", *more)


def test_facts_candidates_and_hypotheses_are_kept_apart(words):
    words.replace("words.py", "upper", "lower")
    words.replace("words.py", "TIMES = 2", "TIMES = 3")
    words.replace("words.py", "word[0]", "word[:1]")
    gate = words.lifecycle("--base", "HEAD")
    run = changes(words, "--format", "json")
    assert (run.code, run.json["status"]) == (1, "observed_changed")
    assert [(each["observed_pattern"], each["classification"]) for each in run.json["rules"]["items"]] == [
        ("cochanged", "hypothesis"),
        ("runtime_only", None),
        ("static_only", None),
    ]
    candidates = run.json["candidates"]["items"]
    assert [(each["reference"], each["classification"]) for each in candidates] == [
        ("words.py::shout", "hypothesis"),
        ("words.py::first", "static_candidate"),
        ("words.py::TIMES", "static_candidate"),
    ]
    assert gate.json["candidates"]["items"] == candidates
    assert "word.lower" in words.owed("show", candidates[0]["evidence_id"]).stdout.replace(" ", "")
    text = words.owed("lifecycle", SPEC, "--base", "HEAD", "--format", "text").stdout
    assert "hypothesis  words.py::shout" in text and "not a proven cause" in text
    page = changes(words, "--limit", "1").stdout
    assert "observed  shout works" in page and "1 of 3 rules shown; for more, add --offset 1" in page
    assert run.json["evidence_id"] in page


def test_a_harmless_edit_is_no_change_of_behaviour_and_the_gate_names_no_candidate(words):
    words.replace("words.py", "word[0]", "word[:1]")
    run = changes(words, "--format", "json")
    assert (run.code, run.json["status"], run.json["candidates"]["total"]) == (0, "observed_unchanged", 1)
    assert "candidates" not in words.lifecycle("--base", "HEAD").json


def test_a_removed_owner_has_changed_and_what_did_not_run_is_unknown(words):
    words.replace("words.py", "def shout", "def yell")
    words.write(
        SPEC, words.read(SPEC) + "\n### Rule: later — Not yet\n\nScenario: unstated\n  Run: words first x\n"
    )
    run = changes(words, "--format", "json")
    shout, *_, later = run.json["rules"]["items"]
    assert (run.code, run.json["status"]) == (1, "unknown")
    assert (shout["owner_status"], shout["classification"]) == ("changed", "hypothesis")
    assert (later["owner_status"], later["behavior_status"]) == ("unknown", "unknown")
    assert words.owed("changes", SPEC, "--base", "nowhere", "--format", "json").json["error"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a.py": "def f(x): return x+1\nN=1"}, {"a.py": "# c\nN = 1\ndef f(x):\n    return x + 1\n"}, []),
        ({"a.py": "def f(): return 1\n"}, {"a.py": "", "b.py": "def f(): return 1\n"}, []),
        ({"a.py": "def f(): return 1\n"}, {"b.py": "def f(): return 2\n"}, ["b.py f changed"]),
        ({"a.py": "S = 'a b'\n"}, {"a.py": "S = 'a  b'\n"}, ["a.py S changed"]),
        ({"a.py": "if x:\n  a()\n  b()\n"}, {"a.py": "if x:\n  a()\nb()\n"}, ["a.py * changed"]),
        (
            {"a.py": "class C:\n def f(s): return 1\n"},
            {"a.py": "class C:\n def f(s): return 2\n"},
            ["a.py C::f changed"],
        ),
        ({"a.sh": "echo 1"}, {"a.sh": "echo 2", "b.txt": ""}, ["a.sh * changed", "b.txt * added"]),
        ({"a.rs": "fn f() {}\n"}, {"a.rs": "fn f() {}\n#[test]\nfn t() {}\n"}, []),
    ],
)
def test_only_a_real_edit_is_a_difference(before, after, expected):
    files = ({path: text.encode() for path, text in side.items()} for side in (before, after))
    assert [
        f"{each.path} {each.symbol} {each.status}" for each in differences_between(*files, {})
    ] == expected
