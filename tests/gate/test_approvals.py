import json
import os
import pty
import select
import shutil
import subprocess
import tempfile
import time

import msgspec
import pytest
from msgspec.structs import replace

from owed.app import collect
from owed.app.plan import plan
from owed.checks.approvals import approval_of, approvals_in
from owed.contract.load import load_contract
from owed.model.options import Options
from owed.model.plan import Facts
from owed.policy.approvals import Validity
from owed.state.evidence_file import read_entries
from support import SCRIPTS, SPEC, Project, need

EVIDENCE = "specs/task.evidence.jsonl"
SIGNERS = "specs/allowed_signers"
FRONT = "program: greet\nrebuild: sh ./greet.sh"


def scenario(name, *fields, expect="hello"):
    lines = [*fields, "Run: greet", *([f"Expect: {expect}"] if expect else [])]
    return f"\nScenario: {name}\n" + "".join(f"  {line}\n" for line in lines)


def criteria(*parts):
    return "## Intent\nGreet the user.\n\n## Completion Criteria\n" + "".join(parts)


LOOKS, READS = scenario("looks", "Review: human"), scenario("reads", "Review: human")


@pytest.fixture
def work(project):
    project.env.pop("SSH_AUTH_SOCK", None)
    project.env["SSH_ASKPASS_REQUIRE"] = "never"
    project.write("greet.sh", "echo hello\n")
    project.spec(criteria(LOOKS, READS), FRONT)
    return project


@pytest.fixture
def new_key(tmp_path):
    need("ssh-keygen")

    def make(name, passphrase=""):
        key = tmp_path / name
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-C", "", "-f", key], check=True
        )
        return key

    return make


@pytest.fixture
def key(work, new_key):
    """A key that `main` lists. The work goes on in a branch."""
    key = new_key("reviewer")
    work.write(SIGNERS, listing(key))
    work.commit()
    work.git("checkout", "--quiet", "-b", "work")
    return key


def listing(key, options=""):
    return f"{key.name}@example.invalid {options} {key.with_suffix('.pub').read_text()}"


def approve(project, *arguments, **options):
    run = project.owed("approve", SPEC, *arguments, **options)
    assert run.code == 0, run
    return run


def gate(project, *arguments, **options):
    return project.lifecycle("--review-mode", "strict", *arguments, **options)


def held(project):
    return approvals_in(read_entries(project.root / EVIDENCE), project.root / EVIDENCE)


def put(project, *approvals):
    project.write(EVIDENCE, b"".join(msgspec.json.encode(each.record) + b"\n" for each in approvals))


def merge(project):
    project.git("branch", "--force", "main", project.commit())


def refused(project, why):
    run = gate(project, "--base", "main")
    assert (run.code, run.verdicts["looks"]) == (1, "pending_review"), run
    assert why in run.results["looks"]["reason"]
    return run


def accepted(project):
    run = gate(project, "--base", "main")
    assert run.verdicts["looks"] == "pass", run
    return run.results["looks"]["evidence"][-1]


def test_an_approval_passes_its_own_scenario_and_lets_the_ledger_close(work):
    work.spec(criteria("\n### Rule: greeting — It greets\nOwner: greet.sh\n", LOOKS, READS), FRONT)
    approve(work, "--scenario", "looks")
    run = gate(work)
    assert run.verdicts == {"looks": "pass", "reads": "pending_review"}
    assert (run.code, run.json["ledger"]["status"]) == (1, "open")
    evidence = run.results["looks"]["evidence"][-1]
    assert (evidence["by"], evidence["signed"]) == ("Tests <tests@example.invalid>", False)
    assert evidence["evidence_id"] == json.loads(work.read(EVIDENCE))["evidence_id"]
    approve(work, "--scenario", "reads")
    run = gate(work)
    assert (run.code, run.json["ledger"]["status"]) == (0, "ready")
    assert work.owed("ledger", SPEC).code == 0


