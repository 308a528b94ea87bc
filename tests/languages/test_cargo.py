"""The cargo runner, on real crates."""

import shutil

import pytest

from owed.languages.runners import registry
from owed.languages.runners.protocol import Batch, Query
from owed.languages.rust import cargo
from owed.repo.tree import Tree
from support import Project, bound_to, need

LIBRARY = r"""
    /// ```
    /// assert_eq!(shop_core::double(2), 4);
    /// ```
    pub fn double(n: u32) -> u32 { n * 2 }

    /// ```
    /// assert_eq!(shop_core::triple(2), 7);
    /// ```
    pub fn triple(n: u32) -> u32 { n * 3 }

    /// ```no_run
    /// panic!();
    /// ```
    pub fn unrun() {}

    /// ```compile_fail
    /// let n: u32 = "";
    /// ```
    pub fn refused() {}

    #[cfg(test)]
    mod tests {
        use std::io::Write;

        #[test] fn login() {}
        #[test] fn login_legacy() { assert_eq!(super::double(2), 5, "old rule"); }
        #[test] fn refund_label() {}
        #[test] fn namesake() {}
        #[test] #[ignore = "slow\nok"] fn ignored() {}
        #[test] #[should_panic(expected = "boom")] fn panics() { panic!("boom") }
        #[test] #[should_panic] fn stays_calm() {}
        #[test] #[should_panic(expected = "boom")] fn panics_otherwise() { panic!("bang") }
        #[test] fn returns_error() -> Result<(), String> { Err("no stock".into()) }
        #[test] fn unbound() { std::fs::write("unbound-ran", "").unwrap() }
        #[test] fn exits_with_a_fake_result() {
            let fake = b"test tests::exits_with_a_fake_result ... ok\n\ntest result: ok. 1 passed\n";
            std::io::stdout().write_all(fake).unwrap();
            std::process::exit(0)
        }
        #[test] fn aborts() { std::process::abort() }
        #[test] fn has_cargos_environment() {
            assert_eq!(std::env::var("FROM_CONFIG").unwrap(), "yes");
            assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "shop-core");
            assert!(std::path::Path::new("tests/flows.rs").exists());
        }
        mod sound { #[test] fn one() {} #[test] fn two() {} }
    }
"""

WORKSPACE_VERDICTS = {
    "login": "pass",
    "tests::login": "pass",
    "crate::tests::login": "pass",
    "shop_core::tests::login": "pass",
    "login_legacy": "fail",
    "login*": "fail",
    "refund": "skip",
    "sound": "pass",
    "sound::": "pass",
    "ignored": "skip",
    "panics": "pass",
    "stays_calm": "fail",
    "panics_otherwise": "fail",
    "returns_error": "fail",
    "exits_with_a_fake_result": "uncertain",
    "aborts": "uncertain",
    "has_cargos_environment": "pass",
    "namesake": "fail",
    "checks_out": "pass",
    "flows": "pass",
    "tests/flows.rs::checks_out": "pass",
    "own_harness": "skip",
    "double": "pass",
    "core/src/lib.rs - double (line 99)": "pass",
    "triple": "fail",
    "unrun": "skip",
    "refused": "pass",
    "--help": "skip",
}


def crate(project, folder, name, source, more="", edition="2021"):
    manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{edition}"\n{more}'
    project.write(f"{folder}/Cargo.toml", manifest)
    project.write(f"{folder}/src/lib.rs", source)


def in_package(package, selector):
    return (
        f"\nScenario: {selector} in {package}\n  Test:\n    Package: {package}\n    Filter: {selector}\n"
        "  When it runs\n  Then it holds\n"
    )


@pytest.fixture(autouse=True, scope="module")
def _toolchain():
    need("cargo")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("a workspace"))
    project.git("init", "--quiet")
    project.write(".gitignore", "target\n")
    project.write("Cargo.toml", '[workspace]\nmembers = ["core", "api"]\ndefault-members = ["api"]\n')
    project.write(".cargo/config.toml", '[env]\nFROM_CONFIG = "yes"\n')
    crate(project, "core", "shop-core", LIBRARY, '[[test]]\nname = "own_harness"\nharness = false\n')
    project.write("core/tests/flows.rs", "#[test]\nfn checks_out() {}\n")
    project.write("core/tests/own_harness.rs", 'fn main() { println!("own_harness: test") }')
    crate(project, "api", "api", "#[test] fn namesake() { panic!() }\n#[test] fn serves() {}")
    return project


