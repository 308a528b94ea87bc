"""Small projects, and what the command answers in them, with the wording taken out.

To store a release's answers in its folder here, from the root of the repository:

    PYTHONPATH=tests .venv/bin/python -m samples.answers path/to/owed
"""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import SPEC, Project, Run, bound_to

SAMPLES = Path(__file__).parent
ANY = "<any>"
# Text for people. It may change, so only its presence is kept.
WORDING = {
    "content", "diff", "excerpt", "failure_summary", "message", "next", "not_checked", "reason",
    "reproduce", "stdout", "suggestion",
}  # fmt: skip

SHOP = """
    def refund(amount):
        return min(amount, 300)
    """
TESTS = """
    import pytest
    from shop import refund

    def test_limit():
        assert refund(700) == 300

    def test_negative():
        assert refund(-1) == 0

    @pytest.mark.skip(reason="later")
    def test_skipped():
        assert refund(0) == 0
    """
RULE = """
    ## Intent
    Refund up to a limit.

    ## Completion Criteria

    ### Rule: limit — Refunds have a limit
    Owner: shop.py::refund

    Scenario: capped
      Test: test_limit
      When "700" is refunded
      Then "300" comes back
    """


class Sample(Project):
    """A project that notes each answer of one `owed` executable."""

    def __init__(self, root, executable):
        super().__init__(root)
        self.executable = executable
        self.answers = {}
        self.env |= {f"GIT_{role}_DATE": "2026-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")}
        self.git("init", "--quiet", "--initial-branch", "main")

    def run(self, *command):
        return Run(subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True))

    def owed(self, *arguments):
        return self.run(self.executable, *arguments)

    def ask(self, name, *arguments):
        run = self.owed(*arguments, "--format", "json")
        answer = json.loads(run.stdout.replace(str(self.root), "<root>"))
        self.answers[name] = {"exit": run.code, "json": without_wording(answer)}

    def shop(self, body=RULE):
        self.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
        self.write("shop.py", SHOP)
        self.write("test_shop.py", TESTS)
        self.spec(body)
        self.commit()

    def stored(self, path):
        return [json.loads(line) for line in self.read(path).splitlines()]


def without_wording(value):
    if isinstance(value, list):
        return [without_wording(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        key: ANY if key == "duration_ms" or (key in WORDING and is_text(member)) else without_wording(member)
        for key, member in value.items()
    }


def is_text(value):
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))


def named(words):
    """As keys, since a later version may add keys and may not add to a list."""
    return dict.fromkeys(sorted(words), True)


def passing(sample):
    sample.shop()
    sample.ask("status before a run", "status")
    sample.ask("lifecycle", "lifecycle", SPEC)
    sample.ask("ledger", "ledger", SPEC)
    sample.ask("status", "status")
    stamp = sample.owed("stamp", SPEC)
    sample.answers["stamp"] = {"exit": stamp.code, **dict(re.findall(r"(?m)^([\w-]+): (.*)", stamp.stdout))}
    sample.ask("guard", "guard")
    sample.replace("shop.py", "300", "400")
    sample.ask("status after an edit", "status")


def failing(sample):
    sample.shop(bound_to("test_limit", "test_negative", "test_skipped", "test_absent"))
    sample.ask("lifecycle", "lifecycle", SPEC)
    sample.ask("no such contract", "lifecycle", "specs/absent.spec.md")
    sample.ask("no such flag", "lifecycle", SPEC, "--unheard-of")


def boundaries(sample):
    sample.shop(
        RULE
        + """
    ## Constraints
    ### Must Not
    - Never call `eval`

    ## Boundaries
    ### Allowed Changes
    - shop.py
    ### Forbidden
    - secrets/**
    ### Symbols
    - shop.py::refund
    """
    )
    sample.replace("shop.py", "300", 'eval("300")')
    sample.write("secrets/note.txt", "forbidden\n")
    sample.write("other.txt", "not allowed\n")
    sample.ask("verify", "verify", SPEC, "--change-scope", "worktree")


def edited_test(sample):
    sample.shop()
    sample.git("switch", "--quiet", "--create", "work")
    sample.replace("shop.py", "300", "0")
    sample.replace("test_shop.py", "300", "0")
    sample.ask("lifecycle", "lifecycle", SPEC, "--base", "main")


def ratchet(sample):
    sample.shop(bound_to("test_limit", "test_negative"))
    sample.git("switch", "--quiet", "--create", "work")
    sample.replace("shop.py", "amount, 300", "300, amount")
    sample.ask("no ground lost", "lifecycle", SPEC, "--base", "main", "--ratchet")
    sample.replace("shop.py", "300", "400")
    sample.ask("a regression", "lifecycle", SPEC, "--base", "main", "--ratchet")


