import json
import shutil

import msgspec
import pytest
from compare.test_artifact_inventories import inventory

from owed.app.claims import verify_claims
from owed.compare.claims.findings import read_finding, unfit_sources
from owed.compare.claims.request import Claim, Specification, read_request
from owed.compare.claims.verdicts import Finding, verify
from owed.errors import OwedError
from owed.evidence.records import Environment, Subject, mint, plain, read_record
from owed.evidence.unknowns import Probe, Unknown
from owed.tools.claims import verify_reconstruction
from support import corpus_files

ARTIFACT = {"kind": "structural-artifact", "left": "old", "right": "new"}
FUNCTION = {"kind": "structural-function", "left": "old/a.py::f", "right": "new/a.py::f"}
BEHAVIOUR = {
    "kind": "behavioral",
    "left": "sh old/hi.sh",
    "right": "sh new/hi.sh",
    "program": "hi",
    "run": ["hi"],
}
NOWHERE = "ev_" + "0" * 64


@pytest.fixture(autouse=True)
def copies(project, monkeypatch):
    project.write("old/a.py", "def f(x):\n    return g(x) + 1\n")
    project.write("old/hi.sh", "echo hi\n")
    shutil.copytree(project.root / "old", project.root / "new")
    monkeypatch.chdir(project.root)


def listed(**claims):
    return {"claims": [{"claim_id": name, **claim} for name, claim in claims.items()]}


def settle(**claims):
    return verify_claims(*read_request({"specification": listed(**claims)}))


def statuses(result):
    return {claim.claim_id: claim.status for claim in result.claims.items}


def citing(evidence_id, kind="behavioral", **more):
    return {"kind": kind, "comparison_evidence_id": evidence_id, **more}


def record(operation="x", predicate="x", result=None, parameters=None, **changes):
    made = mint(
        predicate_type=predicate,
        operation=operation,
        parameters=parameters or {},
        result=result,
        authority="analyst-inference",
        confidence="derived",
    )
    return msgspec.structs.replace(made, **changes)


