import os
import shutil

import pytest

from owed.errors import OwedError
from owed.repo.fingerprint import approval_digests, fingerprint
from owed.repo.tree import Tree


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
    project.spec("## Intent", path="a.spec.md")
    for path in ("a.evidence.jsonl", "specs/allowed_signers", ".owed/x", ".agent-spec/runs/x", "new"):
        project.write(path, "x")
    assert taken(project, without=["new"]).digest == before.digest != taken(project).digest
    assert taken(project).only_adds_to(before)


@pytest.mark.parametrize(
    "path", ["app.spec", "data.evidence.jsonl", "keys/allowed_signers", "sub/.owed/x", ".agent-spec/x.py"]
)
def test_no_tracked_file_is_left_out_for_its_name(project, path):
    project.write(path, "1")
    project.git("add", "--force", path)
    before = taken(project).digest
    project.write(path, "2")
    assert taken(project).digest != before


@pytest.mark.parametrize("others", [0, 400], ids=["read from disk", "taken from git"])
def test_line_endings_that_git_hides_count_for_a_run_but_not_for_an_approval(project, others):
    project.git("config", "core.autocrlf", "input")
    for name in ("run.sh", *map(str, range(others))):
        project.write(name, b"true\n")
    project.commit()
    before = taken(project)
    project.write("run.sh", b"true\r\n")
    project.git("add", "run.sh")
    after, tree = taken(project), Tree(project.root)
    assert after.digest != before.digest
    assert approval_digests(tree, after)[0] == approval_digests(tree, before)[0]


def test_a_tree_past_the_limit_is_refused_unread_until_git_ignores_the_file(project):
    os.truncate(project.write("dump.bin", ""), 2**40)
    with pytest.raises(OwedError, match=r"4 GiB, the limit.*dump\.bin"):
        taken(project)
    project.write(".gitignore", "*.bin")
    assert list(taken(project).entries) == [".gitignore"]
