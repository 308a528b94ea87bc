import shutil

import pytest

from owed.errors import OwedError
from owed.repo.tree import Tree
from support import Project


def files(root):
    return list(Tree(root).files)


def test_git_lists_what_is_on_disk_and_not_ignored(project):
    for path in ("kept.py", "gone.py", "linked.py", "密钥.py", "a\nb.py", "node_modules/vendored.js"):
        project.write(path, "x\n")
    project.commit()
    project.write(".gitignore", "*.log\nkept.py\n")
    for path in ("new.py", "run.log", "node_modules/installed.js", "src/__pycache__/a.pyc"):
        project.write(path, "x\n")
    (project.root / "gone.py").unlink()
    (project.root / "linked.py").unlink()
    (project.root / "linked.py").symlink_to("nowhere")
    (project.root / "alias.py").symlink_to("kept.py")
    (project.root / "loop").symlink_to(".")
    assert files(project.root) == sorted(
        [".gitignore", "a\nb.py", "alias.py", "kept.py", "new.py", "node_modules/vendored.js", "密钥.py"]
    )


def test_outside_git_only_the_output_of_tools_is_left_out(folder):
    own = [".github/ci.yml", "Cargo.toml", "src/env/a.rs", "src/target/b.rs"]
    for path in (
        *own,
        "target/debug/c",
        "env/pyvenv.cfg",
        "env/lib/d.py",
        ".owed/e",
        "web/node_modules/f.js",
    ):
        folder.write(path, "")
    (folder.root / "loop").symlink_to(".")
    (folder.root / "knot").symlink_to("knot")
    assert files(folder.root) == own


def test_a_root_below_the_top_has_its_own_paths_even_if_git_ignores_it(project):
    for path in ("top.py", "api/a.py", "api/a.log", "unpacked/b.py"):
        project.write(path, "")
    project.write(".gitignore", "*.log\nunpacked/\n")
    assert files(project.root / "api") == ["a.py"]
    assert files(project.root / "unpacked") == ["b.py"]


def test_submodules_and_inner_repositories_are_entered(project):
    for name in ("module", "inner"):
        inner = Project(project.root / name)
        inner.git("init", "--quiet")
        inner.write("a.py", "")
        inner.commit()
    project.git("submodule", "--quiet", "add", "./module", "module")
    assert files(project.root) == [".gitmodules", "inner/a.py", "module/a.py"]
    shutil.rmtree(project.root / "module")
    (project.root / "module").mkdir()
    assert files(project.root) == [".gitmodules", "inner/a.py"]


def test_the_variables_of_another_repository_s_hook_are_not_followed(project, tmp_path, monkeypatch):
    other = Project(tmp_path / "other")
    other.git("init", "--quiet")
    other.write("theirs.py", "")
    other.commit()
    project.write("ours.py", "")
    project.commit()
    project.write(".gitignore", "*\n")
    for name, place in {"DIR": ".git", "WORK_TREE": ".", "INDEX_FILE": ".git/index"}.items():
        monkeypatch.setenv(f"GIT_{name}", str(other.root / place))
    assert files(project.root) == ["ours.py"]


def test_without_git_installed_the_disk_is_walked(project, monkeypatch):
    project.write("src/a.py", "")
    monkeypatch.setenv("PATH", "")
    assert files(project.root) == ["src/a.py"]
    assert files(project.root / "src") == ["a.py"]


def test_a_file_that_cannot_be_read_is_named(folder):
    with pytest.raises(OwedError, match=r"cannot read .*gone\.py"):
        Tree(folder.root).read("gone.py")
