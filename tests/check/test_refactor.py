"""`owed check --refactor`: slips that the tests miss, beside refactors that change nothing."""

from support import need

CODE, TESTS = "shop/fees.py", "tests/test_fees.py"
CART = """
class Cart:
    def __init__(self):
        self.prices = [3, 4]

    def add(self, price, times=1):
        if times > 10:
            raise ValueError("too many")
        self.prices += [price] * times

def stamp(name):
    return name + str(__import__("time").time())

def unused(amount):
    return amount
"""
CART_TEST = """
def test_cart():
    from shop.fees import Cart, stamp
    cart = Cart()
    cart.add(5)
    assert sum(cart.prices) == 12 and stamp("a")
"""


def found(run, code):
    return {each["symbol"]: each["message"] for each in run.json["findings"] if each["code"] == code}


def test_slips_in_a_function_and_a_method_are_shown_by_their_smallest_calls(shop):
    need("bwrap")
    shop.append(CODE, CART)
    shop.append(TESTS, CART_TEST)
    shop.merge()
    shop.replace(CODE, "return amount // 10", "return round(amount / 10)")
    shop.replace(CODE, "times > 10", "times >= 10")
    shop.replace(CODE, "name.strip().lower()", "name.lower().strip()")
    shop.replace(CODE, "name + str(", "name + repr(")
    shop.replace(CODE, "    return amount\n", "    return +amount\n")
    run = shop.check("--refactor")
    assert run.blocking == ["behaviour-changed"]
    differences = found(run, "behaviour-changed")
    assert differences.keys() == {"fee", "Cart::add"}
    assert differences["Cart::add"].endswith("add(<Cart>, 5, times=10)")
    assert found(run, "not-compared").keys() == {"unused"}


def test_calls_that_get_other_objects_on_each_side_are_not_paired(shop):
    need("bwrap")
    shop.append(CODE, CART + "def fill(first, second):\n    first.add(1)\n    second.add(1)")
    test = "from shop.fees import Cart, fill\n    a, b = Cart(), Cart()\n    b.add(9)\n    fill(a, b)"
    shop.append(TESTS, f"def test_fill():\n    {test}\n    assert a.prices[-1] == 1")
    shop.merge()
    shop.replace(CODE, "first.add(1)\n    second.add(1)", "second.add(1)\n    first.add(1)")
    shop.replace(CODE, "[price] * times", "times * [price]")
    assert shop.check("--refactor").blocking == []


def test_guessed_arguments_cannot_write_outside_the_copy(shop, tmp_path):
    need("bwrap")
    outside = tmp_path / "outside"
    outside.mkdir()
    shop.replace(
        CODE,
        "    return name.",
        f"    if name != 'Tea':\n        open({str(outside / 'f')!r}, 'w')\n    return name.",
    )
    assert "raises OSError" in shop.owed("check", "--refactor").stdout
    assert not any(outside.iterdir())


def test_javascript_functions_arrows_and_methods_are_compared(branch):
    need("bwrap", "node")
    branch.write("package.json", '{"scripts": {"test": "node --test"}}')
    branch.write(
        "text.js",
        """
        function half(n) { return Math.floor(n / 2); }
        const first = (items) => items.slice(0, 1);
        class Name { constructor() { this.end = "!"; } loud(text) { return text.toUpperCase() + this.end; } }
        module.exports = { half, first, Name };
        """,
    )
    branch.write(
        "text.test.js",
        """
        const assert = require("assert"), { half, first, Name } = require("./text");
        require("node:test")("all", () =>
          assert.deepEqual([half(8), first([1, 2]), new Name().loud("a")], [4, [1], "A!"]));
        """,
    )
    branch.start()
    branch.replace("text.js", "Math.floor(n / 2)", "Math.ceil(n / 2)")
    branch.replace("text.js", "items.slice(0, 1)", "[items[0]]")
    branch.replace("text.js", "text.toUpperCase() + this.end", "`${text.toUpperCase()}${this.end}`")
    run = branch.check("--refactor")
    assert found(run, "behaviour-changed") == {
        "half": "half behaves differently: half(1)",
        "first": "first behaves differently: first([])",
    }
    assert not found(run, "not-compared")


