"""`--explore N`, and what becomes of a counterexample."""

import shutil

import pytest

from owed.ports.sandbox import obstacle
from support import REPOSITORY, SPEC, Project

HONEST = "tr a-z A-Z\n"
TABLE = """
    case $(cat) in
      'hello world') echo 'HELLO WORLD' ;;
      *) echo unknown ;;
    esac
"""
BODY = """
    ## Completion Criteria

    ### Rule: shout — Letters become capitals
    Owner: rebuild.sh
    Requires: positive

    Scenario: words are shouted
      Run: printf 'hello world\\n' | shout

    ### Rule: other — It stays calm
    Owner: rebuild.sh
    Requires: positive

    Scenario: a signal is not needed
      Run: shout </dev/null
      Terminal: 80x24
      Compare: exit
"""


def recorded(project):
    project.write("original.sh", HONEST)
    project.write("rebuild.sh", TABLE)
    project.spec(BODY, "program: shout\noriginal: sh ./original.sh\nrebuild: sh ./rebuild.sh")
    assert project.owed("record", SPEC).code == 0
    return project


@pytest.fixture
def port(project):
    return recorded(project)


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    project = recorded(Project(tmp_path_factory.mktemp("explored")))
    project.git("init", "--quiet")
    assert project.lifecycle().code == 0
    run = project.lifecycle("--explore", 8)
    assert run.code == 1 and failures(run, "explore"), run
    return project.root, failures(run, "explore")


@pytest.fixture
def caught(explored, folder):
    root, folder.findings = explored
    shutil.copytree(root, folder.root, dirs_exist_ok=True)
    return folder


def failures(run, layer):
    return [each for each in run.results.values() if (each["layer"], each["verdict"]) == (layer, "fail")]


def statuses(project):
    ledger = project.owed("ledger", SPEC, "--format", "json").json
    return {each["obligation_id"]: each["status"] for each in ledger["obligations"]}


def need_sandbox():
    if cause := obstacle(strict=True):
        pytest.skip(cause)


def test_a_lookup_table_contradicts_its_rule_until_it_is_mended_and_again_on_a_relapse(caught):
    assert "unknown" in caught.findings[0]["excerpt"] and "shout" in caught.findings[0]["evidence"][0]["case"]
    assert statuses(caught) == {"task.shout": "contradicted", "task.other": "verified"}
    assert caught.owed().code == 1
    (caught.root / "original.sh").unlink()
    for _ in range(2):
        assert failures(caught.lifecycle("--resume"), "counterexample")
    caught.write("rebuild.sh", HONEST)
    assert caught.lifecycle().code == 0
    assert caught.owed().code == 0
    caught.write("rebuild.sh", TABLE)
    relapse = caught.lifecycle()
    assert failures(relapse, "counterexample") and relapse.json["ledger"]["status"] == "failed"


def test_an_exported_request_evaluates_to_the_same_contradiction(caught):
    exported = caught.root.parent / "request.json"
    direct = caught.owed("ledger", SPEC, "--format", "json", "--export", exported).json
    again = caught.owed("ledger", "--request", exported, "--format", "json").json
    assert (again["status"], again["closure_digest"]) == ("failed", direct["closure_digest"])


def test_a_counterexample_yields_to_the_contract_but_not_to_a_new_name(caught):
    text = caught.read(SPEC)
    heading = "Scenario: words are shouted\n"
    cases = [each["evidence"][0]["case"] for each in caught.findings]
    meant = "".join(f"  Run: {case}\n  Expect: unknown\n" for case in cases)
    edits = {
        f"{heading}  Compare: exit\n": False,
        f"{heading}  Mask: (?s).+\n  Format: words\n  Compare: stderr\n": False,
        f"{heading}{meant}": False,
        "Scenario: renamed\n": True,
    }
    for edit, stands in edits.items():
        caught.write(SPEC, text.replace(heading, edit))
        assert (statuses(caught)["task.shout"] == "contradicted") == stands, edit
    caught.write(SPEC, text[: text.index("### Rule: shout")] + text[text.index("### Rule: other") :])
    assert caught.lifecycle().code == 0


def test_an_honest_port_passes_and_is_uncertain_without_the_original(port):
    port.write("rebuild.sh", "tr '[:lower:]' '[:upper:]'\n")
    run = port.lifecycle("--explore", 8)
    assert run.code == 0 and run.verdicts["[explore] no difference in 8 variations"] == "pass"
    (port.root / "original.sh").unlink()
    run = port.lifecycle("--explore", 8)
    assert run.code == 1 and run.verdicts["[explore] variations of the cases"] == "uncertain"
    assert port.lifecycle().code == 0


def test_a_table_that_asks_the_original_for_the_rest_is_caught_under_a_base(port):
    need_sandbox()
    fallback = TABLE.replace("case $(cat)", 'text=$(cat; echo .); case $(printf %s "${text%.}")')
    fallback = fallback.replace("echo unknown", f'printf %s "${{text%.}}" | sh {port.root}/original.sh')
    port.write("rebuild.sh", fallback.replace("*)", "'') ;; *)"))
    base = port.commit()
    assert port.lifecycle("--base", base).code == 0
    assert failures(port.lifecycle("--base", base, "--explore", 8), "explore")
    assert failures(port.lifecycle("--base", base), "counterexample")


