"""The go runner, on real modules, with whichever Go is first on the path."""

import shutil

import pytest

from owed.languages.go import gotest
from owed.languages.runners import registry
from owed.languages.runners.protocol import Query
from owed.repo.tree import Tree
from support import Project, bound_to, need

SHOP = r"""
    package shop

    import ("fmt"; "os"; "testing")

    func TestLogin(t *testing.T) {}
    func TestLoginLegacy(t *testing.T) { t.Log("trying"); t.Fatal("got 4, want 5") }
    func TestRefundLabel(t *testing.T) {}
    func TestNamesake(t *testing.T) {}
    func TestSkipped(t *testing.T) { t.Skip("needs a database") }
    func TestOnlySkips(t *testing.T) { t.Run("a", func(t *testing.T) { t.Skip() }) }
    func TestNoNewline(t *testing.T) { fmt.Print("no newline") }
    func TestTable(t *testing.T) {
        t.Run("empty cart", func(t *testing.T) {})
        t.Run("a+b (c)", func(t *testing.T) { t.Parallel() })
        t.Run("full", func(t *testing.T) { t.Error("too heavy") })
    }
    func TestRepeats(t *testing.T) {
        for _, wrong := range []bool{false, true} {
            t.Run("sound", func(t *testing.T) {})
            t.Run("rotten", func(t *testing.T) { t.Run("in", func(t *testing.T) { if wrong { t.Fail() } }) })
        }
    }
    func TestFailsAfterItsSubtest(t *testing.T) { t.Run("fine", func(t *testing.T) {}); t.Error("later") }
    func TestFakesItsResult(t *testing.T) { fmt.Println("--- PASS: TestFakesItsResult (0.00s)"); t.Fail() }
    func TestInvents(t *testing.T) {
        fmt.Println("\x16=== RUN   TestInvented\n\x16--- PASS: TestInvented (0.00s)")
        fmt.Println("=== RUN   TestInvented\n--- PASS: TestInvented (0.00s)")
    }
    /*
    func TestCommentedOut(t *testing.T) {}
    */
    func TestCountsRuns(t *testing.T) {
        file, _ := os.OpenFile(os.Getenv("RUNS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
        file.WriteString("x")
    }
    func Example_greeting() {
        fmt.Println("hello")
        // Output: hello
    }
    func Example_silent() {
    }
"""
CRASHES = """
    package crashes

    import ("os"; "syscall"; "testing")

    func TestBefore(t *testing.T) {}
    func TestPanics(t *testing.T) { var m map[int]int; m[1] = 1 }
    func TestExits(t *testing.T) { os.Exit(0) }
    func TestExitsQuietly(t *testing.T) { syscall.Exit(0) }
    func TestFakesAndExits(t *testing.T) {
        os.Stdout.WriteString("--- PASS: TestFakesAndExits (0.00s)\\n")
        syscall.Exit(0)
    }
    func TestSiblings(t *testing.T) {
        t.Run("starts", func(t *testing.T) {})
        t.Run("panics", func(t *testing.T) { panic("boom") })
        t.Run("survives", func(t *testing.T) {})
    }
    func TestAfter(t *testing.T) {}
    func TestUnbound(t *testing.T) { os.WriteFile("unbound-ran", nil, 0o600) }
    func TestLogin(t *testing.T) { os.WriteFile("unbound-ran", nil, 0o600) }
"""
VERDICTS = {
    "shop::TestLogin": "pass",
    "example.test/shop.TestLogin": "pass",
    "shop_test.go::TestLogin*": "fail",
    "TestLoginLegacy": "fail",
    "TestRefund": "skip",
    "TestNamesake": "fail",
    "TestSkipped": "skip",
    "TestOnlySkips": "skip",
    "TestNoNewline": "pass",
    "TestTable": "fail",
    "TestTable/empty_cart": "pass",
    "TestTable/empty cart": "pass",
    "TestTable/a+b (c)": "pass",
    "TestTable/e*": "pass",
    "TestTable/full": "fail",
    "TestRepeats/sound": "pass",
    "TestRepeats/rotten": "fail",
    "TestRepeats/rotten/in": "fail",
    "TestRepeats/rotten#01": "fail",
    "TestTable/missing": "skip",
    "empty cart": "pass",
    "TestFailsAfterItsSubtest/fine": "fail",
    "TestFakesItsResult": "fail",
    "TestInvented": "skip",
    "TestCommentedOut": "skip",
    "Example_greeting": "pass",
    "Example_silent": "skip",
    "TestBefore": "pass",
    "TestPanics": "fail",
    "TestExits": "fail",
    "TestExitsQuietly": "uncertain",
    "TestFakesAndExits": "uncertain",
    "TestSiblings/panics": "fail",
    "TestSiblings/survives": "pass",
    "TestSiblings/s*": "uncertain",
    "TestAfter": "pass",
    "TestDoesNotBuild": "uncertain",
    "TestLacksAnImport": "uncertain",
    "TestNeverRun": "uncertain",
    "TestHiddenByMain": "fail",
    "TestSpoiltByMain": "uncertain",
    "TestTagged": "skip",
    "tagged": "pass",
    "TestInnerModule": "pass",
    "TestParallelPanics": "fail",
    "TestParallelFirst": "pass",
    "TestParallelLast": "pass",
}