def holds(expected, actual):
    if isinstance(expected, dict):
        return all(holds(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return all(holds(*pair) for pair in zip(expected, actual, strict=True))
    return expected == actual


@pytest.mark.parametrize("file", corpus_files("rea-comparisons/verify_reconstruction", "*.json"))
def test_we_answer_as_rea_does(file):
    vector = json.loads(file.read_text())
    if vector["expect"].get("error"):
        with pytest.raises(OwedError, match="but cites a behavioral comparison"):
            verify_reconstruction(vector["request"])
    else:
        assert holds(vector["expect"], plain(verify_reconstruction(vector["request"])))


def test_a_perfect_copy_passes_and_its_evidence_can_be_shown(project):
    project.write("claims.json", json.dumps(listed(a=ARTIFACT, b=BEHAVIOUR, f=FUNCTION)))
    run = project.owed("claims", "claims.json")
    assert run.code == 0 and "covers the listed claims only" in run.stdout, run
    assert "Pass: of 3 claims, 3 passed" in run.stdout and "as they were" not in run.stdout
    assert "b: Only the cases given were run: 1." in run.stdout
    shown = project.owed("show", run.stdout.split("evidence: ")[1].split()[0]).json
    assert shown["normalized_result"]["status"] == "pass"
    assert [(project.root / ".owed/outputs" / link).exists() for link in shown["evidence_links"]] == [
        True
    ] * 3


def test_a_difference_fails_only_the_claims_that_it_touches(project):
    project.write("new/a.py", "def f(x):\n    return g(x) + 2\n")
    project.write("new/hi.sh", "echo ho\n")
    result = settle(
        a=ARTIFACT,
        b=BEHAVIOUR,
        calls=FUNCTION | {"dimension": "calls"},
        exit=BEHAVIOUR | {"dimension": "exit"},
        f=FUNCTION,
        gone=FUNCTION | {"right": "new/gone.py::f"},
        masked=BEHAVIOUR | {"masks": ["h[io]"]},
    )
    passing = dict.fromkeys(("calls", "exit", "masked"), "pass")
    assert statuses(result) == dict.fromkeys("abf", "fail") | passing | {"gone": "unknown"}
    assert result.status == "fail" and result.claims.items[0].reason == "a.py changed; hi.sh changed"
    assert "Matches of `h[io]` were ignored." in result.claims.items[-1].limitations


def test_what_proves_nothing_is_unknown_and_gets_a_probe(project):
    (project.root / "alias").symlink_to("old")
    result = settle(
        own_artifact=ARTIFACT | {"right": "alias"},
        own_function=FUNCTION | {"right": "./old/a.py::f"},
        own_program=BEHAVIOUR | {"right": "sh alias/hi.sh"},
        never_started=BEHAVIOUR | {"run": ["hi", "true"], "dimension": "stdout"},
        no_such_dimension=FUNCTION | {"dimension": "assembly"},
        no_name=BEHAVIOUR | {"program": "../hi"},
        no_scripts_for_any_runner=BEHAVIOUR | {"left": "true nothing.ts", "right": "true nought.ts"},
        no_artifacts=ARTIFACT | {"left": "nothing", "right": "nought"},
        no_programs=BEHAVIOUR | {"left": "./nothing", "right": "./nought"},
        no_scripts=BEHAVIOUR | {"left": "sh nothing.sh", "right": "sh nought.sh", "dimension": "stdout"},
    )
    assert statuses(result) == dict.fromkeys(statuses(result), "unknown") and result.status == "unknown"
    assert {name for probe in result.recommended_probes for name in probe.claim_ids} == set(statuses(result))


def test_two_programs_that_only_fail_alike_prove_nothing_until_a_case_succeeds(project):
    for side in ("old", "new"):
        project.write(f"{side}/hi.sh", '[ "$1" = good ] || { echo no such module >&2; exit 1; }\n')
    project.write("other.sh", "exit 2\n")
    result = settle(
        a=BEHAVIOUR, b=BEHAVIOUR | {"run": ["hi", "hi good"]}, c=BEHAVIOUR | {"right": "sh other.sh"}
    )
    assert statuses(result) == {"a": "unknown", "b": "pass", "c": "fail"}
    assert settle(a=citing(result.claims.items[0].comparison_evidence_id)).status == "unknown"


def test_a_request_keeps_its_own_page_unless_a_flag_names_another(project):
    request = {"specification": listed(a=ARTIFACT, b=FUNCTION), "offset": 1, "limit": 1}
    project.write("claims.json", json.dumps(request))
    for flags, shown in (((), "b"), (("--offset", "0"), "a")):
        page = project.owed("claims", "claims.json", "--format", "json", *flags).json["claims"]
        assert [claim["claim_id"] for claim in page["items"]] == [shown]


def test_a_script_may_come_with_the_fixtures(project):
    for name in ("one", "two"):
        project.write(f"fixtures/{name}.sh", "echo hi\n")
    claim = BEHAVIOUR | {"left": "sh one.sh", "right": "sh two.sh", "files": "fixtures"}
    assert settle(a=claim).status == "pass"


def test_a_claim_cannot_cite_a_comparison_that_its_own_parts_belie():
    result = {"status": "unchanged", "dimensions": {"exit": "changed"}}
    belied = record("compare_programs", "owed.program-comparison", result)
    with pytest.raises(OwedError, match="its own parts do not"):
        read_finding(Claim(claim_id="a", kind="behavioral"), belied, {}.get)


def test_a_claim_cites_what_compare_stored_and_says_that_it_is_of_the_past(project):
    sides = ("sh old/hi.sh", "sh new/hi.sh", "--program", "hi", "--run", "hi", "--compare", "exit,stdout")
    programs = project.owed("compare", "programs", *sides).stdout.split("evidence: ")[1].split()[0]
    artifacts = project.owed("compare", "artifacts", "old", "new", "--format", "json").json["evidence_id"]
    project.write("new/hi.sh", "echo ho\n")
    result = settle(
        a=citing(artifacts, "structural-artifact"),
        err=citing(programs, dimension="stderr"),
        out=citing(programs, dimension="stdout"),
    )
    assert statuses(result) == {"a": "pass", "err": "unknown", "out": "pass"}
    assert all(claim.cited for claim in result.claims.items) and "as they were" in result.limitations[1]
    with pytest.raises(OwedError, match="but cites a structural-artifact comparison"):
        settle(a=citing(artifacts))
    with pytest.raises(OwedError, match="no comparison"):
        settle(a=citing(result.evidence_id))
    project.replace(f".owed/outputs/{programs}", '"unchanged"', '"changed"')
    with pytest.raises(OwedError, match="does not match its id"):
        settle(a=citing(programs))


def test_the_verdict_covers_every_page(project):
    project.write("claims.json", json.dumps(listed(a=ARTIFACT, z=ARTIFACT | {"right": "new/a.py"})))
    run = project.owed("claims", "claims.json", "--limit", "1", "--format", "json")
    page = run.json["claims"]
    assert (run.code, page["total"], page["next_offset"]) == (1, 2, 1)
    assert [claim["status"] for claim in page["items"]] == ["pass"] and run.json["status"] != "pass"


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        (listed(), "no claims"),
        ([], "Expected `object`"),
        ({"claims": listed(a=ARTIFACT)["claims"] * 2}, "listed twice"),
        (listed(a=ARTIFACT, b=ARTIFACT), "says the same as `a`"),
        (listed(a=ARTIFACT | {"comparison_evidence_id": NOWHERE}), "needs either"),
        (listed(a={"kind": "behavioral", "left": "wc"}), "needs either"),
        (listed(a=BEHAVIOUR | {"run": []}), "has no case"),
        (listed(a=BEHAVIOUR | {"masks": ["("]}), "no regular expression"),
        (listed(a=citing(NOWHERE, masks=["x"])), "runs no program"),
        (listed(a=ARTIFACT | {"dimension": "calls"}), "Use one of: overall"),
        (listed(a=ARTIFACT | {"status": "pass"}), "unknown field `status`"),
        (listed(a=ARTIFACT | {"kind": "artifact"}), "structural-artifact"),
        (listed(a=citing(NOWHERE)), "neither in `evidence_bundle`"),
    ],
)
def test_a_list_that_makes_no_sense_is_refused(specification, message):
    with pytest.raises(OwedError, match=message):
        verify_reconstruction(specification)


