"""`owed mcp`, through the SDK's own client."""

import asyncio
import json
import os
import re
import signal
import tomllib
from contextlib import suppress
from subprocess import PIPE, Popen

import msgspec
import pytest

from owed.errors import OwedError
from owed.extras import LIBRARIES
from owed.tools.mcp.messages import Call, encode
from owed.tools.mcp.server import Calls
from owed.tools.mcp.worker import confine, held_to_base
from owed.tools.table import TOOLS
from pages import joined
from support import REPOSITORY, SCRIPTS, SPEC, bound_to

PORT = """
    ## Intent
    Echo.

    ## Completion Criteria

    Scenario: words are echoed
      Run: say one two
    """


class Session:
    def __init__(self, client):
        self.client = client

    async def answer(self, tool, progress=None, **arguments):
        result = await self.client.call_tool(tool, arguments, progress_callback=progress)
        text = result.content[0].text
        assert not result.is_error, text
        assert len(text.encode()) <= arguments.get("max_bytes", 8000)
        assert json.loads(text) == result.structured_content
        return json.loads(text)

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error and len(result.content[0].text.encode()) <= 2000
        return json.loads(result.content[0].text)["error"]["code"]


def talk(project, conversation, *flags):
    from mcp import Client, StdioServerParameters

    async def main():
        server = StdioServerParameters(
            command=str(SCRIPTS / "owed"), args=["mcp", *flags], cwd=project.root, env=project.env
        )
        async with asyncio.timeout(240), Client(server) as client:
            await conversation(Session(client))

    asyncio.run(main())


async def until(holds):
    while not holds():
        await asyncio.sleep(0.02)


def undeclared(tool, answer):
    """The keys of an answer that the tool's schema does not know."""

    def lost(given, kept):
        if isinstance(kept, msgspec.Struct):
            kept = dict(zip(kept.__struct_encode_fields__, msgspec.structs.astuple(kept), strict=True))
        if isinstance(given, dict):
            for key, value in given.items():
                if key in kept:
                    yield from lost(value, kept[key])
                elif key != "type":  # The tag of a piece of evidence.
                    yield key
        elif isinstance(given, list):
            for pair in zip(given, kept, strict=True):
                yield from lost(*pair)

    return list(lost(answer, msgspec.convert(answer, TOOLS[tool].types()[1])))


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    with suppress(OSError), open(f"/proc/{pid}/stat") as stat:  # noqa: PTH123
        return ") Z " in stat.read()
    return False


def test_an_agent_goes_from_red_to_green_in_replies_that_fit(project):
    names = [f"test_{number}" for number in range(30)]
    project.spec(bound_to(*names, "test_value"))
    project.write("value.py", "VALUE = 1\n")
    project.write(
        "test_all.py",
        "import os, value\n"
        + "".join(f"def {name}(): pass\n" for name in names)
        + "def test_value():\n    os.system('seq 9000')\n    assert value.VALUE == 42\n",
    )
    project.write("msgspec.py", "raise SystemExit('a module of the project stood in for ours')\n")
    project.commit()

    async def conversation(session):
        tools = (await session.client.list_tools()).tools
        assert [tool.name for tool in tools] == list(TOOLS) and not {"approve", "amend"} & set(TOOLS)
        acting = {tool.name for tool in tools if not tool.annotations.read_only_hint}
        assert acting == {
            "check",
            "lifecycle",
            "resolve_ai",
            "dispute",
            "record",
            "coverage",
            "grow",
            "explore",
        }

        steps = []

        async def progress(number, _total, message):
            steps.append((number, message))

        pages = [await session.answer("lifecycle", progress, spec=SPEC)]
        assert steps == sorted(steps) and any("running the tests" in message for _, message in steps)
        assert any("approved revision" in message for _, message in steps)
        assert next(iter(pages[0].items())) == ("passed", False) and pages[0]["next"]
        assert pages[0]["verification"]["results"][0]["scenario_name"] == "test_value"
        assert "/verification/results" in [each["path"] for each in pages[0]["left_out"]["largest"]]
        while cursor := pages[-1].get("cursor"):
            pages.append(await session.answer("lifecycle", spec=SPEC, cursor=cursor, max_bytes=12_000))
        assert undeclared("lifecycle", joined(pages)) == []
        results = joined(pages)["verification"]["results"]
        assert {*names, "test_value"} <= {result["scenario_name"] for result in results}

        shown = await session.answer("show", id=results[0]["evidence"][0]["output_id"])
        more = await session.answer("show", cursor=shown["cursor"], max_bytes=100_000)
        assert "\n4500\n" in joined([shown, more])["text"]
        assert await session.refusal("status", cursor=shown["cursor"]) == "wrong-cursor"
        assert await session.refusal("lifecycle", spec=SPEC, base="HEAD") == "fixed-base"
        assert await session.refusal("contract", spec="../" + "x/" * 9000) == "outside-project"
        assert await session.refusal("approve") == "usage"

        project.write("value.py", "VALUE = 42\n")
        assert await session.refusal("lifecycle", spec=SPEC, cursor=pages[0]["cursor"]) == "stale-cursor"
        assert (await session.answer("lifecycle", spec=SPEC))["passed"]
        assert (await session.answer("status"))["passed"]

        read = await session.answer("contract", spec=SPEC, max_bytes=2000)
        project.replace(SPEC, "it holds", "it stands")
        assert await session.refusal("contract", cursor=read["cursor"]) == "stale-cursor"

    talk(project, conversation, "--base", "main")