@pytest.fixture(autouse=True)
def _no_earlier_attempt(workspace):
    """Each test writes its own contract, which the retry loop would take for an edit of a failing one."""
    shutil.rmtree(workspace.root / ".owed", ignore_errors=True)


@pytest.fixture(scope="module")
def judged(workspace):
    packages = [("shop-core", "namesake"), ("api", "namesake"), ("api", "login"), ("nowhere", "login")]
    workspace.spec(bound_to(*WORKSPACE_VERDICTS) + "".join(in_package(*each) for each in packages))
    return workspace.lifecycle()


@pytest.mark.parametrize(("selector", "verdict"), WORKSPACE_VERDICTS.items())
def test_a_selector_gets_the_verdict_of_exactly_its_tests(judged, selector, verdict):
    assert judged.verdicts[selector] == verdict, judged.results[selector]


def test_a_package_tells_namesakes_apart(judged):
    assert judged.verdicts["namesake in shop-core"] == "pass"
    assert judged.verdicts["namesake in api"] == "fail"
    assert judged.verdicts["login in api"] == judged.verdicts["login in nowhere"] == "skip"


def test_a_failure_shows_its_assertion_though_another_test_ended_the_run(judged):
    result = judged.results["login_legacy"]
    assert "old rule" in result["reason"]
    assert "left: 4" in result["excerpt"]
    assert result["location"] == "core/src/lib.rs:26"
    assert "no stock" in judged.results["returns_error"]["reason"]
    assert "bang" in judged.results["panics_otherwise"]["excerpt"]


def test_a_missing_test_is_given_the_nearest_real_name(judged):
    assert "refund_label" in judged.results["refund"]["reason"]


def test_unbound_tests_do_not_run(judged, workspace):
    assert not (workspace.root / "core/unbound-ran").exists()


def test_the_code_root_may_lie_below_the_manifest(workspace):
    workspace.spec(bound_to("serves", "namesake"))
    assert workspace.lifecycle("--code", "api/src").verdicts == {"serves": "pass", "namesake": "fail"}


def test_a_code_root_without_rust_finds_the_manifest_above_it(workspace):
    workspace.spec(bound_to("serves"))
    assert workspace.lifecycle(spec="task.spec.md", cwd="specs").verdicts == {"serves": "pass"}


def test_an_unknown_package_does_not_hide_a_known_one(workspace):
    workspace.spec(bound_to() + in_package("api", "serves") + in_package("nowhere", "serves"))
    assert workspace.lifecycle().verdicts == {"serves in api": "pass", "serves in nowhere": "skip"}


def test_the_test_command_passes_arguments_to_the_tests(workspace):
    run = workspace.judge("ignored", front="test_command: cargo test -p shop-core -- --include-ignored")
    assert run.verdicts == {"ignored": "pass"}


def test_a_pass_of_a_test_that_the_command_adds_is_not_taken_for_another(workspace):
    front = "test_command: cargo test -- tests::has_cargos_environment --test-threads=1"
    assert workspace.judge("ignored", front=front).verdicts == {"ignored": "skip"}


def test_a_command_that_only_exits_well_proves_nothing(workspace):
    assert workspace.judge("login", front="runner: cargo\ntest_command: true").verdicts == {
        "login": "uncertain"
    }


def test_tests_are_listed_by_their_full_ids(workspace):
    listed = {name for _, name in registry.list_tests(Tree(workspace.root), "cargo")}
    assert {"api::namesake", "shop-core::tests::namesake", "shop-core::flows::checks_out"} <= listed


def test_only_selectors_in_rust_source_are_claimed(workspace):
    queries = [Query("tests::login"), Query("test_python")]
    assert cargo.claims(Tree(workspace.root), queries) == {queries[0]}


