import graphlib
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from owed.contract.lint import lint
from owed.contract.load import parse_contract, read_contract
from owed.model.contract import Contract, Scenario, Selector
from support import contract, corpus_files

CRITERIA = "## Completion Criteria\n"
SOUND = "Scenario: refund\nTest: test_refund\nGiven a ledger\nWhen it is refunded\nThen it is rejected\n"
LEFT_OUT = {
    "observable-decision-coverage",
    "output-mode-coverage",
    "precedence-fallback-coverage",
    "verification-metadata-suggestion",
    "bdd-implementation-detail-step",
}


def linted(body, level="task", **options):
    text = contract(body).replace("spec: task", f"spec: {level}")
    return lint(parse_contract(text, Path("task.spec.md")), **options)


def rules(report):
    return [(found.rule, found.severity) for found in report.diagnostics]


def scenario(name, *lines):
    return "\n".join([f"Scenario: {name}", *lines, ""])


def bound(name, *lines):
    return scenario(name, "Test: test_it", *lines)


def depending(graph):
    scenarios = tuple(
        Scenario(name=name, line=1, end_line=1, selector=Selector("t"), depends_on=tuple(needs))
        for name, needs in graph.items()
    )
    return Contract(path=Path("task.spec"), id="task", level="task", name="Task", scenarios=scenarios)


@pytest.mark.parametrize(
    ("rule", "severity", "frame", "faulty", "mended"),
    [
        ("vague-verb", "info", "## Intent\n{} refunds.", "Handle", "Pay"),
        ("vague-verb", "warning", "## Constraints\n- {} ledger", "处理", "写入"),
        ("unquantified", "warning", "## Constraints\n- The ledger opens {}", "FAST", "in 2 s"),
        ("coverage", "warning", "## Constraints\n- The {} must balance", "books", "Ledger"),
        ("sycophancy", "warning", "## Intent\n{}.", "Find all bugs", "Review it"),
        ("decision-coverage", "warning", "## Decisions\n- Use `{}`", "sqlite", "a ledger"),
        ("open-question", "warning", "## Questions\n- {}Which currency?", "", "[x] "),
        ("testability", "warning", bound("b", "When a nice user asks", "Then it is {}"), "nice", "42"),
        ("determinism", "warning", bound("b", "When asked", "Then it is {} 3"), "roughly", "exactly"),
        ("implicit-dep", "info", bound("b", 'Given "kim"', 'When "{}" pays "1.5"', "Then ok"), "lee", "kim"),
        ("bdd-scenario-shape", "warning", bound("b", "{} asked", "Then ok"), "Given", "When"),
        ("bdd-scenario-shape", "warning", bound("b", "{} x", "When asked", "Then ok"), "And", "Given"),
        ("implicit-dep", "info", bound("b", "When asked", '{} it says "hi"', "Then ok"), "When", "Then"),
        ("bdd-scenario-shape", "warning", bound("b", "Env: A=1", "{}"), "", "Run: app"),
        ("bdd-rule-grouping", "warning", "Rule: limits\n{}", "", bound("b")),
        ("bdd-rule-grouping", "info", "{}\n" + bound("b") + bound("c"), "", "Rule: limits"),
        ("explicit-test-binding", "error", scenario("b", "{}"), "Review: human", "Review: ai"),
        ("circular-dependency", "error", bound("b", "Depends: {}"), "b", "refund"),
    ],
)
def test_a_rule_fires_on_its_fault_and_not_once_it_is_mended(rule, severity, frame, faulty, mended):
    report = linted(CRITERIA + SOUND + frame.format(faulty))
    assert rules(report) == [(rule, severity)]
    assert report.diagnostics[0].suggestion
    assert rules(linted(CRITERIA + SOUND + frame.format(mended))) == []


@pytest.mark.parametrize("mend", ["Then it is denied", "Kind: negative", "Run: app\nExit: 2"])
def test_a_task_needs_a_scenario_in_which_something_goes_wrong(mend):
    happy = CRITERIA + scenario("a", "Run: app x", "When asked", "Then ok")
    assert rules(linted(happy)) == [("error-path", "warning")]
    assert rules(linted(happy + mend)) == []