def test_cancelling_a_call_or_killing_the_server_ends_the_tests(project, tmp_path):
    note = tmp_path / "pid"
    project.spec(bound_to("test_slow"))
    project.write(
        "test_slow.py",
        f"""
        import os, pathlib, subprocess, time
        def test_slow():
            server = os.getpid()
            parent_of = lambda pid: int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(pid)]))
            while parent_of(server) != {os.getpid()}:
                server = parent_of(server)
            pathlib.Path("{note}").write_text(f"{{os.getpid()}} {{server}}")
            time.sleep(600)
        """,
    )

    async def started(session):
        note.write_text("")
        call = asyncio.create_task(session.answer("lifecycle", spec=SPEC))
        await until(lambda: note.read_text() or (call.done() and pytest.fail(str(call.result()))))
        return call, *map(int, note.read_text().split())

    async def conversation(session):
        call, test, server = await started(session)
        call.cancel()
        await until(lambda: is_gone(test))
        assert not (await session.answer("status"))["passed"]

        call, test, parent = await started(session)
        assert parent == server != test
        os.kill(server, signal.SIGKILL)
        await until(lambda: is_gone(test))
        await asyncio.gather(call, return_exceptions=True)

    talk(project, conversation)


def test_the_other_tools_of_the_loop_do_what_their_commands_do(project, monkeypatch):
    def call(tool, **arguments):
        answer = project.owed("tool", tool, "-", stdin=json.dumps(arguments)).json
        if answer.get("error", {}).get("code") != "no-sandbox":
            assert "error" not in answer and undeclared(tool, answer) == []
        return answer

    project.write("say.sh", "echo one two\n")
    project.spec(PORT, "program: say\noriginal: /bin/echo\nrebuild: sh ./say.sh")
    assert call("record")["contracts"][0]["written"] == 1
    explored = call("explore", spec=SPEC, cases=3)
    assert explored.get("differences") or explored["error"]["code"] == "no-sandbox"
    assert not call("dispute", spec=SPEC, scenario="words are echoed", reason="wrong")["withdrawn"]
    assert call("dispute", spec=SPEC, scenario="words are echoed", withdraw=True)["withdrawn"]

    assert call("contract", spec=SPEC)["settings"]["program"] == "say"
    status = call("status")
    assert undeclared("status", status | {"contracts": [status["contracts"][0] | {"new": 1}]}) == ["new"]

    spec = "specs/tone.spec.md"
    body = (
        "## Completion Criteria\n\nScenario: tone\n  Review: ai\n  When it runs\n  Then it prints `hello`\n"
    )
    project.spec(body, path=spec)
    assert call("lifecycle", spec=spec, ai_mode="caller")["ai_pending"]
    decision = {"scenario_name": "tone", "verdict": "pass", "confidence": 0.9, "reasoning": "it does"}
    (result,) = call("resolve_ai", spec=spec, decisions=[decision])["verification"]["results"]
    assert (result["verdict"], result["provenance"]) == ("pass", "inferential")

    monkeypatch.chdir(project.root)
    with pytest.raises(OwedError, match="judges against `main`"):
        held_to_base(TOOLS["resolve_ai"], {"spec": spec}, "main")
    project.commit()
    project.write("say.sh", "echo hello\n")
    call("lifecycle", spec=spec, ai_mode="caller", base="main")
    held_to_base(TOOLS["resolve_ai"], {"spec": spec}, "main")


@pytest.mark.parametrize(
    ("tool", "field"),
    [
        *(("lifecycle", name) for name in ("allow_amendments", "ai_command", "layers", "min_score", "code")),
        ("explore", "no_sandbox"),
        ("resolve_ai", "min_confidence"),
    ],
)
def test_no_input_weakens_the_gate(tool, field):
    with pytest.raises(OwedError, match=f"unknown field `{field}`"):
        TOOLS[tool].call({"spec": SPEC, field: True})


