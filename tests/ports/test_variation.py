import json
import os
import re
import shutil
import subprocess
import sys
from itertools import islice
from random import Random

import pytest

from owed.contract.load import load_contract
from owed.contract.values import parse_request
from owed.ports.cases import make_program
from owed.ports.documented.flags import flags_in, manual_as_help
from owed.ports.exploration.scope import seeds_of
from owed.ports.exploration.search import Variations
from owed.ports.kinds.command.probes import CommandProbe as Probe
from owed.ports.kinds.service.probes import RequestProbe
from owed.ports.variation.probe import Flag, line_of, out_of_scope, simpler, used_in
from support import contract, need

FLAGS = (
    *(Flag((f"-{letter}",)) for letter in "abcdefghijlmnopqrsuvw"),
    Flag(("-k", "--key"), "required", "N"),
    Flag(("-t",), "required", "SEP"),
    Flag(("--help",)),
    Flag(("-V",), description="print version information"),
)


def tries(seed, count=500, *, number=0, narrow=False):
    return list(islice(iter(Variations([seed], FLAGS, number, narrow=narrow).next, None), count))


def written(tmp_path, body):
    path = tmp_path / "a.spec.md"
    path.write_text(contract(f"## Completion Criteria\n\n{body}"))
    return load_contract(path)


def noise(random):
    pieces = [b"%", b"\\", b"'", b"`", b"-", b"\n", b"$(x)", b'"', b"7", b"<!--", b" ", "é日\u2028".encode()]
    some = (random.choice([*pieces, random.randbytes(2)]) for _ in range(random.randrange(6)))
    return b"".join(each * random.choice((1, 1, 1, 2, 300)) for each in some)


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_a_line_parses_back_and_delivers_exactly_its_bytes(tmp_path, shell):
    need(shell)
    random = Random(1)
    probes = [
        Probe(
            arguments=tuple(os.fsdecode(noise(random).replace(b"\0", b"")) for _ in range(2)),
            stdin=noise(random),
            stdin_is_file=random.random() < 0.2,
            files=((random.choice(("a b", "-d/é'")), noise(random)),),
        )
        for _ in range(80)
    ]
    lines = [line_of(probe, "show") for probe in probes]
    parsed = written(tmp_path, "Scenario: all\n" + "".join(f"  Run: {line}\n" for line in lines))
    assert [case.text for case in parsed.scenarios[0].cases] == lines

    show = """show() { printf '%s\\0' "$@"; cat - "./$file"; }\n"""
    script = show + "".join(
        f'file="{p.files[0][0]}"; {line}\n' for p, line in zip(probes, lines, strict=True)
    )
    (tmp_path / "script").write_text(script)
    env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "LC_ALL": "C.UTF-8"}
    ran = subprocess.run([shell, "script"], cwd=tmp_path, env=env, input=b"", capture_output=True, check=True)
    assert ran.stdout == b"".join(
        b"".join(os.fsencode(word) + b"\0" for word in p.arguments) + p.stdin + p.files[0][1] for p in probes
    )


def test_a_very_long_line_is_written_briefly():
    assert len(line_of(Probe(stdin=b"x" + b"ab" * 50_000 + b"\n"), "wc")) < 100


HELPS = {
    "gnu": "  -q, --quiet    less, as with\n                   -z too\n  -n, --num=NUM  how many\n",
    "busybox": "Usage: x [-q]\n\n\t-q\tSay less\n\t-n N[bkm]\tHow many\n",
    "clap": "Options:\n  -q, --quiet\n          Say less\n\n  -n, --num <NUM>\n          How many\n",
    "argparse": "usage: x [-q] [-n N]\n\n  -q, --quiet  say less\n  -n N, --num N\n               how many\n",
    "go": "Usage of x:\n  -q\tsay less\n  -n int\n    \thow many (default 1)\n",
    "synopsis": "usage: x [-q] [-n count] file\n",
    "man": manual_as_help('.TP\n\\fB\\-q\\fR\nsay less\n.TP\n.BI \\-n " num"\nhow many\n'),
    "mdoc": manual_as_help(".It Fl q\nsay less\n.It Fl n Ar count\nhow many\n"),
}


@pytest.mark.parametrize("style", HELPS)
def test_flags_are_read_from_each_style_of_help(style):
    assert [(each.spellings[0], each.value) for each in flags_in(HELPS[style])] == [
        ("-q", None),
        ("-n", "required"),
    ]


def test_choices_and_optional_values_are_read():
    text = "  --color[=WHEN]  paint [possible values: on, off]\n  --mode {a,b}  how\n"
    assert [(each.value, each.choices) for each in flags_in(text)] == [
        ("optional", ("on", "off")),
        ("required", ("a", "b")),
    ]