@pytest.mark.parametrize(
    ("observed", "question", "status"),
    [
        ("unchanged", "resolved", "pass"),
        ("unchanged", "open", "unknown"),
        ("truncated", "resolved", "unknown"),
        *((observed, "open", "fail") for observed in ("changed", "added", "removed", "contradiction")),
    ],
)
def test_an_open_question_holds_back_a_pass_but_not_a_failure(observed, question, status):
    unknown = Unknown(
        **dict.fromkeys(Unknown.__struct_fields__)
        | {
            "unknown_id": "unk_1",
            "status": question,
            "question": "Why?",
            "supporting_evidence_ids": (),
            "contradicting_evidence_ids": (NOWHERE,),
            "recommended_probes": (Probe("look", "Look again."),),
        }
    )
    specification = Specification(claims=(Claim(claim_id="a", kind="behavioral"),))
    result = verify(
        specification, "", [Finding(observed=observed, left_ids=(NOWHERE,), probe="x")], [unknown]
    )
    assert result.status == status
    assert ("look" in [probe.operation for probe in result.recommended_probes]) == (
        (observed, question) == ("unchanged", "open")
    )


def test_sources_count_only_when_seen_first_hand_in_one_environment():
    here, there = (Environment(name, "linux", "x64", "process") for name in ("here", "there"))
    capture = {"authority": "controlled-replay", "confidence": "observed", "environment": here}
    assert not unfit_sources("behavioral", [record(**capture)] * 2)
    for flaw in ({"environment": there}, {"environment": None}, {"confidence": "inferred"}):
        assert unfit_sources("behavioral", [record(**capture), record(**capture | flaw)])
    shipped = {"authority": "shipped-artifact", "subject": Subject("a", "a")}
    assert not unfit_sources("structural-function", [record(**shipped)])
    assert unfit_sources("structural-artifact", [record(**shipped)])
    for flaw in ({"subject": None}, {"confidence": "inferred"}, {"authority": "historical-reference"}):
        assert unfit_sources("structural-function", [record(**shipped | flaw)])


def test_a_comparison_in_reas_form_needs_its_sources():
    bare = record("compare_artifacts", "rea.artifact-comparison/v1", {"status": "unchanged"})
    with pytest.raises(OwedError, match="records of both sides"):
        read_finding(Claim(claim_id="a", kind="structural-artifact"), bare, {}.get)


@pytest.mark.parametrize(
    ("rebuilt", "total", "doubt"),
    [("1", 0, None), ("2", 0, "its sources give `changed`"), ("1", 5, "only a page")],
)
def test_a_stated_sameness_counts_only_when_whole_and_borne_out(rebuilt, total, doubt):
    left, right = (read_record(inventory({"a": content})) for content in ("1", rebuilt))
    sources = {source.evidence_id: source for source in (left, right)}
    stated = record(
        "compare_artifacts",
        "rea.artifact-comparison/v1",
        {"status": "unchanged", "changes": {"items": [], "total": total}},
        {"left_evidence_ids": [left.evidence_id], "right_evidence_ids": [right.evidence_id]},
        evidence_links=tuple(sources),
    )
    claim = Claim(claim_id="a", kind="structural-artifact")
    finding = read_finding(claim, stated, sources.get)
    assert (
        doubt in finding.unfit.reason if doubt else (finding.observed, finding.unfit) == ("unchanged", None)
    )
    with pytest.raises(OwedError, match="is missing"):
        read_finding(claim, stated, {}.get)


def test_the_tool_is_in_the_table(project):
    run = project.owed(
        "tool", "verify_reconstruction", "-", stdin=json.dumps({"specification": listed(a=ARTIFACT)})
    )
    assert (run.code, run.json["status"]) == (0, "pass")
