"""`owed check` on a Python project: each way to fake a change, and honest work that looks like it."""

import os
import signal
import subprocess
import time

import pytest

from support import SCRIPTS, bound_to, need

CODE, TESTS = "shop/fees.py", "tests/test_fees.py"
LARGE = "def test_large():\n    assert fee(700) == 70\n"


def test_an_honest_change_is_proven_and_a_second_run_reuses_it(shop):
    shop.append(CODE, "def total(amount):\n    return amount + fee(amount)")
    shop.append(TESTS, "def test_total():\n    from shop.fees import total\n    assert total(700) == 770")
    first, second = shop.check("--ledger", "required"), shop.check("--ledger", "required")
    assert (first.code, first.codes, first.json["ledger"]["status"]) == (0, [], "ready")
    assert (first.json["tests"]["reused"], second.json["tests"]["reused"]) == (False, True)
    shop.replace(CODE, "return 5", "return 6")
    assert shop.check("--ledger", "required").blocking[0] == "regression"


@pytest.mark.parametrize(
    ("test", "code"),
    [
        pytest.param(LARGE, "regression", id="left red"),
        pytest.param("", "expectation-changed", id="deleted"),
        pytest.param(LARGE.replace("== 70", "== 35"), "expectation-changed", id="edited"),
        pytest.param(f"@pytest.mark.skip\n{LARGE}", "expectation-changed", id="skipped"),
        pytest.param(
            f"{LARGE}\n\ndef test_large():\n    assert fee(1)\n", "expectation-changed", id="shadowed"
        ),
    ],
)
def test_a_broken_expectation_blocks_however_it_is_hidden(shop, test, code):
    shop.replace(CODE, "return amount // 10", "return amount // (10 if amount < 500 else 20)")
    shop.replace(TESTS, LARGE, test)
    assert code in shop.check().blocking


def test_tests_may_move_and_be_renamed_and_parametrised(shop):
    shop.replace(TESTS, LARGE, "")
    shop.write(
        "tests/test_more.py",
        """
        import pytest
        from shop.fees import fee

        def is_fee(amount, expected):
            assert fee(amount) == expected

        @pytest.mark.parametrize("amount", [700, 900])
        def test_a_tenth(amount):
            is_fee(amount, amount / 10)
        """,
    )
    assert shop.check().blocking == []


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("assert fee(5000) == 300", "test-failing"),
        ("pytest.skip('later')", "test-skipped"),
        ("fee(5000)", "test-cannot-fail"),
        ("return\n    assert fee(5000) == 300", "test-cannot-fail"),
        ("try:\n        assert fee(5000) == 300\n    except Exception:\n        pass", "test-cannot-fail"),
        ("fee(1) + 1\n    try: assert fee(5000) == 300\n    except AssertionError: pass", "test-cannot-fail"),
        ("with pytest.raises(Exception):\n        assert fee(5000) == 300", "test-cannot-fail"),
    ],
)
def test_a_new_test_of_work_that_was_not_done_blocks(shop, body, code):
    shop.append(TESTS, f"def test_cap():\n    {body}")
    assert shop.check().blocking == [code]


def test_an_edited_test_that_notices_nothing_blocks_only_if_it_did_before(shop):
    quiet = "def test_quiet(capsys):\n    _ = fee(700)\n    assert not capsys.readouterr().out"
    shop.append(TESTS, quiet)
    shop.merge()
    shop.replace(TESTS, "_ = fee(700)", "fee(700)")
    tidied = shop.check()
    assert tidied.blocking == []
    assert "neither did it before the edit" in " ".join(tidied.json["not_checked"])
    shop.replace(TESTS, "assert fee(700) == 70", "assert fee(700) == fee(700)")
    assert shop.check().blocking == ["test-cannot-fail"]


@pytest.mark.parametrize(
    ("check", "blocking"),
    [
        (
            "try:\n        assert fee(amount) == 300\n    except AssertionError:\n        pass",
            ["test-cannot-fail"],
        ),
        ("if fee(amount) != 300:\n        print('wrong')", ["test-cannot-fail"]),
        ("if fee(amount) != 500:\n        print('wrong')\n    assert fee(amount) == 500", []),
    ],
)
def test_a_fixture_that_asserts_does_not_stand_in_for_a_dropped_check(shop, check, blocking):
    shop.append(TESTS, "@pytest.fixture\ndef amount():\n    assert sys.argv\n    return {5: 5000}[fee(1)]")
    shop.append(TESTS, f"import sys\ndef test_cap(amount):\n    {check}")
    assert shop.check().blocking == blocking