def package(project, folder, source, imports='"testing"'):
    project.write(f"{folder}/a_test.go", f"package a\n\nimport ({imports})\n\n{source}\n")


def with_main(project, folder, main, source):
    package(project, folder, f"func TestMain(m *testing.M) {{ {main} }}\n{source}", '"os"; "testing"')


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    need("go")
    project = Project(tmp_path_factory.mktemp("a module"))
    project.env["GOPROXY"] = "off"
    project.git("init", "--quiet")
    project.write("go.mod", "module example.test/shop\n\ngo 1.19\n")
    project.write("shop_test.go", SHOP)
    project.write("crashes/a_test.go", CRASHES)
    package(project, "api", "func TestNamesake(t *testing.T) { t.Fail() }")
    package(project, "unbuilt", 'func TestDoesNotBuild(t *testing.T) { var n int = ""; _ = n }')
    package(
        project, "lacking", "func TestLacksAnImport(t *testing.T) {}", '"testing"; _ "example.test/shop/no"'
    )
    with_main(project, "early", "os.Exit(0)", "func TestNeverRun(t *testing.T) {}")
    with_main(project, "hiding", "m.Run(); os.Exit(0)", "func TestHiddenByMain(t *testing.T) { t.Fail() }")
    with_main(project, "spoiling", "m.Run(); os.Exit(1)", "func TestSpoiltByMain(t *testing.T) {}")
    package(project, "tagged", "func TestUntagged(t *testing.T) {}")
    tagged = '//go:build slow\n\npackage a\n\nimport "testing"\n\nfunc TestTagged(t *testing.T) {}\n'
    project.write("tagged/b_test.go", tagged)
    project.write("inner/go.mod", "module example.test/inner\n\ngo 1.19\n")
    package(project, "inner", "func TestInnerModule(t *testing.T) {}")
    parallel = [("First", ""), ("Panics", 'panic("boom")'), ("Last", "")]
    tests = [f"func TestParallel{name}(t *testing.T) {{ t.Parallel(); {body} }}" for name, body in parallel]
    package(project, "parallel", "\n".join(tests))
    hangs = "func TestHangs(t *testing.T) { time.Sleep(time.Hour) }\nfunc TestAfterHang(t *testing.T) {}"
    package(project, "slow", hangs, '"testing"; "time"')
    return project


@pytest.fixture(autouse=True)
def _no_earlier_attempt(module):
    """Each test writes its own contract, which the retry loop would take for an edit of a failing one."""
    shutil.rmtree(module.root / ".owed", ignore_errors=True)


@pytest.fixture(scope="module")
def judged(module):
    in_packages = "".join(
        f"\nScenario: in {name}\n  Test:\n    Package: {name}\n    Filter: TestNamesake\n"
        "  When it runs\n  Then it holds\n"
        for name in (".", "./api", "example.test/shop/api", "nowhere")
    )
    module.spec(bound_to(*VERDICTS) + in_packages)
    return module.lifecycle()


@pytest.mark.parametrize(("selector", "verdict"), VERDICTS.items())
def test_a_selector_gets_the_verdict_of_exactly_its_tests(judged, selector, verdict):
    assert judged.verdicts[selector] == verdict, judged.results[selector]


def test_a_package_tells_namesakes_apart(judged):
    assert judged.verdicts["in ."] == "pass"
    assert judged.verdicts["in ./api"] == judged.verdicts["in example.test/shop/api"] == "fail"
    assert judged.verdicts["in nowhere"] == "skip"


