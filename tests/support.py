"""A small vocabulary for tests: a real git repository, and the real command run inside it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
SCRIPTS = Path(sys.executable).parent
SPEC = "specs/task.spec.md"


def lacking(what):
    """Skip for want of a tool, except in CI, which installs them all."""
    if os.environ.get("OWED_TESTS_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is not installed, and this run allows no skip")
    pytest.skip(f"{what} is not installed")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            lacking(program)


def corpus_files(folder, pattern):
    """Parameters for a test over an outside corpus, or one skipped parameter where it is absent."""
    files = sorted((REPOSITORY.parent / "shared" / "corpus" / folder).glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"the {folder} corpus is not beside us"))
    return [pytest.param(file, id=file.name) for file in files] or [absent]


def contract(body, front=""):
    """A task contract around `body`, which holds its sections."""
    matter = "".join(f"{line}\n" for line in textwrap.dedent(front).strip().splitlines())
    return f'spec: task\nname: "Task"\n{matter}---\n\n{textwrap.dedent(body).strip()}\n'


def bound_to(*selectors):
    """A criteria section with one scenario per selector, named after it."""
    return "## Completion Criteria\n" + "".join(
        f"\nScenario: {selector}\n  Test: {selector}\n  When it runs\n  Then it holds\n"
        for selector in selectors
    )


class Run:
    def __init__(self, finished):
        self.code, self.stdout, self.stderr = finished.returncode, finished.stdout, finished.stderr
        assert self.code != 3 and "Traceback (most recent" not in self.stderr, self.stderr

    def __repr__(self):
        return f"exit {self.code}\n{self.stdout}\n{self.stderr}"

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def results(self):
        report = self.json.get("verification", self.json)
        assert "results" in report, self
        return {result["scenario_name"]: result for result in report["results"]}

    @property
    def verdicts(self):
        return {name: result["verdict"] for name, result in self.results.items()}


class Project:
    def __init__(self, root):
        self.root = root
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTEST_"))},
            # The tests' own environment stands in for the project's: it has pytest.
            "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}",
            "VIRTUAL_ENV": sys.prefix,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            # Users have bytecode caches, with their speed and their stale entries.
            "PYTHONDONTWRITEBYTECODE": "",
            **{f"GIT_{role}_NAME": "Tests" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "tests@example.invalid" for role in ("AUTHOR", "COMMITTER")},
        }
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        file.write_bytes(content)
        return file

    def read(self, path):
        return (self.root / path).read_text()

    def replace(self, path, old, new):
        assert old in self.read(path)
        (self.root / path).write_text(self.read(path).replace(old, new))

    def spec(self, body, front="", path=SPEC):
        return self.write(path, contract(body, front))

    def git(self, *arguments):
        command = ["git", *arguments]
        return subprocess.check_output(command, cwd=self.root, env=self.env, text=True).strip()

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def owed(self, *arguments, cwd=".", env=None, stdin=""):
        return Run(
            subprocess.run(
                [SCRIPTS / "owed", *map(str, arguments)],
                cwd=self.root / cwd,
                env={**self.env, **(env or {})},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                timeout=300,
            )
        )

    def lifecycle(self, *arguments, spec=SPEC, **options):
        return self.owed("lifecycle", spec, "--format", "json", *arguments, **options)

    def judge(self, *selectors, front="", **options):
        """Bind one scenario to each selector, and run the gate."""
        self.spec(bound_to(*selectors), front)
        return self.lifecycle(**options)