def test_no_approval_passes_a_failure_or_a_skip(work):
    absent = "\nScenario: absent\n  Review: human\n  Test: test_absent\n  When it runs\n  Then it holds\n"
    work.write("test_greet.py", "def test_other(): pass\n")
    work.spec(criteria(LOOKS, scenario("wrong", "Review: human", expect="bye"), absent), FRONT)
    approve(work, "--scenario", "wrong", "--scenario", "absent")
    approve(work, "--contract")
    assert gate(work).verdicts == {"looks": "pass", "wrong": "fail", "absent": "skip"}


def test_approvals_survive_a_commit_a_clone_and_a_new_layout(work, tmp_path):
    approve(work, "--scenario", "looks")
    approve(work, "--contract")
    work.spec(criteria("\n<!-- moved -->\n", READS, "\n\n", LOOKS).replace("the user", "the\nuser"), FRONT)
    work.commit()
    work.git("clone", "--quiet", ".", tmp_path / "clone")
    run = gate(Project(tmp_path / "clone"))
    assert run.code == 0, run
    assert len({result["evidence"][-1]["evidence_id"] for result in run.results.values()}) == 2


@pytest.mark.parametrize(
    ("subject", "path", "old", "new", "what"),
    [
        ("--scenario=looks", "greet.sh", "echo", " echo", "the code"),
        ("--scenario=looks", SPEC, "Scenario: looks", "Scenario: looks\n  Compare: stdout", "the scenario"),
        ("--scenario=looks", SPEC, "program:", "timeout: 9s\nprogram:", "the contract's settings"),
        ("--scenario=looks", SPEC, "program:", "id: other\nprogram:", "the contract's id"),
        ("--contract", "greet.sh", "echo", " echo", "the code"),
        ("--contract", SPEC, "the user", "nobody", "the contract or a parent"),
        ("--contract", "specs/project.spec.md", "kind", "rude", "the contract or a parent"),
    ],
)
def test_an_approval_lapses_and_says_what_changed(work, subject, path, old, new, what):
    work.write("specs/project.spec.md", 'spec: project\nname: "All"\n---\n\n## Intent\nBe kind.\n')
    work.spec(criteria(LOOKS), f"inherits: project\n{FRONT}")
    approve(work, subject)
    work.replace(path, old, new)
    result = gate(work).results["looks"]
    assert result["verdict"] == "pending_review"
    assert result["reason"].endswith(f"approval has lapsed: {what} changed")
    assert f"owed approve {SPEC} --scenario looks" in result["next"]


def test_recording_keeps_approvals_and_a_new_recording_lapses_the_contracts(work, tmp_path):
    original = tmp_path / "original.sh"
    original.write_text("echo hello\n")
    reviews = (scenario(name, "Review: human", expect=None) for name in ("looks", "reads"))
    work.spec(criteria(*reviews), f"original: sh {original}\n{FRONT}")
    approve(work, "--scenario", "looks")
    approve(work, "--contract")
    assert work.owed("record", SPEC).code == 0
    run = gate(work)
    assert run.verdicts == {"looks": "pass", "reads": "pending_review"}
    assert "the recording changed" in run.results["reads"]["reason"]
    approve(work, "--contract")
    before = work.read(EVIDENCE)
    assert work.owed("record", SPEC, "--all").code == 0
    assert (gate(work).code, work.read(EVIDENCE)) == (0, before)


def test_superseded_approvals_do_not_pile_up(work):
    approve(work, "--scenario", "looks", "--scenario", "reads", "--scenario", "looks")
    assert work.owed("approve", "--reason", "again", "--scenario", "looks", SPEC).code == 0
    approve(work, "--scenario", "looks", env={"GIT_AUTHOR_NAME": "Second"})
    assert [each.statement.reason for each in held(work)] == ["", "again", ""]
    work.write("new.txt", "")
    work.spec(criteria(LOOKS), FRONT)
    approve(work, "--scenario", "looks")
    assert [each.statement.scenario for each in held(work)] == ["looks"]
    work.write("newer.txt", "")
    approve(work, "--contract")
    assert [each.statement.scenario for each in held(work)] == [None]