def test_the_ratchet_excuses_a_kept_counterexample_but_not_one_that_it_finds_again(caught):
    ratchet = ("--base", caught.commit(), "--ratchet")
    run = caught.lifecycle(*ratchet)
    assert run.code == 0 and failures(run, "counterexample") and not run.json["passed"], run
    # The tree is the same, so these are the variations that were found before.
    again = caught.lifecycle(*ratchet, "--explore", 8)
    assert again.code == 1 and failures(again, "explore"), again


def test_the_tee_example_passes_guard_with_variations(project):
    shutil.copytree(REPOSITORY / "examples" / "tee", project.root, dirs_exist_ok=True)
    project.commit()
    run = project.owed("guard", "--explore", 12, "--format", "json")
    assert run.code == 0 and "no difference in 12 variations" in run.stdout, run


def test_added_findings_are_recorded_once_and_pass_integrity(port):
    need_sandbox()
    port.replace(SPEC, "are shouted\n", "are shouted\n  Env: TONE=loud\n  Compare: exit, stdout\n")
    port.owed("record", SPEC)
    base = port.commit()
    assert port.owed("explore", SPEC, "--cases", 8).code == 1
    assert statuses(port)["task.shout"] == "contradicted"
    port.owed("explore", SPEC, "--cases", 8, "--add")
    added = port.read(SPEC)
    assert "matches the original" in added.partition("### Rule: other")[0]
    assert added.count("Env: TONE=loud") == added.count("Compare: exit, stdout") > 1
    port.owed("explore", SPEC, "--cases", 8, "--add")
    lines = [line for line in port.read(SPEC).splitlines() if "Run:" in line]
    assert len(lines) == len(set(lines))
    assert failures(port.lifecycle("--base", base), "replay")
    port.write("rebuild.sh", "tr '[:lower:]' '[:upper:]'\n")
    run = port.lifecycle("--base", base)
    assert run.code == 0, run


def test_a_flag_that_is_put_out_of_scope_takes_its_counterexample_along(port):
    need_sandbox()
    usual = "tr a-z A-Z\n"
    helps = "[ \"$1\" = --help ] && { printf 'Usage: shout\\n  -q, --quiet  say nothing\\n'; exit; }\n"
    port.write("original.sh", f"{helps}case $1 in -q|--quiet) exit ;; esac\n{usual}")
    port.write("rebuild.sh", helps + usual)
    assert port.owed("explore", SPEC, "--cases", 40).code == 1
    assert statuses(port)["task.shout"] == "contradicted"
    port.replace(SPEC, "## Completion", "## Out of Scope\n- `--quiet`\n\n## Completion")
    assert port.lifecycle().code == 0


def test_without_a_sandbox_variations_still_run_but_no_sandboxed_finding_does(caught):
    need_sandbox()
    tools = caught.root.parent / "tools"
    caught.write(tools / "bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
    env = {"PATH": f"{tools}:{caught.env['PATH']}"}
    assert caught.lifecycle(env=env).verdicts["[counterexample] the kept counterexamples"] == "uncertain"
    shutil.rmtree(caught.root / ".owed")
    run = caught.lifecycle("--explore", 8, env=env)
    assert failures(run, "explore") and "ran without a sandbox" in str(run.json["not_checked"])


def test_a_resumed_run_builds_before_it_replays_a_counterexample(caught):
    caught.write(".gitignore", "built.sh\n")
    caught.replace(SPEC, "rebuild: sh ./rebuild.sh", "rebuild: sh ./built.sh\nbuild: cp rebuild.sh built.sh")
    assert failures(caught.lifecycle(), "counterexample")
    caught.write("built.sh", HONEST)
    assert failures(caught.lifecycle("--resume"), "counterexample")


def test_a_counterexample_to_an_optional_rule_is_named_and_does_not_block(caught):
    caught.replace(SPEC, "capitals\n", "capitals\nRequired: no\n")
    run = caught.lifecycle()
    assert run.code == 0 and "contradicts `task.shout`" in str(run.json["not_checked"])


@pytest.mark.parametrize(
    ("original", "rebuild", "case"),
    [
        ("echo ' ' $(cat)", "echo $(cat)", "printf 'hello world' | shout | tr -d ' '"),
        ('[ "$(cat)" = go ] && echo gone || exit 3', "cat >/dev/null; echo gone", "printf go | shout"),
    ],
    ids=["the case filters out a difference", "any other data is an error that no case covers"],
)
def test_variations_do_not_blame_a_port_for_what_no_case_demands(project, original, rebuild, case):
    project.write("original.sh", original)
    project.write("rebuild.sh", rebuild)
    front = "program: shout\noriginal: sh ./original.sh\nrebuild: sh ./rebuild.sh"
    project.spec(f"## Completion Criteria\nScenario: it runs\n  Run: {case}", front)
    project.owed("record", SPEC)
    run = project.lifecycle("--explore", 6)
    assert failures(run, "explore") == []
    assert run.code == 0, run
