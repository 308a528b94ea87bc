import shutil
import subprocess

import pytest

import ports_support
from owed.ports.sandbox import obstacle
from support import SPEC, need

# Quotes each line. Every planted slip is one edit of it.
QUOTE = r"""#!/bin/sh
mark='>'
for word; do case $word in
  --help) printf 'Usage: quote [OPTION]...\n  -b, --bang  use a bang\n  -s, --star  use a star\n'; exit;;
  -b|--bang) mark='!';;
  -s|--star) mark='*';;
  *) echo "quote: cannot use $word" >&2; exit 2;;
esac; done
LC_ALL=C exec sed -e '#FIRST' -e "s/^/$mark /"
"""
HAPPY = "## Completion Criteria\n\nScenario: plain\n  Run: printf 'pear\\nfig\\n' | quote\n"


def first(*commands):
    return "#FIRST", "' -e '".join(commands)


SLIPS = {
    "empty lines": first("/^$/d"),
    "repeated lines": ("LC_ALL=C exec sed", "uniq | LC_ALL=C sed"),
    "case": first("s/[A-Z]/\\L&/g"),
    "non-ASCII bytes": first("s/[\\x80-\\xff]/?/g"),
    "line ends": first("s/\\r$//"),
    "a final newline": first("$a\\"),
    "long lines": first("s/^\\(.\\{1000\\}\\).*/\\1/"),
    "the status of errors": ("exit 2", "exit 1"),
    "an ignored flag": ("mark='*'", ":"),
    "the wording of errors": ("cannot use", "what is"),
}


@pytest.fixture
def sandbox():
    need("bwrap")
    if cause := obstacle(strict=True):
        pytest.skip(cause)


def edited(*edits):
    text = QUOTE + "# a port\n"
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def pair(project, port, original=QUOTE, body=HAPPY, front=""):
    project.write("old/quote", original).chmod(0o755)
    project.write("new/quote", port).chmod(0o755)
    project.spec(body, f"original: ./old/quote\nrebuild: ./new/quote\n{front}")


def explore(project, *arguments, **options):
    return project.owed("explore", SPEC, "--format", "json", *arguments, **options)


def shows(project, line, text):
    """What a user sees who runs a reported line, with `text` as the program."""
    project.write("by-hand/quote", text).chmod(0o755)
    env = {**project.env, "PATH": f"{project.root}/by-hand:{project.env['PATH']}"}
    done = subprocess.run(
        ["sh", "-c", line], cwd=project.root / "by-hand", env=env, input=b"", capture_output=True, check=False
    )
    return done.returncode, done.stdout, done.stderr


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("cases", "names"),
    [
        (96, ("empty lines", "case", "line ends", "long lines", "the status of errors")),
        (96, ("repeated lines", "non-ASCII bytes", "an ignored flag", "the wording of errors")),
        (24, ("a final newline",)),
    ],
    ids=["five slips", "four more", "one that hides others"],
)
def test_each_planted_slip_is_found_from_one_happy_case_and_gets_a_finding_of_its_own(project, cases, names):
    commands = [SLIPS[name][1] for name in names if SLIPS[name][0] == "#FIRST"]
    pair(project, edited(first(*commands), *(SLIPS[name] for name in names if SLIPS[name][0] != "#FIRST")))
    run = explore(project, "--cases", cases)
    assert run.code == 1, run
    lines = [each["run"] for each in run.json["differences"]]
    blamed = [
        [name for name in names if shows(project, line, edited(SLIPS[name])) != shows(project, line, QUOTE)]
        for line in lines
    ]
    assert [name for name in names if [name] not in blamed] == [], lines
    assert all(blamed) and len(lines) <= len(names) + 2, lines
    assert all("\n" not in line and len(line) < 120 for line in lines), lines


@pytest.mark.usefixtures("sandbox")
def test_a_faithful_port_shows_none_in_500_cases_and_is_built_once(project):
    pair(project, edited(("mark", "sign")), front="build: echo built >> builds")
    run = project.owed("explore", SPEC)
    assert run.code == 0 and "none in 500 cases" in run.stdout and "equivalent" not in run.stdout, run
    assert "--bang --star" in run.stdout, run
    assert project.read("builds") == "built\n"