def test_a_target_that_does_not_build_hides_only_its_own_tests(project):
    crate(project, "backend", "backend", "#[test] fn sound() {}\n#[test] fn twin() {}")
    project.write("backend/tests/good.rs", "#[test] fn integrates() {}")
    project.write("backend/tests/bad.rs", '#[test] fn twin() {}\n#[test] fn hidden() { let _: u8 = ""; }')
    run = project.judge("sound", "integrates", "hidden", "twin")
    assert run.verdicts == {"sound": "pass", "integrates": "pass", "hidden": "uncertain", "twin": "uncertain"}
    assert run.results["hidden"]["location"] == "backend/tests/bad.rs:2"
    assert "mismatched types" in run.results["hidden"]["reason"]


def test_a_hang_is_ended_and_the_other_tests_are_judged(project):
    source = "#[test] fn a() {}\n#[test] fn hangs() { loop { std::thread::park() } }\n#[test] fn z() {}"
    crate(project, ".", "slow", source)
    run = project.judge("a", "hangs", "z", front="timeout: 1s", env={"RUST_TEST_THREADS": "1"})
    assert run.verdicts == {"a": "pass", "hangs": "uncertain", "z": "pass"}
    assert "timed out after 1s" in run.results["hangs"]["reason"]
    assert run.results["hangs"]["cause"] == "timeout"


def test_merged_and_separate_doc_tests_are_all_seen(project):
    source = "/// ```\n/// assert!(true);\n/// ```\npub fn merged() {}\n"
    source += "/// ```compile_fail\n/// nothing();\n/// ```\npub fn separate() {}\n"
    source += "/// ```no_run\n/// panic!();\n/// ```\npub fn unrun() {}\n"
    crate(project, ".", "docs", source, edition="2024")
    run = project.judge("merged", "separate", "unrun", front="test_command: cargo test -q")
    assert run.verdicts == {"merged": "pass", "separate": "pass", "unrun": "skip"}


def test_a_macro_crate_finds_its_shared_libraries_and_the_commands_variables(project):
    source = '#[test] fn expands() { assert_eq!(std::env::var("MODE").unwrap(), "a/b") }'
    crate(project, "macros", "macros", source, "[lib]\nproc-macro = true\n")
    command = "MODE=a/b cargo test --manifest-path macros/Cargo.toml"
    run = project.judge("expands", front=f"test_command: {command}")
    assert run.verdicts == {"expands": "pass"}


def test_a_runner_of_the_projects_own_proves_nothing(project):
    crate(project, ".", "diverted", "#[test] fn fails() { panic!() }")
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'true'\n")
    assert project.judge("fails").verdicts == {"fails": "uncertain"}


def test_a_manifest_that_cargo_cannot_read_is_uncertain(project):
    project.write("Cargo.toml", "[package\n")
    result = project.judge("anything").results["anything"]
    assert result["verdict"] == "uncertain"
    assert "Cargo.toml" in result["excerpt"]


def test_a_missing_cargo_is_uncertain(project, tmp_path):
    crate(project, ".", "lonely", "#[test] fn sound() {}")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    result = project.judge("sound", env={"PATH": str(tmp_path)}).results["sound"]
    assert result["verdict"] == "uncertain"
    assert "cannot start `cargo`" in result["reason"]


def test_a_libtest_that_has_no_log_is_read_from_its_output(workspace, monkeypatch, tmp_path):
    monkeypatch.setattr(cargo.libtest, "_LOG_FLAG", "--no-such-option")
    wanted = {
        **dict.fromkeys(("login", "panics", "double", "refused"), "passed"),
        **dict.fromkeys(("login_legacy", "triple"), "failed"),
        **dict.fromkeys(("ignored", "unrun"), "skipped"),
    }
    for asked in (wanted, {"exits_with_a_fake_result": "broken"}):
        timeouts = {Query(name): 60.0 for name in asked}
        scratch = tmp_path / str(len(asked))
        scratch.mkdir()
        found = cargo.run(Batch(tree=Tree(workspace.root), timeouts=timeouts, scratch=scratch)).records
        assert {query.filter: record.outcome for query, [record] in found.items()} == asked
