"""What the gate makes of a test that several scenarios, or a fault of the run, bear on."""

import pytest

from support import need

FILES = {
    "pytest": {
        "test_a.py": """
            import pytest, time
            @pytest.fixture
            def ready(): time.sleep(0.6)
            def test_slow(): time.sleep(0.6)
            def test_stepwise(ready): pass
        """
    },
    "go": {
        "go.mod": "module example.test/a\n\ngo 1.19\n",
        "a_test.go": """
            package a
            import ("testing"; "time")
            func Test_slow(t *testing.T) { time.Sleep(600 * time.Millisecond) }
            func Test_stepwise(t *testing.T) {
                for n := 0; n < 30; n++ { t.Run("", func(*testing.T) { time.Sleep(20 * time.Millisecond) }) }
            }
        """,
    },
    "node": {
        "a.test.js": """
            const { test } = require("node:test"), { setTimeout: sleep } = require("timers/promises");
            test("test_slow", () => sleep(600));
            test("test_stepwise", async (t) => {
              for (let n = 0; n < 30; n++) await t.test(`step ${n}`, () => sleep(20));
            });
        """
    },
}


@pytest.mark.parametrize("runner", FILES)
def test_each_scenario_holds_a_shared_test_to_its_own_limit_which_spares_setup_and_parents(project, runner):
    need(runner)
    for path, content in FILES[runner].items():
        project.write(path, content)
    prefix = "Test" if runner == "go" else "test"
    scenarios = (
        f"Scenario: {name} in {limit}\n  Test: {prefix}_{name}\n  Timeout: {limit}\n"
        for name in ("slow", "stepwise")
        for limit in ("500ms", "1m")
    )
    project.spec("## Completion Criteria\n" + "\n".join(scenarios), f"runner: {runner}")
    run = project.lifecycle("--min-score", "0")
    missed = {name: each["reason"] for name, each in run.results.items() if each["verdict"] != "pass"}
    assert missed == {"slow in 500ms": "the test took more than its `timeout` of 0.5s"}


def test_a_fault_of_the_whole_run_is_not_counted_as_a_test(project):
    project.write("made", '<testsuite><testcase name="bad"><failure message="no"/></testcase></testsuite>')
    run = project.judge("bad", front="test_command: cp made out.xml; exit 137\ntest_report: out.xml")
    assert (run.verdicts, run.results["bad"]["reason"]) == ({"bad": "fail"}, "no")


def test_a_test_that_moves_its_clock_has_not_run_out_of_time(project):
    project.write(
        "test_a.py",
        """
        import _pytest.timing
        def test_next_year(monkeypatch):
            later = _pytest.timing.perf_counter() + 365 * 86400
            monkeypatch.setattr(_pytest.timing, "perf_counter", lambda: later)
        """,
    )
    assert project.judge("test_next_year").verdicts == {"test_next_year": "pass"}
    junit = "test_command: pytest --junitxml out.xml -o junit_duration_report=call\ntest_report: out.xml"
    assert project.judge("test_next_year", front=junit).verdicts == {"test_next_year": "pass"}
    assert 'time="3153' in project.read("out.xml")


def test_a_time_in_a_report_is_held_to_the_limit(project):
    project.write("made", '<testsuite><testcase name="slow" time="0.2"/></testsuite>')
    front = "test_command: sleep 0.2; cp made out.xml\ntest_report: out.xml\ntimeout: 100ms"
    assert project.judge("slow", front=front).verdicts == {"slow": "uncertain"}