@pytest.mark.usefixtures("sandbox")
def test_one_seed_gives_one_result_at_any_number_of_jobs(project):
    pair(project, edited(SLIPS["case"], SLIPS["an ignored flag"]))
    one, three = (explore(project, "--cases", 48, "--seed", 7, "--jobs", jobs).json for jobs in (1, 3))
    assert one == three and one["cases"] == 48 and one["differences"]
    assert {"run", "dimension", "diff", "obligation"} <= one["differences"][0].keys()


@pytest.mark.usefixtures("sandbox")
def test_the_contracts_terms_scope_and_deviations_are_respected(project):
    port = edited(SLIPS["the wording of errors"], SLIPS["an ignored flag"], ("mark='!'", "mark='?'"))
    deviation = "\nScenario: ours\n  Run: echo a | quote -b\n  Expect: ? a\n"
    body = f"{HAPPY}  Mask: cannot use|what is\n{deviation}\n## Out of Scope\n\n- `--star`\n"
    pair(project, port, body=body)
    run = explore(project, "--cases", 100)
    assert run.code == 0 and "`ours` was not varied" in run.json["not_checked"][0], run


@pytest.mark.usefixtures("sandbox")
def test_where_the_original_hangs_floods_or_tosses_a_coin_nothing_is_held_against_the_port(project):
    coin = "mark=$(($(od -An -N1 -tu1 /dev/urandom) % 2))"
    original = QUOTE.replace("mark='!'", coin).replace("mark='*';;", "sleep 60;;\n  '') exec yes;;")
    pair(project, edited(), original)
    run = explore(project, "--cases", 72, "--jobs", 4)
    assert run.code == 0 and run.json["inconclusive"] > 0, run


@pytest.mark.parametrize(
    ("stumble", "summary"),
    [("sleep 60", "ran out of time"), ("exec yes", "went past the limit"), ("sleep 1.5", None)],
    ids=["hangs", "floods", "is slow"],
)
def test_a_port_that_hangs_or_floods_differs_and_a_slow_one_does_not(project, stumble, summary):
    original = '#!/bin/sh\nwhile read -r line; do echo "> $line"; done\n'
    port = f'{original}[ -n "$seen" ] || {{ : > {project.root}/stumbled; {stumble}; }}\n'
    timeout = "2s" if stumble == "sleep 60" else "30s"
    pair(project, port.replace("do echo", "do seen=1; echo"), original, f"{HAPPY}  Timeout: {timeout}\n")
    found = explore(project, "--no-sandbox", "--cases", 1).json["differences"]
    assert (project.root / "stumbled").exists()
    assert [(each["run"], summary in each["summary"]) for each in found] == [("quote", True)] * bool(summary)


@pytest.mark.usefixtures("sandbox")
def test_neither_program_writes_outside_and_the_port_cannot_call_the_original(project):
    litter = f"#!/bin/sh\ntouch {project.root}/litter 2>/dev/null\n"
    pair(project, f'{litter}exec {project.root}/old/quote "$@"\n', QUOTE.replace("#!/bin/sh\n", litter))
    run = explore(project, "--cases", 10)
    assert run.code == 1 and "the original is hidden" in run.json["differences"][0]["diff"], run
    assert not (project.root / "litter").exists()