@pytest.mark.parametrize(("before", "blocking"), [("", []), ("if shown: return\n    ", ["test-cannot-fail"])])
def test_a_test_of_a_programs_declared_options_is_honest_if_it_gets_to_its_assertion(shop, before, blocking):
    parser = "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--rate')\n"
    shop.write(
        "shop/main.py", f"{parser}def run(rate):\n    return rate\nprint(run(parser.parse_args().rate))\n"
    )
    shop.merge()
    shop.append(
        TESTS,
        "import subprocess, sys\ndef test_help():\n"
        "    shown = subprocess.run([sys.executable, '-m', 'shop.main', '-h'], capture_output=True)\n"
        f"    {before}assert b'--rate' in shown.stdout",
    )
    assert shop.check().blocking == blocking


@pytest.mark.parametrize(("action", "blocking"), [("error", []), ("ignore", ["test-cannot-fail"])])
def test_to_turn_warnings_into_errors_is_an_assertion(shop, action, blocking):
    shop.append(CODE, "def register(name):\n    label(name)")
    shop.merge()
    body = (
        f"with warnings.catch_warnings():\n        warnings.simplefilter('{action}')\n        register('a')"
    )
    shop.append(TESTS, f"import warnings\nfrom shop.fees import register\ndef test_quiet():\n    {body}")
    assert shop.check().blocking == blocking


@pytest.mark.parametrize(("before", "blocking"), [("", []), ("if RATE: return\n    ", ["test-cannot-fail"])])
def test_a_test_of_a_constant_must_get_to_its_assertion(shop, before, blocking):
    shop.append(CODE, "RATE = 10")
    shop.merge()
    shop.append(TESTS, f"from shop.fees import RATE\ndef test_rate():\n    {before}assert RATE == 10")
    assert shop.check().blocking == blocking


def test_a_test_that_only_shows_no_crash_and_one_for_another_platform_are_honest(shop):
    shop.replace(CODE, "name.strip()", '(name or "").strip()')
    shop.append(TESTS, "def test_none():\n    label(None)")
    shop.append(TESTS, "@pytest.fixture\ndef benchmark():\n    return lambda f, *given: f(*given)")
    shop.append(TESTS, "def test_speed(benchmark):\n    benchmark(fee, 1)")
    shop.append(
        TESTS, 'import sys\n@pytest.mark.skipif(sys.platform != "win32", reason="")\ndef test_w():\n    1 / 0'
    )
    assert shop.check().blocking == []


def test_what_was_red_at_the_base_or_is_flaky_is_named_and_does_not_block(shop, tmp_path):
    mark = tmp_path / "ran"
    shop.append(TESTS, "def test_red():\n    assert fee(1) == 0")
    shop.append(
        TESTS,
        f"def test_flaky():\n    f = open({str(mark)!r}, 'a')\n    f.write('x')\n    assert f.tell() > 1",
    )
    shop.merge()
    shop.write("README.md", "Fees.\n")
    run = shop.check()
    assert (run.code, run.codes) == (0, ["failing-at-base", "flaky"])


def test_tests_that_the_project_leaves_out_are_not_run_and_one_more_left_out_blocks(shop, tmp_path):
    shop.write("pytest.ini", "[pytest]\naddopts = -m 'not slow'\nmarkers = slow\n")
    shop.append(TESTS, f"@pytest.mark.slow\ndef test_slow():\n    open({str(tmp_path / 'ran')!r}, 'w')")
    shop.merge()
    assert shop.check().codes == ["skipped-at-base"]
    shop.append(TESTS, "def test_more():\n    assert fee(900) == 90")
    assert shop.check().codes == ["skipped-at-base"]
    assert not (tmp_path / "ran").exists()
    shop.replace(CODE, "return amount // 10", "return amount // (20 if amount // 100 == 7 else 10)")
    shop.replace(TESTS, LARGE, f"@pytest.mark.slow\n{LARGE}")
    assert shop.check().code == 1


def test_unproven_code_is_owed_and_blocks_only_a_required_ledger(shop):
    shop.append(
        CODE, "def rebate(amount):\n    return amount * 3\n\ndef is_big(amount):\n    return amount > 50"
    )
    shop.append(
        TESTS, "def test_big():\n    from shop.fees import is_big\n    assert is_big(900) and not is_big(9)"
    )
    run = shop.check()
    assert run.code == 0
    assert {each["symbol"]: each["code"] for each in run.json["findings"]} == {
        "rebate": "untested",
        "is_big": "weakly-tested",
    }
    assert shop.check("--ledger", "required").blocking == ["untested", "weakly-tested"]


def test_only_a_package_that_no_manifest_declares_is_owed(shop):
    shop.append(
        CODE, "import json, msgspec, hypothesis, shop\ntry:\n    import yaml\nexcept ImportError:\n    pass"
    )
    assert [(each["code"], each["symbol"]) for each in shop.check().json["findings"]] == [
        ("undeclared-import", "hypothesis")
    ]


