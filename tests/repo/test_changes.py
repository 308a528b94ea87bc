import os
import shutil
import subprocess

import pytest

from owed.errors import OwedError
from owed.repo.changes import find_changes
from owed.repo.tree import Tree
from support import Project


def changes(root, *paths, scope="none", base=None):
    return find_changes(Tree(root), paths=paths, scope=scope, base=base)


def touched(root, *paths, **options):
    return list(changes(root, *paths, **options).paths)


@pytest.fixture
def started(project):
    for path in ("src/a.py", "src/b.py", "vault/k", "vault/密钥"):
        project.write(path, f"{path}\nsecond\nthird\n")
    project.commit()
    return project


def test_each_scope_reaches_further_than_the_last(started):
    fork = started.git("rev-parse", "HEAD")
    started.write("later-on-main", "")
    started.commit()
    started.git("switch", "--quiet", "--create", "work", fork)
    started.write("committed", "1")
    started.commit()
    started.write("staged", "2")
    started.git("add", "staged")
    started.write("src/a.py", "unstaged")
    started.write("untracked", "3")
    started.write(".pytest_cache/v", "")
    os.utime(started.root / "src/b.py", (1, 1))
    assert changes(started.root) is None
    assert touched(started.root, scope="staged") == ["staged"]
    assert touched(started.root, scope="worktree") == ["src/a.py", "staged", "untracked"]
    since = changes(started.root, "src/b.py", scope="staged", base="main")
    assert since.paths == ("committed", "src/a.py", "src/b.py", "staged", "untracked")
    assert since.base == fork


def test_work_before_the_first_commit_is_all_new(project):
    project.write("a", "1\n")
    project.git("add", "a")
    project.write("b", "")
    assert touched(project.root, scope="staged") == ["a"]
    assert touched(project.root, scope="worktree") == ["a", "b"]


def test_a_staged_change_counts_though_the_disk_has_the_old_text(started):
    old = started.read("vault/k")
    started.write("vault/k", "new")
    started.git("add", "vault/k")
    started.write("vault/k", old)
    assert touched(started.root, scope="worktree") == ["vault/k"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_is_told_to_overlook_is_still_seen(started, flag):
    started.git("update-index", flag, "vault/k", "src/a.py")
    flags = started.git("ls-files", "-v")
    started.write("vault/k", "new")
    assert touched(started.root, scope="worktree") == ["vault/k"]
    assert started.git("ls-files", "-v") == flags


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(started):
    started.git("sparse-checkout", "set", "src")
    assert touched(started.root, scope="worktree") == []
    assert Tree(started.root).files == ("src/a.py", "src/b.py")


def test_paths_are_relative_to_the_code_root_in_a_linked_worktree_too(started, tmp_path):
    started.git("config", "diff.relative", "true")
    started.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked = Project(tmp_path / "linked")
    linked.write("src/a.py", "new")
    linked.write("vault/k", "new")
    assert touched(linked.root / "src", base="main") == ["../vault/k", "a.py"]


def test_changes_inside_a_submodule_are_seen_and_its_caches_are_not(started):
    module = Project(started.root / "lib")
    module.git("init", "--quiet")
    module.write("a.py", "old\n")
    module.commit()
    started.git("submodule", "--quiet", "add", "./lib", "lib")
    started.commit()
    started.git("config", "submodule.lib.ignore", "all")
    module.write(".pytest_cache/v", "")
    assert touched(started.root, scope="worktree") == []
    module.write("a.py", "new\n")
    assert touched(started.root, scope="worktree") == ["lib/a.py"]
    module.git("commit", "--quiet", "--all", "--message", "Change")
    assert touched(started.root, scope="worktree") == ["lib", "lib/a.py"]


def test_a_named_path_is_taken_for_where_it_leads(started, monkeypatch):
    monkeypatch.chdir(started.root.parent)
    (started.root / "src/door").symlink_to("../vault")
    spellings = ("src/../vault/k", "./vault//k", "vault\\k", "src/door/k", "project/vault/k")
    for spelling in (*spellings, str(started.root / "vault/k")):
        assert touched(started.root, spelling) == ["vault/k"], spelling
    assert touched(started.root, "vault/never-there") == ["vault/never-there"]
    assert touched(started.root, "vault/") == ["vault/k", "vault/密钥"]
    assert touched(started.root, ".") == ["src/door"]


def test_a_base_that_cannot_be_found_says_how_to_get_it(started, tmp_path):
    started.git("switch", "--quiet", "--create", "work")
    started.commit()
    started.git("clone", "--quiet", started.root, tmp_path / "full")
    started.git(
        "clone", "--quiet", "--depth=1", "--no-single-branch", started.root.as_uri(), tmp_path / "shallow"
    )
    for root, base, advice in [
        (started.root, "mian", "`mian` is not a commit.*git fetch"),
        (started.root, "--all", "is not a commit"),
        (started.root, "", "is not a commit"),
        (tmp_path / "full", "main", "--base origin/main"),
        (tmp_path / "shallow", "origin/main", "shares no history.*--unshallow.*fetch-depth: 0"),
        (Project(tmp_path / "plain").root, "main", "needs git"),
    ]:
        with pytest.raises(OwedError, match=advice):
            changes(root, base=base)


def test_a_broken_repository_is_an_error_and_not_an_empty_change_set(started):
    started.write(".git/index", "not an index")
    with pytest.raises(OwedError, match="git cannot read"):
        changes(started.root, scope="staged")


def test_jj_outside_its_repository_is_an_error(folder):
    with pytest.raises(OwedError, match="--change-scope jj failed"):
        changes(folder.root, scope="jj")


@pytest.mark.skipif(not shutil.which("jj"), reason="jj is not installed")
def test_jj_gives_both_names_of_a_rename_and_counts_lines(started, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    subprocess.run(["jj", "git", "init", "--colocate"], cwd=started.root, check=True, capture_output=True)
    (started.root / "vault/密钥").rename(started.root / "src/moved")
    (started.root / "vault/k").unlink()
    started.write("src/new.py", "++ one\ndiff --git two\n")
    started.write("src/.pytest_cache/v", "x")
    found = changes(started.root / "src", scope="jj").changes
    assert [(change.paths, change.status, change.lines()) for change in found] == [
        (("../vault/k",), "deleted", (0, 3)),
        (("../vault/密钥", "moved"), "renamed", (0, 0)),
        (("new.py",), "added", (2, 0)),
    ]


@pytest.mark.parametrize("scope", ["staged", "worktree"])
def test_a_repository_that_git_refuses_is_an_error_in_gits_own_words(started, scope):
    started.git("config", "core.repositoryformatversion", "99")
    with pytest.raises(OwedError, match="repo version"):
        changes(started.root, scope=scope)


@pytest.mark.parametrize("kind", ["tag", "branch"])
@pytest.mark.parametrize("base", ["origin/main", "origin/main~0", "short id"])
def test_a_base_that_names_two_commits_is_refused(started, kind, base):
    first = started.git("rev-parse", "HEAD")
    base = first[:10] if base == "short id" else base
    name = base.removesuffix("~0")
    started.git("update-ref", "refs/remotes/origin/main", first)
    started.git(kind, name)
    later = started.commit()
    assert changes(started.root, base=base).base == first
    started.git(kind, "--force", name, later)
    with pytest.raises(OwedError, match=f"`{name}` is ambiguous"):
        changes(started.root, base=base)
    assert changes(started.root, base="refs/remotes/origin/main").base == first
