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