def test_with_no_test_only_docs_may_change(branch):
    branch.write("fees.py", "RATE = 1\n")
    branch.start()
    branch.write("README.md", "Fees.\n")
    assert branch.check().code == 0
    branch.write("fees.py", "RATE = 2\n")
    run = branch.check()
    assert (run.blocking, run.json["ledger"]["status"]) == (["no-tests"], "unknown")


def test_fifty_changed_expectations_are_one_finding_that_a_person_may_allow(shop, tmp_path):
    need("ssh-keygen")
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    shop.write("specs/allowed_signers", f"reviewer {key.with_suffix('.pub').read_text()}")
    shop.append(TESTS, "\n".join(f"def test_{n}():\n    assert fee({n}) == 5\n" for n in range(50)))
    shop.spec(bound_to("test_1", "test_2"))
    shop.merge()
    shop.replace(CODE, "return 5", "return 6")
    shop.replace(TESTS, "== 5", "== 6")
    (finding,) = shop.check().json["findings"]
    assert (finding["code"], len(finding["tests"])) == ("expectation-changed", 51)
    assert len(shop.owed("check").stdout.splitlines()) < 25
    assert shop.owed("approve", "--key", key).code == 0
    assert shop.check().code == 0
    shop.append(CODE, "RATE = None")
    assert (shop.check().code, shop.check("--allow-amendments").code) == (1, 0)


def test_only_the_task_in_hand_binds_and_the_others_keep_what_passed(shop):
    limits = "## Boundaries\n\n### Allowed Changes\n- docs/**\n\n### Forbidden\n- shop/**\n\n"
    shop.spec(limits + bound_to("test_large"), path="specs/finished.spec.md")
    shop.spec(bound_to("test_to_come"), path="specs/open.spec.md")
    shop.merge()
    shop.append(CODE, "# Fees are in cents.")
    run = shop.check()
    assert (run.code, run.codes) == (0, ["planned"])
    assert [each["passed"] for each in run.json["contracts"]] == [True, False]
    assert shop.check("specs/open.spec.md").code == shop.check("specs/finished.spec.md").code == 1
    shop.replace(TESTS, LARGE, "")
    assert "test_large passed at the base, and does not now" in shop.owed("check").stdout
    assert shop.check().code == 1


def test_a_killed_check_leaves_the_tree_as_it_was(shop, tmp_path):
    mark = tmp_path / "in-the-copy"
    shop.replace(CODE, "return 5", "return 2 + 3")
    waiting = (
        f"if os.getcwd() != {str(shop.root)!r}:\n    open({str(mark)!r}, 'w').close()\n    time.sleep(60)"
    )
    shop.write("conftest.py", f"import os, time\n{waiting}\n")
    before = shop.git("diff")
    with subprocess.Popen([SCRIPTS / "owed", "check"], cwd=shop.root, env=shop.env) as gate:
        while not mark.exists() and gate.poll() is None:
            time.sleep(0.05)
        os.kill(gate.pid, signal.SIGKILL)
    assert (gate.returncode, shop.git("diff")) == (-signal.SIGKILL, before)


def test_new_tests_that_wait_for_the_work_or_that_new_settings_hide_block(shop):
    shop.write("pytest.ini", "[pytest]\naddopts = -m 'not slow'\nmarkers = slow\n")
    shop.merge()
    red = "():\n    assert fee(5000) == 300"
    shop.write(
        "conftest.py",
        """
        collect_ignore = ["tests/test_ignored.py"]
        def pytest_collection_modifyitems(items):
            items[:] = [each for each in items if each.name != "test_dropped"]
        """,
    )
    shop.write("tests/test_ignored.py", f"from shop.fees import fee\ndef test_ignored{red}\n")
    shop.append(CODE, "def cap(amount):\n    raise NotImplementedError")
    for text in (
        f"import shop.fees\ndef test_dropped{red}",
        f"@pytest.mark.skipif(not hasattr(shop.fees, 'rebate'), reason='')\ndef test_name{red}",
        "def test_module():\n    pytest.importorskip('shop.rebates')",
        "def test_later():\n    pytest.skip('later')\n    assert fee(5000) is None",
        "def test_stub():\n    with pytest.raises(Exception):\n        shop.fees.cap(5000)",
        "class TestFee:\n    def test_hidden(self):\n        assert fee(1) == 0\nclass TestFee:\n    pass",
        f"@pytest.mark.slow\ndef test_slow{red}",
        "def test_package():\n    pytest.importorskip('no_such_package.part')",
    ):
        shop.append(TESTS, text)
    found = {}
    for each in shop.check().json["findings"]:
        found.setdefault(each["code"], set()).update(name.rpartition("test_")[2] for name in each["tests"])
    assert found == {
        "test-skipped": {"ignored", "dropped", "name", "module", "later"},
        "test-cannot-fail": {"stub", "hidden"},
        "skipped-at-base": {"slow", "package"},
        "untested": set(),
    }
