"""The code that is tested is the code in the tree: builds run first, and old copies prove nothing."""

import json
import os
import shutil
import site
import subprocess
import venv

import pytest

from owed.checks.tests import prepared
from owed.languages.go import copies as go
from owed.languages.rust import copies as rust
from owed.model.contract import Settings
from owed.repo.tree import Tree
from support import SPEC, bound_to, need

FEE = "def fee(): return 5\n"
TEST_FEE = "import shop\ndef test_fee(): assert shop.fee() == 5\n"
TOTAL = "exports.total = () => 2\n"


def edit(project, path, text):
    """Later than any output, however coarse the file system's clock."""
    file = project.write(path, text)
    os.utime(file, ns=(file.stat().st_mtime_ns + 20_000_000,) * 2)


def judged(project, selector, front=""):
    run = project.judge(selector, front=front)
    return run.verdicts[selector], str(run.results[selector])


def test_build_runs_before_the_tests_and_env_reaches_them(project):
    project.write(".gitignore", "shop.py\n")
    project.write("shop.in", FEE)
    project.write("test_shop.py", f"import os\nassert os.environ['MODE'] == 'x'\n{TEST_FEE}")
    front = "build: cp shop.in shop.py\nenv: MODE=x"
    assert judged(project, "test_fee", front)[0] == "pass"
    project.write("shop.in", "def fee(): return 500\n")
    assert judged(project, "test_fee", front)[0] == "fail"
    verdict, said = judged(project, "test_fee", "build: echo no compiler; exit 3")
    assert verdict == "uncertain" and "no compiler" in said and "exit status 3" in said


def test_a_build_runs_again_only_after_a_change_or_in_a_new_run(folder):
    folder.write("a", "1")
    tree, settings = Tree(folder.root), Settings(build="echo >>../builds")

    def builds(tree):
        assert prepared(tree, settings)[1] is None
        return folder.read("../builds").count("\n")

    assert (builds(tree), builds(tree)) == (1, 1)
    folder.write("a", "22")
    assert (builds(tree), builds(Tree(folder.root))) == (2, 3)
    assert prepared(tree, Settings(build="false"))[1].cause == "build"


@pytest.mark.parametrize(
    ("front", "is_idle"), [("env: A=b", False), ("mask: \\d+", True), ("serve: -p", True)]
)
def test_lint_names_a_setting_with_no_effect(folder, front, is_idle):
    folder.spec(bound_to("test_fee"), front)
    assert ("unused-setting" in folder.owed("lint", SPEC, "--format", "json").stdout) == is_idle


@pytest.fixture
def packages(project):
    """The site-packages of a project whose source is in `src`."""
    project.write(".gitignore", ".venv\n")
    project.write("pyproject.toml", "")
    project.write("src/shop/__init__.py", FEE)
    project.write("tests/test_shop.py", TEST_FEE)
    venv.create(project.root / ".venv", symlinks=True)
    found = next(project.root.glob(".venv/lib/*/site-packages"))
    (found / "borrowed.pth").write_text(site.getsitepackages()[0])
    return found


def install(project, packages):
    project.write(packages / "shop/__init__.py", project.read("src/shop/__init__.py"))
    project.write(packages / "shop-1.dist-info/RECORD", "shop/__init__.py,,\n")
    project.write(packages / "shop-1.dist-info/direct_url.json", json.dumps({"url": project.root.as_uri()}))


@pytest.mark.parametrize("way", ["installed", "program", "released", "another checkout"])
def test_a_python_copy_counts_only_while_it_is_like_the_source(project, packages, way):
    if way == "another checkout":
        shutil.copytree(project.root / "src", project.root / "../other/src")
        (packages / "shop.pth").write_text(str(project.root.parent / "other/src"))
    else:
        install(project, packages)
    if way == "released":
        (packages / "shop-1.dist-info/direct_url.json").unlink()
    if way == "program":
        start = "subprocess.check_call(['python', '-c', 'import shop; assert shop.fee() == 5'])"
        project.write("tests/test_shop.py", f"import subprocess\ndef test_fee(): {start}\n")
    assert judged(project, "test_fee")[0] == "pass"
    edit(project, "src/shop/__init__.py", "def fee(): return 500\n")
    verdict, said = judged(project, "test_fee")
    assert verdict == "uncertain" and "differs from src/shop/__init__.py" in said