def test_a_claim_cannot_make_a_tool_run_a_command():
    claim = {"claim_id": "c", "kind": "behavioral", "left": "true", "right": "true", "run": ["true"]}
    with pytest.raises(OwedError, match="names commands"):
        TOOLS["verify_reconstruction"].call({"claims": [claim]})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("status", lambda path: {"spec_dir": path}),
        *(
            (name, lambda path: {"spec": path})
            for name in ("contract", "lifecycle", "resolve_ai", "dispute", "explore")
        ),
        ("check", lambda path: {"specs": [path]}),
        ("record", lambda path: {"specs": ["src", path]}),
        ("compare_artifacts", lambda path: {"left": "src", "right": path}),
        ("compare_functions", lambda path: {"left": f" {path} ::f", "right": "src/a.py::f"}),
        ("build_call_path", lambda path: {"target": path}),
        ("find_changed_behavior", lambda path: {"investigation_run": {"left_path": path}}),
        ("verify_reconstruction", lambda path: {"claims": [{"left": path}]}),
        ("verify_reconstruction", lambda path: {"specification": {"claims": [{"right": path}]}}),
    ],
)
def test_paths_stay_inside_the_project(folder, monkeypatch, tool, arguments):
    folder.write("src/a.py", "")
    outside = folder.write("../project-two/a.py", "").resolve()
    (folder.root / "out").symlink_to(outside.parent)
    (folder.root / "in").symlink_to("src")
    monkeypatch.chdir(folder.root)
    for path in ("src/a.py", "in/a.py", str(folder.root / "src")):
        confine(TOOLS[tool], arguments(path))
    for path in (str(outside), "../project-two/a.py", "out/a.py", "out/.."):
        with pytest.raises(OwedError, match="outside the project"):
            confine(TOOLS[tool], arguments(path))


@pytest.mark.parametrize(
    ("link", "tool", "arguments"),
    [
        ("specs/other.spec.md", "status", {}),
        ("specs/task.evidence.jsonl", "dispute", {"spec": SPEC}),
        ("specs/a.py", "build_call_path", {"target": "specs"}),
        (".owed", "show", {}),
    ],
)
def test_a_link_that_a_tool_would_follow_unasked_is_refused(folder, monkeypatch, link, tool, arguments):
    folder.spec(bound_to("test_a"))
    monkeypatch.chdir(folder.root)
    confine(TOOLS[tool], arguments)
    (folder.root / link).symlink_to(folder.write("../elsewhere", ""))
    with pytest.raises(OwedError, match="outside the project"):
        confine(TOOLS[tool], arguments)


def test_a_call_over_the_stated_limit_is_refused():
    with pytest.raises(OwedError, match="over 64 MiB"):
        asyncio.run(Calls(None).reply("contract", {"spec": "x" * 2**26}, None))


def test_a_missing_extra_says_how_to_install_it(folder):
    folder.write("hide/sitecustomize.py", "import sys\nsys.modules['mcp'] = None\n")
    run = folder.owed("mcp", env={"PYTHONPATH": str(folder.root / "hide")})
    assert (run.code, run.stdout) == (1, "") and "pip install" in run.stderr
    assert run.stderr.endswith(f" '{LIBRARIES['mcp'][0]}'\n") and str(SCRIPTS) in run.stderr
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert all(declared[extra] == list(libraries) for extra, libraries in LIBRARIES.items())


def test_the_manual_lists_every_tool_with_its_hint():
    rows = re.findall(
        r"^\| `(\w+)` \|.*\| (yes|no) \|$",
        (REPOSITORY / "docs/reference/formats.md").read_text(),
        re.MULTILINE,
    )
    assert dict(rows) == {name: "yes" if tool.read_only else "no" for name, tool in TOOLS.items()}


def test_a_worker_in_a_subfolder_keeps_its_evidence_there(project):
    for path in ("specs/a", "sub/a", "sub/b"):
        project.write(path, "")
    call = Call(tool="compare_artifacts", arguments={"left": "a", "right": "b"}, base=None, max_bytes=8000)
    argv = [SCRIPTS / "python", "-m", "owed.tools.mcp.worker"]
    with Popen(argv, cwd=project.root / "sub", env=project.env, stdin=PIPE, stdout=PIPE, bufsize=0) as worker:
        worker.stdin.write(encode(call) + b"\n")
        answer = worker.stdout.read().decode()
    (kept,) = (project.root / "sub/.owed/outputs").iterdir()
    assert kept.name in answer and not (project.root / ".owed").exists()


def test_check_needs_no_contract_and_keeps_to_the_servers_base(project):
    project.write("test_it.py", "def test_it(): assert open('value').read() == 'good'\ndef test_other(): 1")
    project.write("value", "good")
    base = project.commit()
    project.write("value", "bad")
    project.commit()

    async def conversation(session):
        pages = [await session.answer("check", max_bytes=2000)]
        while cursor := pages[-1].get("cursor"):
            pages.append(await session.answer("check", cursor=cursor))
        answer = joined(pages)
        assert (answer["passed"], [each["code"] for each in answer["findings"]]) == (False, ["regression"])
        assert undeclared("check", answer) == []
        assert await session.refusal("check", base="HEAD") == "fixed-base"
        for loosening in ({"allow_amendments": True}, {"budget": 0}):
            assert await session.refusal("check", **loosening) == "invalid-request"
        project.write("value", "good")
        assert (await session.answer("check"))["passed"]

    talk(project, conversation, "--base", base)