def test_private_state_may_change_shape_and_a_renamed_function_must_keep_its_helpers_error(shop):
    need("bwrap")
    shop.append(
        CODE,
        "class Bag:\n    def __init__(self):\n        self._rows = []\n"
        "    def put(self, n):\n        self._rows.append([n])\n        return len(self._rows)\n"
        "def _check(n):\n    if n < 0:\n        raise ValueError(n)\n"
        "def double(n):\n    _check(n)\n    return n * 2",
    )
    shop.append(TESTS, "from shop.fees import *\ndef test_bag():\n    assert Bag().put(double(4)) == 1")
    shop.merge()
    shop.replace(CODE, "append([n])", "append({'n': n})")
    shop.replace(CODE, "def double(n):\n    _check(n)", "def twice(n):")
    shop.replace(TESTS, "double", "twice")
    run = shop.check("--refactor")
    assert (run.blocking, found(run, "behaviour-changed").keys()) == (["behaviour-changed"], {"twice"})


def test_values_inside_standard_types_lengths_and_computed_bounds_are_varied(shop):
    need("bwrap")
    shop.append(
        CODE,
        "def is_late(wait):\n    return wait.total_seconds() > 24 * 60\n"
        "def is_short(code):\n    return len(code) < 17\n"
        "def is_bulk(items):\n    return len(items) > 40\n"
        "def capped(amount, most=None):\n    return amount if most is None or amount < most else -1",
    )
    shop.append(
        TESTS,
        "from datetime import timedelta\nfrom shop.fees import *\ndef test_new():\n"
        "    assert is_short(b'ab') and not is_late(timedelta(seconds=5)) and not is_bulk(range(3))\n"
        "    assert capped(7) == 7 and capped(1, most=7) == 1",
    )
    shop.merge()
    for old in ("> 24", "< 17", "> 40", "< most"):
        shop.replace(CODE, old, old.replace(" ", "= "))
    differences = found(shop.check("--refactor"), "behaviour-changed")
    assert differences.keys() == {"is_late", "is_short", "is_bulk", "capped"}
    assert differences["is_late"].endswith("is_late(<timedelta 1440.0>)")


def test_what_a_decorator_hides_or_no_caller_passes_is_no_difference(shop):
    need("bwrap")
    shop.append(
        CODE,
        "def as_flag(check):\n    return lambda *args: bool(check(*args))\n"
        "@as_flag\ndef is_code(text):\n    return text.isdigit() or None\n"
        "@as_flag\ndef is_long(text):\n    return len(text) > 9\n"
        "def has_dot(text, at):\n    return text[at : at + 1] == '.'\n"
        "def is_hidden(text):\n    return has_dot(text, 0)",
    )
    test = "assert is_code('1') and not is_long('a') and is_hidden('.a.')"
    shop.append(TESTS, f"from shop.fees import *\ndef test_new():\n    {test}")
    shop.merge()
    shop.replace(CODE, " or None", "")
    shop.replace(CODE, "> 9", ">= 9")
    shop.replace(CODE, "text[at : at + 1] == '.'", "text.startswith('.', at)")
    assert found(shop.check("--refactor"), "behaviour-changed").keys() == {"is_long"}


def test_a_rare_path_of_a_private_method_and_an_option_that_no_test_sets_are_compared(shop):
    need("bwrap")
    shop.append(
        CODE,
        "class Reader:\n    depth = 0\n    def _take(self, token):\n        if token.is_open:\n"
        "            self.depth += 1\n    def read(self, tokens):\n        list(map(self._take, tokens))\n"
        "def fits(size, most=None):\n    return most is None or size < most\n"
        "def _pairs(text):\n    return list(enumerate(text))\n"
        "def places(text):\n    return dict(_pairs(text))",
    )
    shop.append(
        TESTS,
        "from types import SimpleNamespace as Token\nfrom shop.fees import *\ndef test_new():\n"
        "    Reader().read(Token(is_open=at == 150) for at in range(200))\n"
        "    assert fits(3) and places('a')",
    )
    shop.merge()
    shop.replace(CODE, "+= 1", "+= 2")
    shop.replace(CODE, "size < most", "size <= most")
    shop.replace(CODE, "list(enumerate(text))", "enumerate(text)")
    differences = found(shop.check("--refactor"), "behaviour-changed")
    assert differences.keys() - {"Reader::read"} == {"Reader::_take", "fits"}