def test_an_old_copy_that_the_tests_pass_over_does_no_harm(project, packages):
    install(project, packages)
    edit(project, "src/shop/__init__.py", f"{FEE}# edited\n")
    project.write("src/__main__.py", "")
    project.write("pytest.ini", "[pytest]\npythonpath = src\n")
    assert judged(project, "test_fee")[0] == "pass"


def node_project(project, target, **manifest):
    need("node")
    project.write(".gitignore", "dist\nnode_modules\n")
    project.write("package.json", json.dumps({"name": "cart", "main": "dist/cart.js", **manifest}))
    project.write("src/cart.js", TOTAL)
    check = f"require('assert').equal(require('{target}').total(), 2)"
    project.write("test/cart.test.js", f"require('node:test')('adds', () => {check})\n")


@pytest.mark.parametrize("target", ["../dist/cart", ".."])
def test_built_javascript_counts_only_while_it_is_fresh(project, target):
    node_project(project, target)
    project.write("dist/cart.js", TOTAL)
    project.write("test/own.test.js", "require('node:test')('loads', () => require('../src/cart'))\n")
    assert judged(project, "adds")[0] == "pass"
    edit(project, "src/cart.js", "exports.total = () => 3\n")
    run = project.judge("adds", "loads")
    assert run.verdicts == {"adds": "uncertain", "loads": "pass"} and "older than src/cart.js" in run.stdout


def test_a_copy_in_node_modules_counts_only_while_it_is_like_the_source(project):
    node_project(project, "cart/src/cart")
    project.write("node_modules/cart/src/cart.js", TOTAL)
    assert judged(project, "adds")[0] == "pass"
    project.write("src/cart.js", "exports.total = () => 3\n")
    verdict, said = judged(project, "adds")
    assert verdict == "uncertain" and "node_modules/cart" in said


@pytest.mark.parametrize(
    "scripts",
    [{"pretest": "cp -R src/. dist"}, {"build": "cp -R src/. dist", "test": "npm run build && node --test"}],
)
def test_the_build_of_npm_test_is_run(project, scripts):
    node_project(project, "../dist/cart", scripts=scripts)
    assert judged(project, "adds")[0] == "pass"
    project.write("src/cart.js", "exports.total = () => 3\n")
    assert judged(project, "adds")[0] == "fail"


def test_the_build_at_the_root_of_a_workspace_is_run_for_its_packages(project):
    need("node", "npm")
    project.write(".gitignore", "dist\n")
    project.write("package.json", '{"workspaces": ["app"], "scripts": {"pretest": "cp -R src/. dist"}}')
    project.write("src/cart.js", "exports.total = 2\n")
    project.write("app/package.json", '{"scripts": {"test": "node --test"}}')
    body = "require('assert').equal(require('../dist/cart').total, 2)"
    project.write("app/cart.test.js", f"require('node:test')('adds', () => {body})")
    assert judged(project, "adds")[0] == "pass"
    project.write("src/cart.js", "exports.total = 3\n")
    assert judged(project, "adds")[0] == "fail"


