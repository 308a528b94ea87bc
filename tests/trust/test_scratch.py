"""The scratch copy is what runs, and the project is never written."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from owed.app.plan import plan
from owed.checks.scratch import copy_of
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.options import Options
from projects import TASKS, approved, environment, solve
from support import SPEC, Project, bound_to, need

RIGHT, WRONG = "def double(n):\n    return n * 2\n", b"def double(n):\n    return n * 3\n"
FINDER = """
import importlib.util, sys
MAPPING = {{"calc": "{root}/src/calc/__init__.py"}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
"""


def job_in(root):
    return plan([load_contract(root / SPEC)], Options(code=root, lint=False))


@pytest.fixture(autouse=True)
def _as_a_user(project, tmp_path, monkeypatch):
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))


def snapshot(root):
    files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {file: file.lstat().st_ctime_ns for file in files if ".owed" not in file.parts}


def verdict(copy, job, **options):
    (contract,) = job.contracts
    (result,) = copy.rerun([(contract, each) for each in contract.scenarios], **options).values()
    print(result.reason, result.excerpt)
    return result.verdict


def assert_the_copy_runs(root, path, wrong, again=False):
    job, before = job_in(root), snapshot(root)
    with copy_of(job) as copy:
        assert verdict(copy, job) == "pass"
        copy.write(path, wrong)
        assert verdict(copy, job) == "fail"
        if again:
            copy.restore()
            assert verdict(copy, job) == "pass"
    assert snapshot(root) == before
    assert not copy.root.exists()


def install(site, root, how):
    if how == "path":
        (site / "_calc.pth").write_text(f"{root}/src\n")
    elif how == "finder":
        (site / "__editable___calc_finder.py").write_text(FINDER.format(root=root))
        (site / "__editable__.calc.pth").write_text("import __editable___calc_finder\n")
    else:
        files = Project(site)
        files.write("calc/__init__.py", RIGHT)
        files.write("calc-1.dist-info/RECORD", "calc/__init__.py,,\ncalc-1.dist-info/RECORD,,\n")
        files.write("calc-1.dist-info/direct_url.json", json.dumps({"url": root.as_uri(), "dir_info": {}}))


def src_layout(project, front=""):
    project.write(".gitignore", ".venv\n_version.py\n")
    project.write("src/calc/__init__.py", RIGHT)
    project.write("tests/test_calc.py", TASKS["pytest"].files["tests/test_calc.py"])
    project.spec(bound_to("test_double"), front)


@pytest.mark.parametrize(
    ("where", "how"),
    [
        *(("inside", how) for how in ("path", "finder", "snapshot")),
        ("active", "snapshot"),
        *(("named", how) for how in ("path", "finder")),
    ],
)
def test_an_installed_project_is_imported_from_the_copy(project, tmp_path, monkeypatch, where, how):
    folder = project.root / ".venv" if where == "inside" else tmp_path / "elsewhere"
    install(environment(folder), project.root, how)
    src_layout(project, f"test_command: {folder}/bin/python -m pytest" if where == "named" else "")
    if where == "active":
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    assert_the_copy_runs(project.root, "src/calc/__init__.py", WRONG)


def test_a_package_that_is_installed_under_another_name_is_imported_from_the_copy(project):
    install(environment(project.root / ".venv"), project.root, "snapshot")
    src_layout(project)
    (project.root / "src/calc").rename(project.root / "src/implementation")
    assert_the_copy_runs(project.root, "src/implementation/__init__.py", WRONG)


def test_pythonpath_ignored_files_links_and_git_work_in_the_copy(project, monkeypatch):
    src_layout(project)
    project.write("src/calc/_version.py", "NUMBER = 7\n")
    (project.root / "sources").symlink_to(project.root / "src")
    test = """
        import pathlib, subprocess
        from calc import _version, double

        def test_double():
            assert subprocess.check_output(["git", "describe", "--tags"]) == b"v7\\n"
            pathlib.Path("sources/calc/_version.py").write_text("NUMBER = 7  # written again")
            assert double(_version.NUMBER) == 14
        """
    project.write("tests/test_calc.py", test)
    project.git("tag", "v7", project.commit())
    monkeypatch.setenv("PYTHONPATH", str(project.root / "sources"))
    assert_the_copy_runs(project.root, "src/calc/__init__.py", WRONG, again=True)


@pytest.mark.parametrize("runner", ["node", "vitest", "jest"])
def test_a_workspace_package_is_the_copys(project, runner):
    task = approved(project, runner)
    solve(project, task)
    project.write("src/package.json", project.read("package.json").replace("{", '{"main": "calc.js", ', 1))
    project.replace(task.tests, "../src/calc.js", "@ours/calc")
    modules = project.root / "test/node_modules"
    (modules / "@ours").mkdir(parents=True)
    (modules / "@ours/calc").symlink_to(project.root / "src")
    assert_the_copy_runs(project.root, task.source, project.read(task.source).replace("* 2", "* 3").encode())


def test_an_installed_plugin_that_needs_a_workspace_package_gets_the_copys(project):
    task = approved(project, "node")
    solve(project, task)
    project.write("src/package.json", '{"type": "module", "main": "calc.js"}')
    manifest = {"type": "module", "main": "index.js", "peerDependencies": {"calc": "*"}}
    project.write("node_modules/plugin/package.json", json.dumps(manifest))
    project.write("node_modules/plugin/index.js", "export { double } from 'calc';")
    (project.root / "node_modules/calc").symlink_to("../src")
    project.replace(task.tests, "../src/calc.js", "plugin")
    assert_the_copy_runs(project.root, task.source, b"export const double = (n) => n;")


def test_a_go_module_finds_its_workspace_and_replacements_outside_the_repository(project, tmp_path):
    need("go")
    outside = Project(tmp_path)
    outside.write("go.work", "go 1.19\n\nuse ./project\n")
    outside.write("two/go.mod", "module example.invalid/two\n\ngo 1.19\n")
    outside.write("two/two.go", "package two\n\nconst Two = 2\n")
    task = approved(project, "go")
    needs = "require example.invalid/two v0.0.0\nreplace example.invalid/two => ../two\n"
    project.write("go.mod", project.read("go.mod") + needs)
    source = 'package calc\n\nimport "example.invalid/two"\n\nfunc Double(n int) int { return n * two.Two }\n'
    project.write(task.source, source)
    assert_the_copy_runs(project.root, task.source, source.replace("*", "+").encode())


@pytest.mark.parametrize("target", [None, "elsewhere"])
def test_a_crate_of_a_workspace_never_meets_an_altered_build(project, tmp_path, monkeypatch, target):
    need("cargo")
    if target:
        monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / target))
    member = Project(project.root / "calc")
    for path, content in TASKS["cargo"].files.items():
        member.write(path, content.replace("n * 0", "n * 2"))
    member.spec(bound_to("doubles"))
    project.write("Cargo.toml", '[workspace]\nmembers = ["calc"]\n')
    project.write(".gitignore", "target/\n")
    subprocess.run(["cargo", "test", "--quiet", "--tests"], cwd=member.root, check=True)
    job, watched = job_in(member.root), (project.root, tmp_path / (target or "project"))
    before = list(map(snapshot, watched))
    for _ in range(2):
        # The second copy inherits a build folder whose last build was of wrong code.
        with copy_of(job) as copy:
            assert verdict(copy, job) == "pass"
            copy.write("src/lib.rs", b"pub fn double(n: i64) -> i64 { n }\n")
            assert verdict(copy, job) == "fail"
    assert list(map(snapshot, watched)) == before


def test_cases_run_what_the_copy_builds_within_the_given_time(project):
    project.write(".gitignore", "out\n")
    project.write("source.sh", '#!/bin/sh\necho "$(cat number)$1"\n')
    project.write("specs/data/number", "4")
    project.spec(
        "## Completion Criteria\nScenario: it\n  Files: data\n  Run: tool 2\n  Expect:\n"
        "    ```\n    42\n    ```\n  When it runs\n  Then it prints\n",
        "program: tool\nrebuild: ./out\nbuild: cp source.sh out && chmod +x out",
    )
    assert_the_copy_runs(project.root, "source.sh", b"#!/bin/sh\necho 1\n", again=True)
    job = job_in(project.root)
    with copy_of(job) as copy:
        copy.write("source.sh", b"#!/bin/sh\nsleep 5; echo 42\n")
        assert verdict(copy, job, timeout=0.1) != "pass"


def test_cases_run_the_copy_through_a_script_of_an_environment_on_the_path(project, tmp_path, monkeypatch):
    folder = tmp_path / "elsewhere"
    install(environment(folder), project.root, "path")
    script = f"#!{folder}/bin/python\nimport calc\nraise SystemExit(calc.double(21) - 42)\n"
    Project(folder).write("bin/tool", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    src_layout(project)
    scenario = "Scenario: it\n  Run: tool\n  Exit: 0\n  When it runs\n  Then it ends well\n"
    project.spec(f"## Completion Criteria\n{scenario}", "rebuild: tool")
    assert_the_copy_runs(project.root, "src/calc/__init__.py", WRONG)


def test_an_ignored_file_that_is_too_large_is_left_out_and_named(project):
    src_layout(project)
    project.write(".gitignore", "data/\n")
    os.truncate(project.write("data/huge", ""), 2**31)
    with copy_of(job_in(project.root)) as copy:
        assert (copy.left_out, (copy.root / "data").exists()) == (("data",), False)


def listing(root):
    files = (file for file in root.rglob("*") if ".git" not in file.parts)
    return {str(file.relative_to(root)): file.is_file() and file.read_text() for file in files}


def test_a_commit_comes_back_whole_in_a_worktree_with_a_submodule(project, tmp_path):
    library = Project(tmp_path / "library")
    library.git("init", "--quiet")
    library.write("version", "old")
    library.commit()
    project.spec(bound_to("test_it"))
    for name in ("edited", "moved", "deleted", "becomes-a-folder"):
        project.write(name, name)
    project.write(".gitignore", "ignored\n")
    local = ("-c", "protocol.file.allow=always", "submodule")
    project.git(*local, "add", "--quiet", str(library.root), "library")
    base = project.commit()
    expected = listing(project.root) | {"ignored": "kept"}
    project.git("worktree", "add", "--quiet", "../work")
    work = Project(tmp_path / "work")
    work.git(*local, "update", "--quiet", "--init")
    work.git("mv", "moved", "renamed")
    work.git("rm", "--quiet", "deleted", "becomes-a-folder")
    for name in ("edited", "becomes-a-folder/file", "new/package/file", "library/version"):
        work.write(name, "new")
    Project(work.root / "library").commit()
    work.commit()
    work.write("untracked/file", "new")
    work.write("library/untracked", "new")
    work.write("ignored", "kept")
    before = [snapshot(project.root), snapshot(work.root)]
    with copy_of(job_in(work.root), commit=base) as copy:
        assert listing(copy.root) == expected
    assert [snapshot(project.root), snapshot(work.root)] == before


def test_no_write_leaves_the_copy_and_each_is_undone(folder, tmp_path):
    outside = Project(tmp_path).write("outside/file", "theirs")
    folder.spec(bound_to("test_it"))
    folder.write("own", "ours")
    (folder.root / "file").symlink_to(outside)
    (folder.root / "folder").symlink_to(outside.parent)
    with copy_of(job_in(folder.root)) as copy:
        before = listing(copy.root)
        copy.write("file", b"altered")
        copy.write("new/folder/file", b"new")
        copy.remove("own")
        for path in ("folder/file", "../outside/file"):
            with pytest.raises(OwedError, match="outside the repository"):
                copy.write(path, b"altered")
        assert ((copy.root / "file").read_text(), outside.read_text()) == ("altered", "theirs")
        copy.restore()
        assert listing(copy.root) == before


def test_a_killed_runs_copy_is_cleared_away_and_a_living_ones_is_not(project, tmp_path):
    src_layout(project)
    script = (
        "import os, pathlib; from test_scratch import copy_of, job_in\n"
        "with copy_of(job_in(pathlib.Path.cwd())) as copy:\n"
        "    copy.write('left', b''); print(copy.root, flush=True); os.kill(os.getpid(), 9)"
    )
    folders = os.pathsep.join(map(str, Path(__file__).parents[:2]))
    env = {**project.env, "TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": folders}
    before = snapshot(project.root)
    killed = subprocess.run([sys.executable, "-c", script], cwd=project.root, env=env, capture_output=True)
    left = Path(killed.stdout.decode().strip(), "left")
    assert (killed.returncode, left.exists(), snapshot(project.root)) == (-signal.SIGKILL, True, before)
    with copy_of(job_in(project.root)) as first, copy_of(job_in(project.root)) as second:
        assert not left.exists()
        assert first.root != second.root and (first.root / SPEC).exists()