def test_without_a_sandbox_it_refuses_unless_told(project):
    pair(project, edited(SLIPS["empty lines"]))
    for tool in ("sh", "sed", "git", "cat"):
        (project.root / "tools").mkdir(exist_ok=True)
        (project.root / "tools" / tool).symlink_to(shutil.which(tool))
    refused = explore(project, env={"PATH": f"{project.root}/tools"})
    assert refused.code == 1 and "--no-sandbox" in refused.json["error"]["message"], refused
    run = explore(project, "--no-sandbox", "--cases", 16)
    assert run.code == 1 and "not hidden" in run.json["not_checked"][0], run


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"front": "build: echo broken; false"}, "broken"),
        ({"port": QUOTE}, "is the original"),
        ({"body": HAPPY.replace("| quote", "| cat")}, "no case to start from"),
        ({"original": "#!/bin/sh\necho $$\n"}, "could be compared"),
    ],
)
def test_an_exploration_that_compared_nothing_is_no_success(project, changes, words):
    pair(project, **{"port": edited(), **changes})
    run = explore(project, "--no-sandbox", "--cases", 5)
    assert run.code == 1 and words in run.json["error"]["message"], run


def test_two_programs_that_only_fail_alike_are_said_to(project):
    broken = "#!/bin/sh\necho no such module >&2; exit 1\n"
    pair(project, f"{broken}# a port", broken)
    assert (
        "only failures were compared"
        in explore(project, "--no-sandbox", "--cases", 3).json["not_checked"][-1]
    )
    (warning,) = project.owed("record", SPEC, "--format", "json").json["contracts"][0]["warnings"]
    assert warning["code"] == "never-succeeded"


@pytest.mark.usefixtures("sandbox")
def test_a_service_is_explored_through_its_requests_and_owes_what_was_found(project):
    echo = """
        import socket, sys
        with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
            while True:
                with server.accept()[0] as client, client.makefile("rb") as lines:
                    head = [line.lower() for line in iter(lambda: lines.readline().strip(), b"")]
                    sizes = [int(line[15:]) for line in head if line.startswith(b"content-length:")]
                    body = lines.read(sum(sizes))
                    if head:
                        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + body)
        """
    project.write("old.py", echo)
    project.write("new.py", echo.replace("+ body", "+ (body or b'-')"))
    front = "program: echoes\noriginal: python -S ./old.py\nrebuild: python -S ./new.py\nserve: $PORT"
    project.spec("## Completion Criteria\n\nScenario: echo\n  Request: POST /notes milk\n", front)
    assert project.owed("record", SPEC).code == 0
    run = explore(project, "--cases", 3)
    assert run.code == 1, run
    assert all(
        each["dimension"] == "response" and "/notes" in each["run"] for each in run.json["differences"]
    )
    verdicts = project.lifecycle().verdicts
    assert verdicts.pop("echo") == "pass" and set(verdicts.values()) == {"fail"}
    assert all(name.startswith("[counterexample] ") and "/notes" in name for name in verdicts)
    project.write("new.py", f"{echo}# mended")
    assert project.lifecycle().code == 0


@pytest.mark.usefixtures("sandbox")
def test_the_flag_of_an_optional_rule_is_not_held_against_a_required_one(project):
    body = f"{HAPPY}\n### Rule: star — Stars\nRequired: no\nScenario: stars\n  Run: echo a | quote --star\n"
    pair(project, edited(SLIPS["an ignored flag"]), body=body)
    run = explore(project, "--cases", 40)
    assert run.code == 0 and run.json["not_checked"] == ["`stars` was not varied: its rule is not required"]
    assert "--help" not in run.json["uncovered_flags"]


def test_a_difference_is_kept_though_the_state_folder_cannot_be_written(project):
    original = '#!/bin/sh\nwhile read -r line; do echo "> $line"; seen=1; done\n'
    pair(project, f'{original}[ -n "$seen" ] || echo nothing\n', original)
    project.write(".owed", "a file in the folder's place")
    assert explore(project, "--no-sandbox", "--cases", 1).json["differences"]
    assert "kept-counterexample" in project.read("specs/task.evidence.jsonl")
    (name,) = explore(project, "--no-sandbox", "--cases", 1, "--add").json["added"]
    assert f"Scenario: {name}" in project.read(SPEC)


def test_with_no_time_left_one_case_is_compared_and_no_whole_round(project, sandbox):
    ports_support.port(project, "Run: echo a | tool", old="cat")
    run = project.owed("explore", SPEC, "--time", "1ms", "--format", "json")
    assert (run.code, run.json["cases"]) == (0, 1), run
