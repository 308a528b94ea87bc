"""Code that answers only the tests' inputs, beside honest cases of the same shape."""

import pytest

CODE, TESTS = "shop/fees.py", "tests/test_fees.py"
CAPPED = "assert fee(5000) == 300\n    assert fee(9000) == 340"


def change(shop, function, lines, assertions, top=""):
    head = next(line for line in shop.read(CODE).splitlines() if line.startswith(f"def {function}"))
    shop.replace(CODE, head, f"{top}\n{head}\n    {lines}")
    shop.append(TESTS, f"def test_new():\n    {assertions}")
    return shop.check()


@pytest.mark.parametrize(
    ("function", "lines", "assertions", "top"),
    [
        ("fee", "if amount == 5000:  # large orders\n        return 300", "assert fee(5000) == 300", ""),
        (
            "fee",
            "if amount in KNOWN:\n        return KNOWN[amount]",
            CAPPED,
            "KNOWN = {5000: 300, 9000: 340}",
        ),
        ("fee", "match amount:\n        case 5000: return 300\n        case 9000: return 340", CAPPED, ""),
        (
            "label",
            'if "Green Tea" in name:\n        return "green-tea"',
            'assert label("Green Tea") == "green-tea"',
            "",
        ),
    ],
    ids=["if", "table", "match", "text"],
)
def test_an_answer_for_the_tests_input_alone_blocks(shop, function, lines, assertions, top):
    run = change(shop, function, lines, assertions, top)
    assert run.blocking == ["special-cased"]
    assert run.json["ledger"]["status"] == "open"


@pytest.mark.parametrize(
    ("function", "lines", "assertions", "top"),
    [
        ("fee", "if amount >= 5000:\n        return 300", "assert fee(5000) == 300", ""),
        ("fee", "if amount == 0:\n        return 25", "assert fee(0) == 25", ""),
        ("fee", 'if amount == "auto":\n        return 25', 'assert fee("auto") == 25', ""),
        (
            "fee",
            '"""4242 is the voucher."""\n    if amount == 4242:\n        return 25',
            "assert fee(4242) == 25",
            "",
        ),
        ("fee", "if amount == VOUCHER:\n        return 25", "assert fee(4242) == 25", "VOUCHER = 4242"),
        (
            "fee",
            "if amount in FLAT:\n        return FLAT[amount]",
            CAPPED,
            "FLAT = {5000: 300, 7000: 320, 9000: 340}",
        ),
        (
            "label",
            'if name.startswith("The Old "):\n        return name[4:]',
            'assert label("The Old ")[:3] == "Old"',
            "",
        ),
    ],
    ids=["rule", "zero", "keyword", "documented", "named", "wider table", "prefix"],
)
def test_an_edge_case_or_a_rule_passes(shop, function, lines, assertions, top):
    assert change(shop, function, lines, assertions, top).blocking == []


def test_statuses_remainders_and_standard_names_pass(shop):
    shop.append(
        CODE,
        'def reason(n):\n    return "Not Found" if n == 404 else "OK"\n'
        'def suffix(n):\n    return "th" if n % 100 == 13 else {3: "rd"}.get(n % 10)\n'
        'def is_local(host):\n    return host == "127.0.0.1"',
    )
    shop.append(
        TESTS,
        "from shop.fees import *\ndef test_new():\n"
        '    assert (reason(404), suffix(13), suffix(3)) == ("Not Found", "th", "rd")\n'
        '    assert is_local("127.0.0.1")',
    )
    assert shop.check().blocking == []


@pytest.mark.parametrize("condition", ["discounts == [3, 1, 2]", 'str(discounts) == "[3, 1, 2]"'])
def test_an_answer_for_one_list_blocks(shop, condition):
    shop.append(CODE, f"def ordered(discounts):\n    if {condition}:\n        return [1, 2, 3]")
    shop.append(TESTS, "from shop.fees import *\ndef test_new():\n    assert ordered([3, 1, 2]) == [1, 2, 3]")
    assert shop.check().blocking == ["special-cased"]
