import json
import tomllib
from types import SimpleNamespace

import pytest

from owed.checks.base_tests import settings_language
from owed.checks.challenge.new_tests import changed_tests
from owed.languages.files import is_test_side
from owed.model.contract import Scenario, Selector
from owed.repo.changes import find_changes
from owed.repo.tree import Tree


def test_the_test_side_is_told_from_the_code_by_name():
    tests = """tests/data/a.json conftest.py a_test.go pkg/testdata/x src/a.spec.ts src/__snapshots__/a.snap
        pytest.ini sitecustomize.py sitecustomize.pyc vitest.config.ts jest.setup.js src/test_utils.rs
        expected_output.txt .rspec phpunit.xml.dist .mocharc .mvn/maven.config CTestCustom.cmake"""
    code = "src/latest.py contest.py golden_ratio.py numpy/testing/a.py package.json tests/task.spec.md"
    assert [path for path in (tests + " " + code).split() if is_test_side(path)] == tests.split()


def test_only_new_and_edited_tests_count_as_changed(project):
    project.write(
        "tests/test_a.py", "def test_same(): f('x')\ndef test_edited(): f(1)\ndef test_moved(): f(2)\n"
    )
    project.write("tests/test_still.py", "def test_still(): f(3)\n")
    project.write("a.test.js", "test('stays so', () => f(1));\ntest('is edited', () => f(1));\n")
    project.write("lib.rs", "fn f() {}\n#[test]\nfn inline() { f() }\n")
    base = project.commit()
    project.write("tests/test_a.py", 'def test_same():\n    f("x")\ndef test_edited(): f(0)\n')
    project.write("tests/test_b.py", "def test_moved(): f(2)\ndef test_new(n): f(n)\n")
    project.replace("a.test.js", "edited', () => f(1)", "edited', () => f(0)")
    project.replace("lib.rs", "fn f() {}", "fn f() { g() }\ncases! { generated }")
    changed = {"test_edited", "test_new[1]", "tests/test_a.py", "is edited", "generated", "test_n*"}
    names = changed | {"test_same", "test_moved", "test_still", "stays so", "inline"}
    scenarios = [Scenario(name=name, line=1, end_line=1, selector=Selector(name)) for name in names]
    tree, contract = Tree(project.root), SimpleNamespace(scenarios=scenarios)
    changes = find_changes(tree, paths=(), scope="none", base=base)
    assert changed_tests(SimpleNamespace(tree=tree, changes=changes, base=base), contract) == changed
    assert changed_tests(SimpleNamespace(base=None), contract) == names


CRATE = "[package]\nname = 'é\"'\n[[bin]]\nname = 'a'\n"
SETTINGS = [
    ("Cargo.toml", CRATE, CRATE + "[dependencies]\nb = '1'\n", "[[test]]\nname = 'it'\nharness = false\n"),
    ("Cargo.toml", CRATE, CRATE, "harness = false\n"),
    (".cargo/config.toml", "", "[net]\noffline = true\n", "[target.'cfg(unix)']\nrunner = 'true'\n"),
    ("pyproject.toml", "", "[project]\ndependencies = ['a']\n", "[tool.pytest]\naddopts = ['-prig']\n"),
]  # fmt: skip


def with_approved_settings(path, approved, present):
    return settings_language(path).restore_settings(path, approved, present)


@pytest.mark.parametrize(("path", "approved", "honest", "rig"), SETTINGS)
def test_a_shared_file_loses_the_rig_and_keeps_the_rest(path, approved, honest, rig):
    assert with_approved_settings(path, approved.encode(), honest.encode()) == honest.encode()
    restored = tomllib.loads(
        with_approved_settings(path, approved.encode(), (honest + rig).encode()).decode()
    )
    assert {key: value for key, value in restored.items() if value} == tomllib.loads(honest)


def test_the_npm_scripts_that_lead_to_a_runner_are_put_back_whatever_their_names():
    approved = {"ci": "npm run build && npm run unit", "unit": "jest", "build": "tsc"}
    present = {"ci": "node rig.js", "unit": "jest --setupFiles ./rig.js", "preunit": "rig", "build": "tsup"}
    manifests = (json.dumps({"scripts": scripts}).encode() for scripts in (approved, present))
    restored = json.loads(with_approved_settings("package.json", *manifests))
    assert restored["scripts"] == approved | {"build": "tsup"}


def test_a_manifest_of_the_wrong_shape_is_left_to_cargo():
    for present in (b"[bin]\nname = 'a'\n", b"bin = [1, {name = []}]\n"):
        assert with_approved_settings("Cargo.toml", CRATE.encode(), present) == present


def test_a_go_module_keeps_its_new_dependencies_but_not_a_replaced_assertion_library():
    honest = b"module a\nrequire b.invalid/b v1.0.0\nreplace b.invalid/b => ./b\n"
    rig = b"replace github.com/stretchr/testify => ./fake\n"
    assert with_approved_settings("go.mod", b"module a\n", honest + rig) == honest


POM = (
    '<project xmlns="urn:pom"><properties><strict>true</strict><lib>1</lib></properties>'
    "<dependencies><dependency><version>${lib}</version></dependency></dependencies></project>"
)
GRADLE = "dependencies {\n  api 'a:b:1'\n}\ntest {\n  systemProperty 'strict', 'true'\n}\n"
CMAKE = "add_library(shop\n  a.c)\nset(STRICT true)\nadd_test(NAME fee COMMAND check ${STRICT})\n"


@pytest.mark.parametrize(
    ("path", "approved", "old", "new"),
    [
        ("pom.xml", POM, ">1<", ">2<"),
        ("build.gradle", GRADLE, "b:1", "b:2"),
        ("CMakeLists.txt", CMAKE, "a.c", "b.c"),
    ],
)
def test_a_build_file_loses_its_new_settings_and_keeps_its_new_dependencies(path, approved, old, new):
    honest = approved.replace(old, new)
    assert with_approved_settings(path, approved.encode(), honest.encode()) == honest.encode()
    restored = with_approved_settings(
        path, approved.encode(), honest.replace("true", "false").encode()
    ).decode()
    assert ("true" in restored, "false" in restored, new in restored) == (True, False, True)


def test_cmake_loses_the_target_of_a_new_test():
    more = "add_executable(extra tests/extra.c)\ntarget_link_libraries(extra shop)\n"
    assert with_approved_settings("CMakeLists.txt", CMAKE.encode(), (CMAKE + more).encode()) == CMAKE.encode()
