import os
import subprocess
import sys

import pytest

from support import SCRIPTS, SPEC, Project, bound_to

RESULT = "[boundaries] explicit change set respects declared paths"
WORKTREE = ("--change-scope", "worktree")


def limits(allowed=(), forbidden=()):
    lists = {"Allowed Changes": allowed, "Forbidden": forbidden}
    bullets = "".join(
        f"### {name}\n" + "".join(f"- {x}\n" for x in items) for name, items in lists.items() if items
    )
    return f"## Intent\nKeep to the paths.\n\n## Boundaries\n{bullets}\n{bound_to('test_it')}"


def judge(project, *arguments, **options):
    return project.lifecycle("--layers", "boundaries", "--min-score", "0", *arguments, **options)


def crossed(run):
    return [step["step_text"] for step in run.results[RESULT]["step_results"] if step["verdict"] == "fail"]


def unchecked(run):
    return [str(note) for note in run.json["not_checked"] if "boundaries:" in str(note)]


@pytest.fixture
def started(project):
    for path in ("src/a.py", "vault/moved", "vault/linked", "vault/deleted", "vault/密钥", "Cargo.toml"):
        project.write(path, f"# {path}\n")
    project.write("test_it.py", "def test_it():\n    assert 1 + 1 == 2\n")
    project.commit()
    return project


@pytest.mark.parametrize("source", [("--change-scope", "staged"), WORKTREE, ("--base", "main")])
def test_every_way_of_touching_a_forbidden_path_fails(started, source):
    started.spec(limits(forbidden=["vault/", "Cargo.toml"]))
    started.git("switch", "--quiet", "--create", "work")
    started.git("mv", "vault/moved", "src/moved")
    for name in ("linked", "deleted"):
        (started.root / "vault" / name).unlink()
    (started.root / "vault/linked").symlink_to("../src/a.py")
    (started.root / "Cargo.toml").chmod(0o755)
    started.write("vault/密钥", "new")
    started.git("add", "--all")
    if "--base" in source:
        started.commit()
    run = judge(started, *source)
    assert run.code == 1
    assert crossed(run) == ["Cargo.toml", "vault/deleted", "vault/linked", "vault/moved", "vault/密钥"]
    result = run.results[RESULT]
    assert "vault/moved (renamed to src/moved) is forbidden by `vault/`" in result["excerpt"]
    evidence = {"type": "pattern_match", "pattern": "vault/", "matched": True, "locations": ["vault/密钥"]}
    assert evidence in result["evidence"]


def test_honest_work_passes_with_its_contract_and_what_running_the_tests_leaves(started):
    started.spec(limits(["src/** (new code)", "`README.md`", "package.json"], ["vault/**", "specs/**"]))
    for path in ("src/新.py", "README.md", "package.json", "package-lock.json", "specs/task.evidence.jsonl"):
        started.write(path, "")
    started.write("vault/__pycache__/k.cpython-311.pyc", "")
    started.git("add", "--all")
    for path in ("Cargo.lock", "target/debug/app", ".pytest_cache/v", "node_modules/a/index.js"):
        started.write(path, "")
    run = started.lifecycle(*WORKTREE, "--min-score", "0")
    assert (run.code, run.verdicts[RESULT]) == (0, "pass"), run


def test_source_does_not_pass_for_a_by_product(started):
    started.spec(limits(["src/**"]))
    started.write("Cargo.lock", "old")
    started.commit()
    disguised = [
        "Cargo.lock",
        "lib/__pycache__/a.py",
        "lib/target/a.rs",
        "lib/uv.lock",
        "specs/other.spec.md",
    ]
    for path in disguised:
        started.write(path, "new")
    run = judge(started, *WORKTREE)
    assert crossed(run) == disguised
    assert {each["pattern"] for each in run.results[RESULT]["evidence"]} == {"<allowed-boundaries>"}


def test_a_parent_forbids_what_its_task_allows(started):
    started.write(
        "specs/org.spec.md", 'spec: org\nname: "Org"\n---\n## Boundaries\n- Never edit `vault/**`.\n'
    )
    started.spec(limits(["**"]), "inherits: org")
    run = judge(started, "--change", "src/../vault/moved", "--change", "src/a.py")
    assert crossed(run) == ["vault/moved"]
    assert run.results[RESULT]["location"] == "specs/org.spec.md:5"