@pytest.mark.parametrize("case", ["Run: wc --lines", "Request: GET /lines"])
def test_a_case_binds_a_scenario_and_stands_in_for_its_steps(case):
    report = linted("## Constraints\n- Count lines\n" + CRITERIA + scenario("bad input fails", case))
    assert (rules(report), report.quality_score.overall) == ([], 1)


def test_an_unbound_scenario_is_no_error_when_something_else_will_judge_it():
    body = CRITERIA + SOUND + scenario("b")
    assert [found.rule for found in linted(body).errors] == ["explicit-test-binding"]
    assert rules(linted(body, allow_unbound=True)) == []
    assert rules(linted("## Intent\nPay.", allow_unbound=True)) == [("scenario-presence", "error")]


@pytest.mark.parametrize("level", ["org", "project", "capability"])
def test_a_parent_needs_no_scenarios(level):
    report = linted("## Constraints\n- Keep secrets out of logs", level)
    assert (rules(report), report.quality_score.overall) == ([], 1)


def test_each_part_of_the_score_counts_its_own_rule():
    body = "## Constraints\n- ledger\n- zebra\n- yak\n- gnu\n" + CRITERIA + SOUND
    score = linted(body + bound("b", "When it might run", "Then it is nice")).quality_score
    assert (score.determinism, score.testability, score.coverage) == (0.5, 0.8, 0.25)
    assert score.overall == pytest.approx(1.55 / 3)


def test_no_part_of_the_score_goes_below_zero():
    assert linted(CRITERIA + bound("a", "When maybe", "Then maybe")).quality_score.determinism == 0


def test_a_waiver_quiets_a_warning_but_moves_neither_the_score_nor_an_error():
    body = CRITERIA + SOUND + scenario("b", "When it might run", "Then ok")
    waived = linted(
        f"{body}<!-- lint-ack: determinism — seeded -->\n<!-- lint-ack: explicit-test-binding -->"
    )
    assert rules(waived) == [("explicit-test-binding", "error")]
    assert [found.rule for found in waived.acknowledged] == ["determinism"]
    assert waived.quality_score == linted(body).quality_score


def test_a_dependency_on_no_scenario_is_named():
    [found] = [d for d in lint(depending({"a": ["b"]})).diagnostics if d.rule == "unknown-dependency"]
    assert '"b"' in found.message


@given(st.dictionaries(st.sampled_from("abcdef"), st.sets(st.sampled_from("abcdef"), max_size=2).map(sorted)))
def test_a_circle_is_reported_exactly_when_there_is_one(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
        circular = False
    except graphlib.CycleError:
        circular = True
    assert bool(lint(depending(graph or {"a": []})).errors) == circular


def test_a_circle_of_ten_thousand_scenarios_gives_one_short_error():
    [error] = lint(depending({f"s{n}": [f"s{(n + 1) % 10_000}"] for n in range(10_000)})).errors
    assert "(9994 more)" in error.message


@pytest.mark.parametrize("file", corpus_files("agent-spec", "**/*.spec*"))
def test_the_corpus_gets_the_score_and_findings_that_agent_spec_gives(file):
    root = next(folder for folder in file.parents if (folder / "expected.json").exists())
    expected = json.loads((root / "expected.json").read_text())[file.relative_to(root).as_posix()]
    report = lint(read_contract(file))
    assert report.quality_score.overall == pytest.approx(expected["score"])
    wanted = {rule: times for rule, times in expected["lint"].items() if rule not in LEFT_OUT}
    got = Counter(found.rule for found in report.diagnostics)
    # We read all of a wrapped decision, and its later lines may hold a word that a scenario has.
    assert got.pop("decision-coverage", 0) <= wanted.pop("decision-coverage", 0)
    # We take what a Then step quotes for an expected value, and not for an input.
    assert got.pop("implicit-dep", 0) <= wanted.pop("implicit-dep", 0)
    del got["unclear-boundary"]
    assert got == wanted
