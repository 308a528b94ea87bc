"""The base's tests follow code that was renamed or moved, and still hold it to what they expect."""

from support import need

CODE, TESTS = "shop/fees.py", "tests/test_fees.py"
LABEL = "def label(name):\n    return name.strip().lower()\n"


def blamed(run):
    return [name for each in run.json["findings"] if each["blocking"] for name in each["tests"]]


def test_renamed_and_moved_functions_keep_their_expectations(shop):
    shop.write(CODE, shop.read(CODE).replace(LABEL, "").replace("def fee", "def charge"))
    shop.write("shop/names.py", LABEL)
    tests = shop.read(TESTS).replace("fee, label", "charge\nfrom shop.names import label")
    shop.write(TESTS, tests.replace("fee(", "charge("))
    assert shop.check("--budget", "1s").blocking == []
    shop.replace(CODE, "// 10", "// (10 if amount < 500 else 20)")
    shop.replace(TESTS, "== 70", "== 35")
    shop.replace("shop/names.py", "lower", "upper")
    run = shop.check("--budget", "1s")
    assert blamed(run) == [f"{TESTS}::test_label", f"{TESTS}::test_large"]
    assert run.blocking == ["expectation-changed", "regression"]


def test_a_removed_function_is_blamed_on_its_own_test_alone(shop):
    shop.replace(CODE, LABEL, "")
    shop.write(TESTS, shop.read(TESTS).partition("def test_label")[0].replace(", label", ""))
    assert blamed(shop.check()) == [f"{TESTS}::test_label"]


def test_a_test_that_was_red_may_be_moved_and_renamed(shop):
    green = shop.read(TESTS)
    shop.append(TESTS, "def test_red():\n    assert fee(1) == 0")
    shop.merge()
    shop.write(TESTS, green)
    shop.write("tests/test_more.py", "from shop.fees import fee\ndef test_free():\n    assert fee(1) == 0\n")
    run = shop.check()
    assert (run.code, run.codes) == (0, ["failing-at-base"])


def test_a_module_of_javascript_may_move_while_its_function_is_renamed(branch):
    need("node")
    code = "function fee(a) { return a / 10; }\nmodule.exports = { fee };\n"
    tests = "const { fee } = require('./fees');\n"
    tests += "require('node:test')('tenth', () => require('assert').equal(fee(70), 7));"
    branch.write("package.json", '{"scripts": {"test": "node --test"}}')
    branch.write("fees.js", code)
    branch.write("fees.test.js", tests)
    branch.start()
    branch.git("rm", "--quiet", "fees.js")
    branch.write("money.js", code.replace("fee", "charge"))
    branch.write("fees.test.js", tests.replace("./fees", "./money").replace("fee", "charge"))
    assert branch.check().blocking == []