def port(sample):
    sample.write("old.sh", 'echo "hello, $1"\n')
    sample.write("new.sh", 'echo "hello, ${1:-you}"\n')
    sample.spec(
        """
        ## Completion Criteria

        Scenario: a name
          Run: greet Ada

        Scenario: no name
          Kind: negative
          Run: greet
        """,
        "program: greet\noriginal: sh ./old.sh\nrebuild: sh ./new.sh",
    )
    sample.ask("record", "record", SPEC)
    sample.answers["recording"] = sample.stored("specs/task.evidence.jsonl")
    sample.ask("lifecycle", "lifecycle", SPEC)


def every_field(sample):
    """An approval holds digests of field names and values. If one changes, users' approvals lapse."""
    spec = "specs/fields.spec.md"
    shutil.copytree(SAMPLES / "every-field", sample.root / "specs")
    sample.write("shop.py", SHOP)
    for command in ("parse", "contract", "lint"):
        sample.ask(command, command, spec)
    scenarios = re.findall(r"(?m)^(?:Scenario|场景): (.*)", sample.read(spec))
    sample.owed("approve", spec, *(f"--scenario={name}" for name in scenarios))
    sample.owed("approve", spec, "--contract")
    sample.answers["approvals"] = [
        {key: record[key] for key in ("evidence_id", "parameters")}
        for record in sample.stored("specs/fields.evidence.jsonl")
    ]


def commands(sample, *words):
    """Each command's flags, and the choices of each flag."""
    text = sample.owed(*words, "--help").stdout
    flags = re.findall(r"(--[a-z][\w-]*)(?: \[?\{(.*?)\})?", text.split("\n\n")[0])
    sample.answers[" ".join(["owed", *words])] = {
        flag: named(filter(None, choices.split(","))) for flag, choices in flags
    }
    if words in ((), ("compare",)):
        for command in re.findall(r"(?m)^ {2,4}([a-z][a-z-]+)(?:  |$)", text):
            commands(sample, *words, command)


def tools(sample):
    """The MCP server's tools and what each takes."""
    from mcp import Client, StdioServerParameters

    async def listed():
        server = StdioServerParameters(command=str(sample.executable), args=["mcp"], cwd=sample.root)
        async with asyncio.timeout(120), Client(server) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(listed()):
        sample.answers[tool.name] = shape(tool.input_schema, tool.input_schema.get("$defs", {}))


def shape(schema, definitions):
    """A JSON Schema without its prose, and without the names of its definitions, which are private."""
    if isinstance(schema, list):
        return [shape(member, definitions) for member in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key == "$ref":
            name = value.rpartition("/")[2]
            others = {other: body for other, body in definitions.items() if other != name}
            kept |= shape(definitions.get(name, {}), others)
        elif key == "properties":
            kept[key] = {name: shape(member, definitions) for name, member in value.items()}
        elif key == "enum":
            kept[key] = named(map(str, value))
        elif key not in ("$defs", "description", "title", "examples", "discriminator"):
            kept[key] = shape(value, definitions)
    return kept


def python_names(sample):
    script = """
import inspect, json, owed
def parameters(item):
    found = inspect.signature(item).parameters.values() if inspect.isfunction(item) else []
    return {each.name: [each.kind.name, str(each.replace(annotation=each.empty))] for each in found}
print(json.dumps({name: parameters(getattr(owed, name)) for name in owed.__all__}))
"""
    sample.answers |= sample.run(sample.executable.with_name("python"), "-c", script).json


TOPICS = [
    passing, failing, boundaries, edited_test, ratchet, port, every_field, commands, tools, python_names,
]  # fmt: skip


def answers(topic, executable, folder):
    sample = Sample(folder.resolve() / "shop", executable)
    topic(sample)
    return sample.answers


def laid_out(value, indent=""):
    """JSON in which whatever is short takes one line."""
    line = json.dumps(value, ensure_ascii=False)
    if len(line) <= 160 or not isinstance(value, dict | list):
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(member, inner) for member in value) + f"\n{indent}]"
    members = (f"{inner}{laid_out(key)}: {laid_out(member, inner)}" for key, member in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def store(executable):
    version = subprocess.check_output([executable, "--version"], text=True).split()[1]
    target = SAMPLES / version / "answers"
    target.mkdir(parents=True, exist_ok=True)
    for topic in TOPICS:
        with tempfile.TemporaryDirectory() as folder:
            text = laid_out(answers(topic, executable, Path(folder)))
        (target / f"{topic.__name__}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    store(Path(sys.argv[1]).absolute())