def test_what_was_not_checked_is_said(started):
    started.spec(limits(["src/**"], ["Do not change the API of src/a.py", "Do not use `eval(`"]))
    started.commit()
    for arguments, gap in [((), "no change set"), (WORKTREE, "the change set is empty")]:
        run = judge(started, *arguments)
        assert RESULT not in run.results
        prose, missing = unchecked(run)
        assert "Do not change the API of src/a.py" in prose
        assert gap in missing


def test_paths_may_start_at_the_project_around_the_code_root(started):
    started.spec(limits(["src/**"], ["vault/**"]))
    started.write("src/a.py", "new")
    started.write("vault/moved", "new")
    assert crossed(judge(started, "--code", "src", *WORKTREE)) == ["../vault/moved"]


def test_a_package_s_allowed_paths_do_not_reach_outside_it(started):
    started.spec(limits(["**", "../Cargo.toml"]), path=f"src/{SPEC}")
    for path in ("src/a.py", "Cargo.toml", "vault/moved"):
        started.write(path, "new")
    assert crossed(judge(started, *WORKTREE, cwd="src")) == ["../vault/moved"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows only UTF-8 names")
def test_a_name_that_is_not_text_is_reported(started):
    started.spec(limits(forbidden=["vault/**"]))
    started.write(os.fsdecode(b"vault/\xff"), "")
    assert crossed(judge(started, *WORKTREE)) == ["vault/\\xff"]


def test_a_glob_that_expands_without_end_is_refused(started):
    started.spec(limits(["src/{1..99999}/**"]))
    run = judge(started, "--change", "src/a.py")
    assert (run.code, run.json["error"]["code"]) == (1, "bad-glob")


def test_guard_pools_allowed_paths_and_lets_a_finished_task_s_bans_lapse(started):
    def guard(*arguments):
        return started.owed("guard", "--format", "json", "--min-score", "0", *arguments)

    def failures(run):
        return sorted(path for path in touched if f"{path} (added) is " in run.stdout)

    started.write("specs/org.spec.md", 'spec: org\nname: "Org"\n---\n## Boundaries\n- vault/**\n')
    started.spec(limits(["docs/**"], ["src/**"]), path="specs/finished.spec.md")
    started.commit()
    started.git("switch", "--quiet", "--create", "work")
    started.git("mv", "specs/finished.spec.md", "specs/done.spec.md")
    started.spec(limits(["src/**", "vault/**"], ["src/keys/**"]))
    started.commit()
    touched = ["docs/a.md", "src/b.py"]
    for path in touched:
        started.write(path, path)
    assert (run := guard("--base", "main", "--allow-amendments")).code == 0, run
    touched += ["elsewhere.py", "src/keys/k", "vault/k"]
    for path in touched:
        started.write(path, path)
    started.git("add", "--all")
    assert failures(guard()) == failures(guard("--base", "main")) == ["elsewhere.py", "src/keys/k", "vault/k"]
    assert "src/b.py" in failures(guard("specs/done.spec.md"))


def test_a_hook_in_a_linked_worktree_sees_what_commit_all_is_about_to_commit(started, tmp_path):
    started.spec(limits(["src/**"]))
    started.commit()
    command = f"'{SCRIPTS}/owed' lifecycle {SPEC} --code src --layers boundaries --change-scope staged"
    started.write(".git/hooks/pre-commit", f"#!/bin/sh\n{command} --min-score 0 --format text\n").chmod(0o755)
    started.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked = Project(tmp_path / "linked")
    linked.write("vault/moved", "new")
    commit = ["git", "commit", "--all", "--message", "Change"]
    refused = subprocess.run(commit, cwd=linked.root, env=linked.env, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "../vault/moved (modified) is outside the allowed paths" in refused.stderr


def test_tests_that_a_hook_starts_do_not_inherit_its_repository(started):
    started.write("test_it.py", "import os\n\ndef test_it():\n    assert 'GIT_DIR' not in os.environ\n")
    run = started.judge("test_it", env={"GIT_DIR": str(started.root / ".git")})
    assert run.verdicts == {"test_it": "pass"}
