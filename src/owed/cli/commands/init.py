"""`owed init`: write a new contract under specs/."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from owed.app.init import drafting
from owed.cli.numbers import duration
from owed.cli.output import print_text, progress
from owed.errors import UsageError
from owed.languages.registry import all_names
from owed.model.contract import LIBRARY
from owed.model.names import stem
from owed.phrases import count
from owed.report.terminal import safe


def init_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        choices=("task", "capability", "project", "org"),
        default="task",
        help="a task, or a parent that tasks inherit (default: task)",
    )
    parser.add_argument(
        "--name", help="the contract's name, and its file's (default: the level, or the program)"
    )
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
    source.add_argument(
        "--original",
        metavar="CMD",
        help="draft and record a port's contract, by trying this program; or a library, such as js:semver",
    )
    source.add_argument(
        "--driver",
        choices=[folder for folder, names in all_names().items() if names.driver],
        help="write a driver, through which a library in that language is called",
    )
    parser.add_argument("--header", metavar="FILE", help="what declares the functions of a `c:` library")
    parser.add_argument("--rebuild", metavar="CMD", help="the port's command line; it need not exist yet")
    parser.add_argument("--build", metavar="CMD", help="what compiles the port, before each run of the gate")
    parser.add_argument(
        "--program", metavar="NAME", help="what cases call either one (default: the original's base name)"
    )
    parser.add_argument("--source", metavar="PATH", help="the original's source, to find cases that cover it")
    parser.add_argument(
        "--time",
        type=duration,
        metavar="TIME",
        help="how long to search subcommands or source (default: 60s)",
    )
    parser.add_argument(
        "--no-sandbox",
        action="store_true",
        help="run guessed arguments with your rights; they may destroy files",
    )
    parser.add_argument(
        "--code", type=Path, default=Path(), metavar="DIR", help="the project's root (default: .)"
    )


def run_init(arguments: Namespace) -> int:
    if arguments.header and not LIBRARY.match(arguments.original or ""):
        raise UsageError("--header is for a library. Add --original c:PATH")
    if arguments.driver:
        return _draft_a_driver(arguments)
    if arguments.original is not None:
        return _draft_a_port(arguments)
    if arguments.no_sandbox or {arguments.rebuild, arguments.build, arguments.program} != {None}:
        raise UsageError("--rebuild, --build, --program and --no-sandbox are for a port. Add --original CMD")
    if arguments.source or arguments.time:
        raise UsageError("--source and --time are for a port. Add --original CMD")
    level = arguments.level
    name = level if arguments.name is None else arguments.name
    if level != "task" and (arguments.from_tests or arguments.template == "rewrite-parity"):
        raise UsageError(f"--from-tests and --template rewrite-parity write a task. Drop --level {level}")
    if arguments.from_tests:
        drafted = drafting.write_from_tests(name, arguments.lang, arguments.code)
    else:
        drafted = drafting.write_template(level, name, arguments.lang, arguments.template or "standard")
    gate = _gate_command(drafted.path, arguments.code)
    if arguments.from_tests:
        lines = [*_findings(drafted), f"Next: {gate}"]
    elif level == "task":
        lines = [f"Wrote {drafted.path}", f"Next: replace its placeholders, then run {gate}"]
    else:
        inherits = f"inherits: {stem(drafted.path)}"
        lines = [f"Wrote {drafted.path}", f"Next: fill it in. A contract takes it on with `{inherits}`"]
    is_standard = not arguments.from_tests and arguments.template != "rewrite-parity"
    if is_standard and (recipe := drafting.missing_settings(arguments.code)):
        needs = f", and install {recipe.needs}" if recipe.needs else ""
        lines += [
            f"For {recipe.runner}, add these lines above its `---`{needs}:",
            *(f"  {each}" for each in recipe.lines),
        ]
    print_text("\n".join(map(safe, lines)))
    return 0


def _gate_command(spec: Path, code: Path) -> str:
    return shlex.join(["owed", "lifecycle", str(spec), *([] if code == Path() else ["--code", str(code)])])


def _draft_a_port(arguments: Namespace) -> int:
    from owed.app.init.port_drafting import write_port
    from owed.app.ports.grow import DEFAULT_SECONDS

    if arguments.rebuild is None:
        raise UsageError("--original needs --rebuild CMD, such as 'python3 ./port.py'. It need not exist yet")
    if arguments.level != "task" or arguments.lang != "en":
        raise UsageError("--original writes a task, in English. Drop --level and --lang")
    if LIBRARY.match(arguments.original) or LIBRARY.match(arguments.rebuild):
        return _draft_a_library(arguments)
    with progress() as tell:
        port = write_port(
            arguments.original,
            arguments.rebuild,
            build=arguments.build,
            name=arguments.name,
            program=arguments.program,
            source=arguments.source,
            seconds=arguments.time or DEFAULT_SECONDS,
            code=arguments.code,
            sandboxed=not arguments.no_sandbox,
            progress=tell,
        )
    contract = port.contract
    cases = count(sum(len(scenario.cases) for scenario in contract.scenarios), "case")
    lines = [
        f"Wrote {contract.path} with {count(len(contract.rules), 'rule')} and {cases}, "
        f"chosen from {count(port.calls, 'call')} of the original",
        f"Wrote {' and '.join(map(str, port.beside))}",
    ]
    if port.coverage.owed:
        lines.append(f"Its {port.coverage.sentence}: `owed coverage` lists the rest")
    if not port.flags:
        lines.append("Found no flag in its --help or its manual. If it has some, add their rules by hand")
    if contract.questions:
        lines.append(f"No case shows the effect of {count(len(contract.questions), 'flag')}:")
        lines += [f"  {question.text}" for question in contract.questions]
    if port.owner:
        lines.append(f"Every rule's owner is {port.owner}")
    else:
        lines.append("No rule has an owner yet. Under each, write `Owner: PATH` with the port's source file")
    if not port.is_script and not contract.settings.build:
        lines.append(
            "If the port is compiled, add `build: COMMAND` under `rebuild:`, so that every run builds it"
        )
    if lost := port.lost_fixtures:
        lines.append(f"Warning: {lost}")
    gate = _gate_command(contract.path, arguments.code)
    answer = ", answer its questions" if contract.questions else ""
    lines.append(f"Next: read the draft{answer} and commit it. Then track the port with")
    lines.append(f"  {gate} --base main --ratchet")
    print_text("\n".join(map(safe, lines)))
    return 0


def _draft_a_library(arguments: Namespace) -> int:
    from owed.app.init.library_drafting import write_library

    drafted = write_library(
        arguments.original,
        arguments.rebuild,
        build=arguments.build,
        header=arguments.header,
        name=arguments.name,
        code=arguments.code,
    )
    lines = [f"Wrote {drafted.path} with a rule for each of {count(drafted.exports, 'export')}"]
    if drafted.unloaded:
        lines.append(f"No rule has an owner yet: {drafted.unloaded}")
    elif lacking := drafted.lacking:
        lines.append(
            f"The port lacks {len(lacking)} of {count(drafted.exports, 'export')}: {', '.join(lacking)}"
        )
        lines.append("If it has one under another name, add `names: old=new` to the front matter")
    spec = shlex.quote(str(drafted.path))
    lines.append(
        f"Next: add `Call:` cases and run `owed record {spec}`, or take them from the original's tests:"
    )
    lines.append(f"  owed capture {spec} -- COMMAND")
    print_text("\n".join(map(safe, lines)))
    return 0


def _draft_a_driver(arguments: Namespace) -> int:
    from owed.app.init.library_drafting import write_driver

    path, build, start = write_driver(arguments.driver, arguments.code)
    lines = [f"Wrote {path}", "Next: list the library's functions in it, and put this in the front matter:"]
    print_text("\n".join(map(safe, [*lines, f"  rebuild: driver:{start}", f"  build: {build}"])))
    return 0


def _findings(drafted: drafting.Drafted) -> list[str]:
    lines = [f"Wrote {drafted.path} with {count(len(drafted.bound), 'scenario')}"]
    if drafted.failing:
        lines.append(f"{count(len(drafted.failing), 'test')} bound, but not passing today:")
        lines += [f"  {selector}" for selector in drafted.failing]
    if drafted.left_out:
        lines.append(f"{count(len(drafted.left_out), 'test')} left out, as wholly or partly skipped:")
        lines += [f"  {selector}" for selector in drafted.left_out]
    if drafted.benchmarks:
        lines.append(f"{count(drafted.benchmarks, 'test')} left out, as benchmarks by their file or module")
    if drafted.uncollected:
        total = count(sum(number for _, number in drafted.uncollected), "test function")
        lines.append(f"{total} left out, as the runner's settings do not collect these files:")
        lines += [f"  {path} ({number})" for path, number in drafted.uncollected]
    return lines
