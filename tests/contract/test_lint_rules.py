import pytest


@pytest.mark.parametrize(
    ("field", "front", "expected"),
    [
        ("Requires: positive", "", []),
        ("Needs: other.rule", "", []),
        ("Requires: positive, negative", "", [("unprovable-rule", "warning")]),
        ("Authority: packaged-process", "", [("unprovable-rule", "warning")]),
        ("Authority: unit", "original: wc\nrebuild: ./wc", [("unprovable-rule", "error")]),
        ("Needs: adds", "", [("rule-needs", "warning")]),
        ("Needs: adds", "ledger: report", []),
    ],
)
def test_a_rule_that_can_never_close_is_named(project, field, front, expected):
    project.spec(f"## Completion Criteria\n\nRule: adds\n{field}\n\nScenario: Adds\n  Test: test_a\n", front)
    found = project.owed("lint", "--format", "json").json["diagnostics"]
    ours = [each for each in found if each["rule"].startswith(("unprovable-", "rule-"))]
    assert [(each["rule"], each["severity"]) for each in ours] == expected


def test_only_the_needs_that_close_a_circle_are_named(project):
    needs = {"a": "b", "b": "c", "c": "b, d", "d": "other.rule"}
    rules = (f"Rule: {name}\nNeeds: {needs[name]}\nScenario: {name}\n  Test: test_a\n" for name in needs)
    project.spec("## Completion Criteria\n" + "".join(rules))
    found = project.owed("lint", "--format", "json").json["diagnostics"]
    assert [each["message"][:6] for each in found if each["rule"] == "rule-needs"] == ["task.b", "task.c"]


def test_a_boundary_that_had_to_be_guessed_gets_its_explicit_form(project):
    sure = "- Do not edit `vault/**`. It is outside this task\n- gen/** (generated)\n- No new dependencies\n"
    unsure = "- Any source under `deploy/**`\n- Do not edit a.py in ways that break it\n### Later\n- b.py\n"
    project.spec(f"## Boundaries\n### Forbidden\n{sure}{unsure}")
    found = project.owed("lint", "--format", "json").json["diagnostics"]
    lost, taken, unread = sorted(
        (each for each in found if each["rule"] == "unclear-boundary"),
        key=lambda each: each["span"]["start_line"],
    )
    assert lost["message"].endswith("forbid no path")
    assert "write: - `deploy/**`" in lost["suggestion"]
    assert taken["message"].endswith("forbid all of `a.py`")
    assert "`b.py` has no effect" in unread["message"]
