"""`owed init`: write a new contract under specs/."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.cli.output import print_text
from owed.errors import UsageError
from owed.gate import drafting
from owed.report.terminal import count, safe


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        choices=("task", "capability", "project", "org"),
        default="task",
        help="a task, or a parent that tasks inherit (default: task)",
    )
    parser.add_argument("--name", help="the contract's name, and its file's (default: the level)")
    parser.add_argument("--lang", choices=("en", "zh", "both"), default="en", help="language (default: en)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--template",
        choices=("standard", "rewrite-parity"),
        help="rewrite-parity is for a port of an existing program (default: standard)",
    )
    source.add_argument(
        "--from-tests", action="store_true", help="run the project's tests, and bind a scenario to each"
    )
    parser.add_argument(
        "--code", type=Path, default=Path(), metavar="DIR", help="the project's root (default: .)"
    )


def run(arguments: Namespace) -> int:
    level = arguments.level
    name = level if arguments.name is None else arguments.name
    if level != "task" and (arguments.from_tests or arguments.template == "rewrite-parity"):
        raise UsageError(f"--from-tests and --template rewrite-parity write a task. Drop --level {level}")
    if arguments.from_tests:
        drafted = drafting.write_from_tests(name, arguments.lang, arguments.code)
    else:
        drafted = drafting.write_template(level, name, arguments.lang, arguments.template or "standard")
    code = [] if arguments.code == Path() else ["--code", str(arguments.code)]
    gate = shlex.join(["owed", "lifecycle", str(drafted.path), *code])
    if arguments.from_tests:
        lines = [*_findings(drafted), f"Next: {gate}"]
    elif level == "task":
        lines = [f"Wrote {drafted.path}", f"Next: replace its placeholders, then run {gate}"]
    else:
        inherits = f"inherits: {drafted.path.name.removesuffix('.spec.md')}"
        lines = [f"Wrote {drafted.path}", f"Next: fill it in. A contract takes it on with `{inherits}`"]
    print_text("\n".join(map(safe, lines)))
    return 0


def _findings(drafted: drafting.Drafted) -> list[str]:
    lines = [f"Wrote {drafted.path} with {count(len(drafted.bound), 'scenario')}"]
    if drafted.failing:
        lines.append(f"{count(len(drafted.failing), 'test')} bound, but not passing today:")
        lines += [f"  {selector}" for selector in drafted.failing]
    if drafted.left_out:
        lines.append(f"{count(len(drafted.left_out), 'test')} left out, as wholly or partly skipped:")
        lines += [f"  {selector}" for selector in drafted.left_out]
    return lines