def test_approvals_made_at_once_are_all_kept(work):
    names = [f"case {number}" for number in range(4)]
    work.spec(criteria(*map(scenario, names)), FRONT)
    command = [SCRIPTS / "owed", "approve", SPEC, "--scenario"]
    runs = [subprocess.Popen([*command, name], cwd=work.root, env=work.env) for name in names]
    assert [run.wait() for run in runs] == [0] * 4
    assert [each.statement.scenario for each in held(work)] == names


def test_bad_input_is_explained_and_writes_nothing(work):
    need("ssh-keygen")
    for arguments, code, message in [
        ((), 2, "--scenario NAME or --contract"),
        (("--contract", "--scenario", "looks"), 2, "not allowed with"),
        (("--scenario", "reads", "--scenario", "look"), 1, "Did you mean `looks`?"),
        (("--contract", "--key", "nowhere"), 1, "cannot find nowhere"),
        (("--contract", "--key", "greet.sh"), 1, "nothing was approved"),
        (("--contract", "--code", "nowhere"), 1, "is not a folder"),
    ]:
        run = work.owed("approve", SPEC, *arguments)
        assert run.code == code and message in run.stderr, run
    assert not (work.root / EVIDENCE).exists()


def test_an_edited_or_newer_record_gives_no_pass_and_is_not_overwritten(work):
    approve(work, "--contract")
    (approval,) = held(work)
    edited = work.read(EVIDENCE).replace("Tests", "Boss")
    put(work, approval_of(replace(approval.statement, format=2), None))
    for content, why in [(work.read(EVIDENCE), "Upgrade owed"), (edited, "does not match its id")]:
        work.write(EVIDENCE, content)
        run = gate(work)
        assert run.verdicts["looks"] == "pending_review"
        assert any(f"{EVIDENCE}:1" in note and why in note for note in run.json["not_checked"])
        assert (work.owed("approve", SPEC, "--contract").code, work.read(EVIDENCE)) == (1, content)


def test_it_works_without_git_and_with_any_text_as_the_reason(folder):
    folder.write("greet.sh", "echo hello\n")
    folder.spec(criteria(LOOKS), FRONT)
    approve(folder, "--contract", "--reason", "好\n\x1b[2J \udcff")
    assert held(folder)[0].statement.reason == "好\n\x1b[2J \\xff"
    assert gate(folder).code == 0


def test_under_base_an_unsigned_approval_counts_only_once_it_is_merged(work, key):
    approve(work, "--contract")
    work.commit()
    run = refused(work, "it is not signed")
    assert any("does not count" in note for note in run.json["not_checked"])
    assert "--key" in run.results["looks"]["next"]
    merge(work)
    assert accepted(work)["signed"] is False


def test_a_listed_key_counts_under_its_listed_name_and_outlives_an_unsigned_approval(work, key):
    assert approve(work, "--scenario", "looks", "--key", key).stderr == ""
    approve(work, "--scenario", "looks")
    evidence = accepted(work)
    assert (evidence["by"], evidence["signed"]) == ("reviewer@example.invalid", True)


def test_a_signer_who_lists_their_own_key_counts_only_once_that_is_merged(work, key, new_key):
    own = new_key("implementer")
    assert "does not accept this key" in approve(work, "--contract", "--key", own).stderr
    work.write(SIGNERS, listing(key) + listing(own))
    work.commit()
    refused(work, "no key in that revision's specs/allowed_signers")
    (work.root / EVIDENCE).unlink()
    merge(work)
    approve(work, "--contract", "--key", own)
    assert accepted(work)["by"] == "implementer@example.invalid"


def test_a_list_of_signers_that_the_branch_creates_has_no_effect(work, new_key):
    work.commit()
    work.write(SIGNERS, listing(key := new_key("implementer")))
    approve(work, "--contract", "--key", key)
    refused(work, "that revision has no specs/allowed_signers")
    assert gate(work).code == 0