def test_go_tests_must_reach_the_module_in_the_tree(project):
    need("go")
    project.write("go.mod", "module example.test/shop\n\ngo 1.19\n")
    project.write("shop.go", "package shop\n\nconst Fee = 5\n")
    required = "module e2e\n\ngo 1.19\n\nrequire example.test/shop v1.0.0\n"
    project.write("e2e/go.mod", required)
    test = "func TestFee(t *testing.T) { if shop.Fee != 5 { t.Fail() } }"
    project.write("e2e/fee_test.go", f'package e2e\nimport ("testing"; "example.test/shop")\n{test}\n')
    ((_, reason),) = go.stale_code(Tree(project.root), ["e2e/fee_test.go", "shop_test.go"])
    assert "`replace example.test/shop => ../`" in reason

    project.write("e2e/go.mod", f"{required}replace example.test/shop => ../\n")
    subprocess.run(["go", "mod", "vendor"], cwd=project.root / "e2e", check=True)
    assert judged(project, "TestFee")[0] == "pass"
    project.write("shop.go", "package shop\n\nconst Fee = 500\n")
    verdict, said = judged(project, "TestFee")
    assert verdict == "uncertain" and "vendor/" in said


@pytest.mark.parametrize(
    ("source", "code", "is_stale"),
    [('source = "registry+x"', "", True), ("", "", False), ('source = "registry+x"', "fn own() {}", False)],
)
def test_a_crate_of_tests_must_reach_the_crate_in_the_tree(folder, source, code, is_stale):
    folder.write("Cargo.toml", '[package]\nname = "shop"\n')
    folder.write("e2e/Cargo.toml", '[package]\nname = "e2e"\n')
    folder.write("e2e/src/lib.rs", code)
    folder.write("e2e/tests/fee.rs", "")
    lock = f'[[package]]\nname = "e2e"\ndependencies = ["shop"]\n[[package]]\nname = "shop"\n{source}\n'
    folder.write("e2e/Cargo.lock", lock)
    assert bool([*rust.stale_code(Tree(folder.root), ["e2e/tests/fee.rs"])]) == is_stale


def test_cargo_builds_a_source_that_arrives_with_an_old_date(project):
    need("cargo")
    project.write(".gitignore", "target\n")
    project.write("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\n')
    older = project.write("../older.rs", "pub fn fee() -> u32 { 500 }\n")
    project.write("src/lib.rs", "pub fn fee() -> u32 { 5 }\n")
    project.write("tests/fee.rs", "#[test] fn is_five() { assert_eq!(shop::fee(), 5) }\n")
    assert judged(project, "is_five")[0] == "pass"
    older.rename(project.root / "src/lib.rs")
    assert judged(project, "is_five")[0] == "fail"


def test_ctest_counts_only_while_its_build_is_fresh(project):
    need("cmake")
    project.write(".gitignore", "out\n")
    lines = "project(shop C)\nenable_testing()\nadd_executable(fee fee.c)\nadd_test(is_five fee)\n"
    project.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.21)\n{lines}")
    project.write("fee.h", "#define FEE 5\n")
    project.write("fee.c", '#include "fee.h"\nint main(void) { return FEE != 5; }\n')
    subprocess.run("cmake -B out && cmake --build out", shell=True, cwd=project.root, check=True)
    front = "runner: junit\ntest_command: ctest --test-dir out --output-junit r.xml\ntest_report: out/r.xml"
    edit(project, "unused.c", "")
    assert judged(project, "is_five", front)[0] == "pass"
    edit(project, "fee.h", "#define FEE 500\n")
    verdict, said = judged(project, "is_five", front)
    assert verdict == "uncertain" and "older than fee.h" in said
    assert judged(project, "is_five", f"{front}\nbuild: cmake --build out")[0] == "fail"


def test_an_old_javascript_build_is_noticed_through_a_junit_report(project):
    node_project(project, "../dist/cart")
    project.write("dist/cart.js", TOTAL)
    project.write("report.in", '<testsuite><testcase name="adds" file="test/cart.test.js"/></testsuite>')
    front = "runner: junit\ntest_command: node --test && cp report.in dist/r.xml\ntest_report: dist/r.xml"
    assert judged(project, "adds", front)[0] == "pass"
    edit(project, "src/cart.js", "exports.total = () => 3\n")
    verdict, said = judged(project, "adds", front)
    assert verdict == "uncertain" and "older than src/cart.js" in said