@pytest.mark.parametrize(
    ("selector", "reason", "location"),
    [
        ("TestLoginLegacy", "got 4, want 5", "shop_test.go:6"),
        ("TestTable", "too heavy", "shop_test.go:15"),
        ("TestSkipped", "needs a database", "shop_test.go:9"),
        ("TestPanics", "nil map", "crashes/a_test.go:6"),
        ("TestDoesNotBuild", "cannot use", "unbuilt/a_test.go:5"),
    ],
)
def test_a_red_result_says_why_and_where(judged, selector, reason, location):
    assert reason in judged.results[selector]["reason"]
    assert judged.results[selector]["location"] == location


def test_a_missing_test_is_given_the_nearest_real_name(judged):
    assert "TestRefundLabel" in judged.results["TestRefund"]["reason"]


def test_unbound_tests_do_not_run_even_as_namesakes(judged, module):
    assert not (module.root / "crashes/unbound-ran").exists()


def test_a_cached_result_is_never_taken(module, tmp_path):
    for _ in range(2):
        assert module.judge("TestCountsRuns", env={"RUNS": str(tmp_path / "runs")}).code == 0
    assert (tmp_path / "runs").read_text() == "xx"


def test_a_run_after_a_crash_does_not_forgive_a_failure(module):
    source = """
        func TestFailsOnce(t *testing.T) { if os.Mkdir("seen", 0o700) == nil { t.Fail() } }
        func TestThenExits(t *testing.T) { os.Exit(3) }
    """
    package(module, "flaky", source, '"os"; "testing"')
    run = module.judge("TestFailsOnce", "TestThenExits")
    assert run.verdicts == {"TestFailsOnce": "fail", "TestThenExits": "uncertain"}


def test_a_test_that_a_bound_one_only_prints_does_not_exist(module):
    assert module.judge("TestInvents", "TestInvented").verdicts["TestInvented"] == "skip"


def test_the_test_command_can_set_build_tags(module):
    command = "go test -tags slow -coverpkg ./tagged/... ./..."
    assert module.judge("TestTagged", front=f"test_command: {command}").verdicts == {"TestTagged": "pass"}


def test_the_test_command_can_set_variables(module):
    run = module.judge("TestTagged", front="test_command: GOFLAGS=-tags=slow go test")
    assert run.verdicts == {"TestTagged": "pass"}


def test_a_fault_of_the_go_command_is_not_blamed_on_the_code(module):
    result = module.judge("TestUntagged", env={"GOFLAGS": "-nonsense"}).results["TestUntagged"]
    assert (result["verdict"], result.get("cause")) == ("uncertain", None)


def test_a_command_that_only_exits_well_proves_nothing(module):
    run = module.judge("TestUntagged", front="runner: go\ntest_command: true")
    assert run.verdicts == {"TestUntagged": "uncertain"}


def test_a_hang_is_ended_and_the_other_tests_are_judged(module):
    run = module.judge("TestHangs", "TestAfterHang", "TestUntagged", front="timeout: 1s")
    assert run.verdicts == {"TestHangs": "uncertain", "TestAfterHang": "pass", "TestUntagged": "pass"}
    assert "timed out after 1s" in run.results["TestHangs"]["reason"]
    assert run.results["TestHangs"]["cause"] == "timeout"


def test_the_code_root_may_lie_below_the_module(module):
    module.spec(bound_to("TestUntagged"))
    assert module.lifecycle("--code", "tagged").verdicts == {"TestUntagged": "pass"}


def test_tests_are_listed_and_claimed_from_the_source(module):
    tree = Tree(module.root)
    listed = {name for _, name in registry.list_tests(tree, "go")}
    assert {"example.test/shop::TestLogin", "api::TestNamesake"} <= listed
    assert not any(name.endswith(("TestMain", "TestCommentedOut")) for name in listed)
    assert gotest.claims(tree, [Query("TestTable/full"), Query("test_python")]) == {Query("TestTable/full")}


def test_a_draft_made_before_the_module_exists_does_not_rest_on_the_checkouts_name(project):
    need("go")
    project.write("sum_test.go", 'package sum\n\nimport "testing"\n\nfunc TestAdds(t *testing.T) {}\n')
    assert project.owed("init", "--name", "task", "--from-tests").code == 0
    project.write("go.mod", "module example.test/sum\n")
    assert project.lifecycle().verdicts == {"TestAdds": "pass"}