def test_bundled_flags_are_seen_and_values_are_not_taken_for_flags():
    used = used_in(("-abk", "-c", "-t-d", "--", "-e"), FLAGS)
    assert sorted(each.spellings[0] for each in used) == ["-a", "-b", "-k", "-t"]


def test_only_flags_that_out_of_scope_names_are_out_of_scope(tmp_path):
    parsed = written(tmp_path, "Scenario: a\n  Run: x\n\n## Out of Scope\n\n- `--key=N`, -a/-b and plan-c\n")
    assert sorted(each.spellings[0] for each in out_of_scope(parsed, FLAGS)) == ["-a", "-b", "-k"]


def test_seeds_are_what_the_program_received(tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given/poem").write_text("b\na\n")
    parsed = written(
        tmp_path,
        "Scenario: chained\n  Files: given\n  Run: X=1 head -n $((0 + 1)) poem | head 2>&1\n"
        'Scenario: stopped\n  Signal: INT after 1ms\n  Run: head "x"\n',
    )
    original = make_program(shutil.which("head"), name="head", root=tmp_path)
    seeds = seeds_of(parsed, original, sandboxed=False)
    assert sorted((each.arguments, each.stdin, each.variables) for each in seeds) == [
        ((), b"b\n", ()),
        (("-n", "1", "poem"), b"", (("X", "1"),)),
    ]
    assert {(each.scenario, each.files) for each in seeds} == {("chained", (("poem", b"b\na\n"),))}


def sort(probe, slip=""):
    """A small `sort`, with one slip or none."""
    data, given, words = probe.stdin, {}, list(probe.arguments)
    while words:
        word = words.pop(0)
        if word in ("-k", "-t") and words:
            given[word] = words.pop(0)
        elif word in ("-r", "-u", "-f", "-n", "-b", "-s"):
            given[word] = ""
        elif word in dict(probe.files):
            data += dict(probe.files)[word]
        else:
            return 1 if slip == ("usage" if word.startswith("-") else "missing") else 2
    given.pop(slip, None)
    data = {
        "ascii": data.decode("ascii", "ignore").encode(),
        "utf8": data.decode(errors="replace").encode(),
        "crlf": data.replace(b"\r\n", b"\n"),
        "nul": data.partition(b"\0")[0],
        "unended": data[: data.rfind(b"\n") + 1],
    }.get(slip, data)
    lines = data.removesuffix(b"\n").split(b"\n") if data or slip == "empty" else []
    lines = {
        "blank": list(filter(None, lines)),
        "repeats": list(dict.fromkeys(lines)),
        "long": [line[:65536] for line in lines],
        "strip": [line.strip(b" ") for line in lines],
        "many": lines[:1000],
    }.get(slip, lines)

    def key(line):
        if given.get("-k", "").isdigit():
            line = b"".join(line.split(given.get("-t", "").encode() or None)[int(given["-k"]) - 1 :])
        line = line.lstrip() if "-b" in given else line
        if "-n" in given:
            return int(re.match(rb"\d{0,9}", line)[0] or 0)
        return line.lower() if "-f" in given or slip == "case" else line

    lines.sort(key=lambda line: (key(line), b"" if "-s" in given else line), reverse="-r" in given)
    return list(dict.fromkeys(lines)) if "-u" in given else lines


SLIPS = (
    "ascii utf8 crlf nul unended empty blank repeats long strip many case usage missing "
    "-r -u -f -n -b -k -t -s"
)


@pytest.mark.parametrize("number", range(3))
def test_500_tries_from_one_happy_case_hit_every_typical_slip(number):
    probes = tries(Probe(stdin=b"b\na\n"), number=number)
    assert len(set(probes)) == 500
    assert [slip for slip in SLIPS.split() if all(sort(p, slip) == sort(p) for p in probes)] == []


def test_guesses_ask_for_no_help_and_name_no_path_outside_the_folder():
    words = {
        word
        for probe in tries(Probe(arguments=("x", "f"), files=(("f", b"a\n"),)), 3000)
        for word in probe.arguments
    }
    assert "-a" in words
    assert not [word for word in words if word in ("--help", "-V") or word.startswith(("/", "../"))]


def test_the_same_seed_gives_the_same_probes_whatever_the_hash_seed():
    code = (
        "from owed.ports.exploration.search import *\n"
        "from owed.ports.kinds.command.probes import CommandProbe as Probe\n"
        "for narrow in (False, True):\n"
        "    flags = {Flag((f'-{c}',)) for c in 'abc'}\n"
        "    v = Variations([Probe(stdin=b'b 1\\na 2\\n')], flags, 3, narrow=narrow)\n"
        "    print([v.next() for _ in range(600)])"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": each})
        for each in "12"
    )
    assert first == second


def test_narrow_text_keeps_its_flags_classes_order_and_columns():
    seed = Probe(arguments=("-k", "2", "fig"), stdin=b"name,age\nann,31\nbob,7\nfig,12\n")
    probes = tries(seed, 100, narrow=True)
    assert len(probes) == 100
    for probe in probes:
        assert probe.arguments == seed.arguments
        assert re.fullmatch(rb"name,age\n(?:[a-z]+,[1-9]\d?\n)+", probe.stdin)
        rows = probe.stdin.splitlines()[1:]
        assert rows == sorted(set(rows))
        assert b"fig," in probe.stdin
    assert len({probe.stdin.count(b"\n") for probe in probes}) > 1


@pytest.mark.parametrize("layout", [{"indent": 2}, {"separators": (",", ":")}])
def test_narrow_json_keeps_its_keys_types_and_layout(layout):
    text = json.dumps({"id": 250, "tags": ["ab\n", "cd"], "sizes": [1, 5, 30], "ok": True}, **layout)
    probes = tries(Probe(arguments=(".id",), stdin=text.encode()), 50, narrow=True)
    assert len(probes) == 50
    for probe in probes:
        value = json.loads(probe.stdin)
        assert (list(value), value["ok"], probe.arguments) == (["id", "tags", "sizes", "ok"], True, (".id",))
        assert 100 <= value["id"] <= 250
        assert value["sizes"] == sorted(value["sizes"])
        assert json.dumps(value, **layout).encode() == probe.stdin


def test_narrow_varies_data_in_arguments_but_no_command_file_or_program():
    probes = tries(Probe(arguments=("add", "-k", "2", "notes.txt", "s/a/b/", "40", "milk")), 30, narrow=True)
    assert {probe.arguments[:5] for probe in probes} == {("add", "-k", "2", "notes.txt", "s/a/b/")}
    assert all(len({probe.arguments[at] for probe in probes}) > 5 for at in (5, 6))


def test_narrow_dates_stay_dates():
    lines = {probe.stdin for probe in tries(Probe(stdin=b"2020-12-31 23:59 up"), 40, narrow=True)}
    assert len(lines) == 40
    assert all(re.fullmatch(rb"(?:199|20[0-2])\d-12-31 23:59 [a-z]+", line) for line in lines)


def test_narrow_ends_when_there_is_nothing_to_vary():
    assert tries(Probe(arguments=("-a",)), narrow=True) == []


def test_requests_vary_in_method_path_and_body_and_stay_requests():
    seed = RequestProbe(requests=('POST /items {"name":"pen"}', "GET /items/1?q=pen\nAccept: text/plain"))
    requests = [parse_request(text) for probe in tries(seed, 800) for text in probe.requests]
    assert {"DELETE", "HEAD"} <= {each.method for each in requests}
    assert {"/items/", "/items/999?q=pen"} <= {each.path for each in requests}
    assert {b'{"name":null}', b"{}", b""} <= {each.body for each in requests}
    for probe in tries(seed, 20, narrow=True):
        stored, asked = map(parse_request, probe.requests)
        assert asked.path == f"/items/1?q={json.loads(stored.body)['name']}"


@pytest.mark.parametrize(
    ("probe", "holds", "line"),
    [
        (
            Probe(arguments=("-ab", "-k", "2"), stdin="x\ncafé au lait\ny\n".encode()),
            lambda p: "é".encode() in p.stdin,
            "printf 'é\\n' | x",
        ),
        (
            Probe(stdin=b'{"a":[1,{"b":[null,2]}]}'),
            lambda p: re.fullmatch(rb"[\[{].*null.*[}\]]", p.stdin),
            "printf '[null]' | x",
        ),
        (
            Probe(stdin=b"a" * 5000),
            lambda p: len(p.stdin) > 4096,
            "printf 'a%.0s' $(seq 4097) 2>/dev/null | x",
        ),
        (
            RequestProbe(requests=("GET /", "PUT /a?b=1&c=2 x=1")),
            lambda p: "c=2" in p.requests[-1],
            "PUT /a?c=2",
        ),
    ],
)
def test_shrinking_ends_at_a_minimal_case(probe, holds, line):
    while smaller := next(filter(holds, simpler(probe)), None):
        probe = smaller
    assert line_of(probe, "x") == line


def test_a_flag_written_together_with_its_value_is_no_spelling():
    page = ".IP\n\\fB\\-Ldirectory\\fR / \\fB\\-L directory\\fR:\n.IP\nPrepend it to the search list.\n"
    assert [(each.spellings, each.value) for each in flags_in(manual_as_help(page))] == [
        (("-L",), "required")
    ]