def test_a_signature_serves_no_other_scenario_tree_or_purpose(work, key):
    approve(work, "--scenario", "looks", "--key", key)
    (earlier,) = held(work)
    work.write("greet.sh", "echo  hello\n")
    refused(work, "lapsed: the code changed")
    approve(work, "--scenario", "looks", "--scenario", "reads", "--key", key)
    looks, reads = held(work)
    for_git = subprocess.check_output(
        ["ssh-keygen", "-q", "-Y", "sign", "-n", "git", "-f", key],
        input=looks.statement.message,
        env=work.env,
    )
    for signature in (earlier.signature, reads.signature, for_git.decode(), "signed, honestly"):
        put(work, approval_of(looks.statement, signature))
        refused(work, "has signed it as it stands")
    put(work, looks)
    assert accepted(work)["signed"]


def test_an_approval_cannot_be_moved_to_a_twin_contract(work, key):
    approve(work, "--scenario", "looks", "--scenario", "reads", "--key", key)
    work.write("specs/twin.spec.md", work.read(SPEC))
    work.write("specs/twin.evidence.jsonl", work.read(EVIDENCE))
    run = gate(work, "--base", "main", spec="specs/twin.spec.md")
    assert set(run.verdicts.values()) == {"pending_review"}
    assert accepted(work)["signed"]


def test_a_withdrawn_approval_cannot_be_put_back_but_can_be_given_anew(work, key):
    approve(work, "--contract", "--key", key)
    (approval,) = held(work)
    merge(work)
    put(work)
    merge(work)
    # Another record id around the same signature.
    put(work, approval_of(approval.statement, f"{approval.signature}\n"))
    refused(work, "has been put back")
    approve(work, "--contract", "--key", key)
    assert accepted(work)["signed"]


def test_the_options_in_the_list_of_signers_bind(work, key):
    for options, counts in [('namespaces="git"', False), ('namespaces="owed-approval"', True)]:
        put(work)
        work.write(SIGNERS, listing(key, options))
        merge(work)
        approve(work, "--contract", "--key", key)
        assert (gate(work, "--base", "main").code == 0) == counts


def test_a_code_root_below_the_top_finds_the_signers_above_it(work, key):
    work.write("app/greet.sh", "echo hello\n")
    approve(work, "--contract", "--key", key, "--code", "app")
    assert gate(work, "--base", "main", "--code", "app").code == 0


def test_without_ssh_keygen_a_signature_does_not_count(work, key, tmp_path):
    approve(work, "--contract", "--key", key)
    (tools := tmp_path / "bin").mkdir()
    for name in ("git", "sh", "env"):
        (tools / name).symlink_to(shutil.which(name))
    work.env["PATH"] = str(tools)
    refused(work, "Install OpenSSH")


def test_a_passphrase_is_asked_for_on_the_terminal(work, new_key):
    key = new_key("locked", "open sesame")
    work.write(SIGNERS, listing(key))
    ours, theirs = pty.openpty()
    child = subprocess.Popen(
        [SCRIPTS / "owed", "approve", SPEC, "--contract", "--key", key],
        cwd=work.root,
        env=work.env,
        stdin=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    try:
        seen = b""
        while b"passphrase" not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 1024)
        os.write(ours, b"open sesame\n")
        assert child.wait(60) == 0
    finally:
        child.kill()
        os.close(ours)
        os.close(theirs)
    assert gate(work).results["looks"]["evidence"][-1]["signed"]


def test_a_key_that_only_an_agent_holds_can_sign(work, key):
    need("ssh-agent", "ssh-add")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        socket = work.env["SSH_AUTH_SOCK"] = f"{scratch}/agent"
        with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
            try:
                while subprocess.run(["ssh-add", "-q", key], env=work.env, check=False).returncode:
                    assert agent.poll() is None
                    time.sleep(0.02)
                key.unlink()
                approve(work, "--contract", "--key", key.with_suffix(".pub"))
            finally:
                agent.terminate()
    assert accepted(work)["signed"]


