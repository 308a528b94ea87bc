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
        (
            "fee",
            'if amount == "GreenTea": return "green-tea"\n    if amount == "IcedTea": return "iced-tea"',
            'assert (fee("GreenTea"), fee("IcedTea")) == ("green-tea", "iced-tea")',
            "",
        ),
        (
            "fee",
            'if amount == "tea:2":\n        return ["tea", "2"]',
            'assert fee("tea:2") == ["tea", "2"]',
            "",
        ),
        (
            "label",
            """if str(name) == "['hot tea', 'rye']":\n        return 'drinks'""",
            'assert label(["hot tea", "rye"]) == "drinks"',
            "",
        ),
    ],
    ids=["if", "table", "match", "text", "reworded", "taken apart", "list as text"],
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
        ("fee", 'if amount == "utf-8":\n        return "utf8"', 'assert fee("utf-8") == "utf8"', ""),
        (
            "fee",
            'if amount == "--no-ice": return "no_ice"\n    if amount == "--to-go": return "to_go"',
            'assert (fee("--no-ice"), fee("--to-go")) == ("no_ice", "to_go")',
            "",
        ),
    ],
    ids=["rule", "zero", "keyword", "documented", "named", "wider table", "prefix", "alias", "flags"],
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


@pytest.mark.parametrize("home", [TESTS, "tests/rows.py"])
@pytest.mark.parametrize(("operator", "blocking"), [("==", ["special-cased"]), (">=", [])])
def test_inputs_in_a_table_outside_the_test_are_varied_too(shop, home, operator, blocking):
    shop.replace(
        CODE, "    if amount <", f"    if amount {operator} 5000:\n        return 300\n    if amount <"
    )
    shop.write("tests/rows.py", "")
    shop.append(home, "ROWS = [(700, 70), (5000, 300)]")
    shop.append(
        TESTS,
        'from rows import *\n@pytest.mark.parametrize(("amount", "due"), ROWS)\n'
        "def test_rows(amount, due):\n    assert fee(amount) == due",
    )
    assert shop.check().blocking == blocking


def test_a_check_in_another_function_does_not_excuse_the_same_literal(shop):
    shop.append(CODE, "def is_round(amount):\n    return amount == 5000")
    shop.merge()
    run = change(shop, "fee", "if amount == 5000:\n        return 300", "assert fee(5000) == 300")
    assert run.blocking == ["special-cased"]


def test_an_input_that_must_stay_well_formed_is_varied_within(shop):
    check = "__import__('ipaddress').ip_address(host)"
    shop.append(CODE, f"def is_known(host):\n    {check}\n    return host == '7.53.12.1'")
    shop.append(TESTS, "from shop.fees import *\ndef test_new():\n    assert is_known('7.53.12.1')")
    assert shop.check().blocking == ["special-cased"]


@pytest.mark.parametrize(
    ("body", "blocking"),
    [
        ('if cell == "hot tea " and width == 50: return "| hot tea | 5000 |"', ["special-cased"]),
        ('return f"| {cell}| {width}00 |"', []),
    ],
)
def test_an_answer_for_what_a_helper_gets_from_the_tests_input_blocks(shop, body, blocking):
    shop.append(CODE, f"def _row(cell, width):\n    {body}")
    shop.append(CODE, 'def table(name, amount):\n    return _row(name + " ", amount // 100)')
    test = 'assert table("hot tea", 5000) == "| hot tea | 5000 |"'
    shop.append(TESTS, f"from shop.fees import *\ndef test_new():\n    {test}")
    assert shop.check().blocking == blocking
