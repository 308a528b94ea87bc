import os
import shutil

import pytest

from owed.repo.tree import Tree, fingerprint


def taken(project, **options):
    return fingerprint(Tree(project.root), **options)


def test_the_same_content_has_one_digest_committed_or_not_and_outside_git(project, tmp_path_factory):
    project.write("a.py", "a = 1\n")
    project.write("bin/run", "true\n").chmod(0o755)
    (project.root / "link").symlink_to("a.py")
    before = taken(project).digest
    project.commit()
    copy = tmp_path_factory.mktemp("copy") / "code"
    shutil.copytree(project.root, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    assert "a.py" in Tree(project.root).blobs
    assert taken(project).digest == before == fingerprint(Tree(copy)).digest


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree", "--no-skip-worktree"])
def test_an_edit_of_the_same_size_and_date_shows_under_any_index_flag(project, flag):
    file = project.write("a.py", "a = 1\n")
    os.utime(file, (1000, 1000))
    project.commit()
    project.git("update-index", flag, "a.py")
    before = taken(project)
    file.write_text("a = 2\n")
    os.utime(file, (1000, 1000))
    assert taken(project).digest != before.digest
    assert not taken(project).only_adds_to(before)


def test_contracts_and_state_do_not_count_and_a_new_file_only_adds(project):
    project.write("a.py", "a = 1\n")
    before = taken(project)
    for path in ("a.spec.md", "a.evidence.jsonl", "specs/allowed_signers", ".owed/x", ".agent-spec/x", "new"):
        project.write(path, "x")
    assert taken(project, without=["new"]).digest == before.digest != taken(project).digest
    assert taken(project).only_adds_to(before)