def test_the_terms_stay_approved_when_only_the_code_changes(work):
    def standing():
        contract = load_contract(work.root / SPEC)
        job = plan([contract], Options(code=work.root))
        facts = Facts(tree_sha256=job.tree_sha256, approvals=collect.approvals(job, [contract], verify=True))
        approvals = Validity(job, facts, contract)
        answers = approvals.of_scenario(contract.scenarios[0]), approvals.of_work(), approvals.of_terms()
        return tuple(answer is not None for answer in answers)

    work.spec(criteria(scenario("plain"), LOOKS), FRONT)
    approve(work, "--scenario", "plain")
    assert standing() == (True, False, False)
    approve(work, "--contract")
    assert standing() == (True, True, True)
    work.write("new.txt", "")
    assert standing() == (False, False, True)
    (work.root / "new.txt").unlink()
    work.spec(criteria(scenario("plain"), READS), FRONT)
    assert standing() == (True, False, False)


def test_resuming_follows_an_approval_as_it_comes_and_goes(work):
    assert gate(work).code == 1
    approve(work, "--contract")
    assert gate(work, "--resume").code == 0
    put(work)
    assert gate(work, "--resume").verdicts["looks"] == "pending_review"


def test_a_contracts_approval_serves_a_rule_that_another_contract_needs(work):
    needed = criteria("\n### Rule: greeting — It greets\nOwner: greet.sh\n", LOOKS)
    work.spec(f"{needed}\n### Rule: other — More\nOwner: greet.sh\n{READS}", FRONT)
    rule = "\n### Rule: later — It builds on it\nOwner: greet.sh\nNeeds: task.greeting\n"
    work.spec(criteria(rule, scenario("plain")), FRONT, path="specs/later.spec.md")
    assert gate(work, spec="specs/later.spec.md").json["ledger"]["status"] == "open"
    approve(work, "--contract")
    assert gate(work, spec="specs/later.spec.md").code == 0


def test_the_stored_ledger_reopens_when_an_approval_lapses_or_is_withdrawn(work):
    work.spec(criteria("\n### Rule: greeting — It greets\nOwner: greet.sh\n", LOOKS), FRONT)
    approve(work, "--contract")
    assert gate(work).code == 0
    work.replace(SPEC, "the user", "nobody")
    assert work.owed("ledger", SPEC).code == 1
    work.replace(SPEC, "nobody", "the user")
    assert work.owed("ledger", SPEC).code == 0
    put(work)
    assert work.owed("ledger", SPEC).code == 1


OWNED = criteria("\n### Rule: greeting — It greets\nOwner: greet.sh\n", LOOKS)


def guard(project, *arguments):
    return project.owed("guard", "--format", "json", *arguments)


def test_a_merged_review_holds_up_no_later_branch_until_its_owner_changes_or_it_is_named(work, key):
    work.spec(OWNED, FRONT)
    approve(work, "--scenario", "looks", "--key", key)
    work.write("later.txt", "other work\n")
    assert guard(work, "--base", "main").code == 1
    assert guard(work).code == 1
    merge(work)
    for base in (["--base", "main"], []):
        run = guard(work, *base)
        assert run.code == 0 and "nobody has reviewed `looks` on this code" in run.stdout, run
    assert guard(work, SPEC, "--base", "main").code == 1
    work.write("greet.sh", "echo  hello\n")
    assert guard(work, "--base", "main").code == 1


@pytest.mark.parametrize("signed", [False, True])
def test_an_approval_that_could_have_come_ahead_of_the_work_lapses_for_every_branch(work, key, signed):
    work.spec(OWNED, FRONT)
    approve(work, *(["--contract", "--key", key] if signed else ["--scenario", "looks"]))
    merge(work)
    assert guard(work, "--base", "main").code == 0
    work.write("later.txt", "the work\n")
    run = guard(work, "--base", "main")
    assert run.code == 1 and "approval has lapsed: the code changed" in run.stdout, run
