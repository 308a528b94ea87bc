"""The pass rule as a table: facts in, findings and exit code out. No process starts and no file is read."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from owed.contract.load import parse_contract
from owed.model import facts as f
from owed.model.approvals import Approval, Approvals, Statement, scenario_terms
from owed.model.attempts import Attempts, Dispute
from owed.model.decision import AiAnswers, Decision
from owed.model.options import Options
from owed.model.plan import Facts, Plan
from owed.model.results import CodeSnippet
from owed.policy.codes import CODES
from owed.policy.decide import decide
from support import REPOSITORY, contract

SPEC = Path("specs/a.spec.md")
TREE = "a" * 64
SNIPPET = CodeSnippet(file="a.py", line=3, content="eval(x)")


def parsed(fields="", front="", rest=""):
    body = f"## Completion Criteria\n\nScenario: one\n  Test: test_one\n{fields}  Then it holds\n\n{rest}"
    return parse_contract(contract(body, front), SPEC)


PLAIN = parsed()
REVIEWED = parsed("  Review: human\n")
SECOND = "Scenario: two\n  Test: test_two\n  Then it holds\n"
WITH_OPTIONAL = parsed(front="ledger: report", rest=f"### Rule: extra — More\nRequired: no\n\n{SECOND}")
DEPENDENT = parsed("  Depends: two\n", rest=SECOND)


def ran(*outcomes, scenario="one", carried=False):
    records = tuple(f.Record(name=f"test_{rank}", outcome=each) for rank, each in enumerate(outcomes))
    tests = f.TestRun(selector=PLAIN.scenarios[0].selector, runners=("pytest",), records=records)
    return f.ScenarioRun(contract=SPEC, scenario=scenario, tests=tests, carried=carried)


def at_base(outcome):
    return f.BaseRun(contract=SPEC, scenario="one", approved=PLAIN.scenarios[0], run=ran(outcome))


def approved(of=REVIEWED, tree=TREE, **state):
    terms = scenario_terms(of, of.scenarios[0])
    statement = Statement(
        format=1, contract=of.id, terms=terms, tree_sha256=tree, by="P", reason="", signed_on=None
    )
    return {
        SPEC: Approvals(held=(Approval(statement=statement, evidence_id="ev_1", **state),), trees=(TREE,))
    }


def model_says(verdict, confidence):
    decision = Decision(scenario_name="one", verdict=verdict, confidence=confidence, reasoning="so")
    return {SPEC: AiAnswers(answers={"one": decision})}


def row(name, found, codes, exit_code, of=PLAIN, options=None, **facts):
    return pytest.param(
        of,
        Options(**options or {}),
        Facts(found=tuple(found), tree_sha256=TREE, **facts),
        codes,
        exit_code,
        id=name,
    )


PASSED = ran("passed")
EDITED = f.BaseTestFails(contract=SPEC, scenario="one", tests=ran("failed").tests, paths=("t.py",), diffs={})
REWORDED = f.ContractChange(contract=SPEC, differences=f.Differences(terms=("- Then it holds",)))
BANNED = f.BanSearch(
    contract=SPEC,
    bullet="no eval",
    files_searched=1,
    patterns=("eval",),
    matched=("eval",),
    violations=(SNIPPET,),
)
OUTSIDE = f.PathMatches(
    paths=(f.PathMatch(path="b.py", change="added", match="outside"),),
    allowed=("a.py",),
    allowing_contracts=1,
)
BASE, RATCHET, STRICT = {"base": "main"}, {"base": "main", "ratchet": True}, {"review_mode": "strict"}
ROWS = [
    row("a passing test", [PASSED], [], 0),
    row("a failing test", [ran("failed")], ["test-failing"], 1),
    row("a skipped test", [ran("skipped")], ["test-skipped"], 1),
    row("a test that did not load", [ran("broken")], ["test-broken"], 1),
    row("no such test", [ran()], ["test-missing"], 1),
    row("no fact at all", [], ["not-run"], 1),
    row("one failure after many passes", [ran(*["passed"] * 50, "failed")], ["test-failing"], 1),
    row("one skip after many passes", [ran(*["passed"] * 50, "skipped")], ["test-skipped"], 1),
    row("a carried pass", [ran("passed", carried=True)], ["carried"], 1),
    row(
        "a check that could not look",
        [PASSED, f.Unchecked(layer="boundaries", reason="no change set")],
        [],
        0,
    ),
    row("an optional failure", [PASSED, ran("failed", scenario="two")], ["test-failing"], 0, WITH_OPTIONAL),
    row(
        "an unproven prerequisite",
        [PASSED, ran("failed", scenario="two")],
        ["test-failing", "prerequisite"],
        1,
        DEPENDENT,
    ),
    row("banned code", [PASSED, BANNED], ["banned-code"], 1),
    row("a ban that holds", [PASSED, replace(BANNED, matched=(), violations=())], [], 0),
    row("a path outside the allowed ones", [PASSED, OUTSIDE], ["path-not-allowed"], 1),
    row(
        "a dispute",
        [PASSED],
        ["disputed"],
        1,
        attempts={SPEC: Attempts(disputes=(Dispute(scenario="one", reason="wrong"),))},
    ),
    row("risk A without a challenge", [PASSED], ["risk"], 1, parsed(front="risk: A")),
    row("a review", [PASSED], ["needs-review"], 0, REVIEWED),
    row("a review under strict", [PASSED], ["needs-review"], 1, REVIEWED, STRICT),
    row("a review that was given", [PASSED], [], 0, REVIEWED, STRICT, approvals=approved()),
    row(
        "a review of other code",
        [PASSED],
        ["needs-review"],
        1,
        REVIEWED,
        STRICT,
        approvals=approved(tree="b" * 64),
    ),
    row(
        "an unsigned review on the branch",
        [PASSED],
        ["needs-review"],
        1,
        REVIEWED,
        STRICT | BASE,
        approvals=approved(),
    ),
    row(
        "a review does not excuse a failure",
        [ran("failed")],
        ["test-failing"],
        1,
        REVIEWED,
        approvals=approved(),
    ),
    row("an edited test", [PASSED, EDITED], ["expectation-changed"], 1, options=BASE),
    row(
        "an edited test, signed", [PASSED, EDITED], [], 0, options=BASE, approvals=approved(PLAIN, signer="P")
    ),
    row(
        "an edited test, signed and withdrawn",
        [PASSED, EDITED],
        ["expectation-changed"],
        1,
        options=BASE,
        approvals=approved(PLAIN, signer="P", withdrawn=True),
    ),
    row(
        "an edited test, approved ahead of the work",
        [PASSED, EDITED],
        ["expectation-changed"],
        1,
        options=BASE,
        approvals=approved(PLAIN, committed=True),
    ),
    row(
        "a test that notices nothing",
        [PASSED, f.BreakageUnnoticed(contract=SPEC, scenario="one", diff="", location="t.py:1")],
        ["test-cannot-fail"],
        1,
    ),
    row(
        "rigged code",
        [PASSED, f.RiggedCode(contract=SPEC, kind="equality", snippets=(SNIPPET,))],
        ["rigged"],
        1,
        options=BASE,
    ),
    row("a reworded contract", [PASSED, REWORDED], ["contract-changed"], 1, options=BASE),
    row("an allowed amendment", [PASSED, REWORDED], [], 0, options=BASE | {"allow_amendments": True}),
    row("a sure model", [ran()], [], 0, ai=model_says("pass", 0.9)),
    row("an unsure model", [ran()], ["ai-uncertain"], 1, ai=model_says("pass", 0.5)),
    row("a model against a failing test", [ran("failed")], ["test-failing"], 1, ai=model_says("pass", 1.0)),
    row(
        "ratchet: it failed at the base too",
        [ran("failed"), at_base("failed")],
        ["test-failing"],
        0,
        options=RATCHET,
    ),
    row(
        "ratchet: it passed at the base",
        [ran("failed"), at_base("passed")],
        ["test-failing"],
        1,
        options=RATCHET,
    ),
    row("ratchet: the base was not tried", [ran("failed")], ["test-failing"], 1, options=RATCHET),
    row("ratchet: a ban is not excused", [PASSED, BANNED], ["banned-code"], 1, options=RATCHET),
]


@pytest.mark.parametrize(("of", "options", "facts", "codes", "exit_code"), ROWS)
def test_the_pass_rule(of, options, facts, codes, exit_code):
    plan = Plan(
        contracts=(of,), linted=((of, None),), named=frozenset([SPEC]), options=options, base=options.base
    )
    report = decide(plan, facts)
    assert ([each.code for each in report.findings], report.exit_code) == (codes, exit_code)
    assert report.next or report.passed


def test_every_code_is_given_by_the_policy():
    modules = (REPOSITORY / "src/owed/policy").rglob("*.py")
    source = "".join(each.read_text() for each in modules if each.name != "codes.py")
    assert [code for code in CODES if f'"{code}"' not in source] == []
