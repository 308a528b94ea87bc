"""The flags that the commands which run the gate share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from owed.cli.numbers import at_least, fraction
from owed.contract.places import project_root
from owed.errors import UsageError
from owed.model.options import (
    LAYERS,
    MOST_SHARDS,
    AiMode,
    Challenge,
    ChangeScope,
    Options,
    Resume,
    ReviewMode,
)

_LAYER_SPELLINGS = {
    "boundary": "boundaries",
    "test": "tests",
    "replays": "replay",
    "symbol": "symbols",
    "atlas-symbols": "symbols",
}


def add_spec(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="the contract")


def add_spec_dir(parser: ArgumentParser) -> None:
    where = "where the contracts are (default: specs)"
    parser.add_argument("--spec-dir", type=Path, metavar="DIR", help=where)


def add_code(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--code", type=Path, metavar="DIR", help="the code root (default: the nearest folder with a specs/)"
    )
    parser.set_defaults(complete=_find_code)


def _find_code(arguments: Namespace) -> None:
    if arguments.code is None:
        named = [arguments.spec] if "spec" in arguments else getattr(arguments, "specs", [])
        arguments.code = (
            Path()
            if getattr(arguments, "spec_dir", None)
            else project_root(Path(each) for each in named if each)
        )


def add_run_flags(parser: ArgumentParser, *, scope: ChangeScope = "none") -> None:
    _add_terms(parser, scope)
    parser.set_defaults(default_scope=scope)
    parser.add_argument(
        "--ratchet",
        action="store_const",
        const=True,
        help="with --base: exit 0 while work is still owed, as long as no ground was lost",
    )
    parser.add_argument(
        "--resume",
        nargs="?",
        const="incremental",
        choices=get_args(Resume),
        help="rerun what has not passed, and the rest once that is green; =conservative reruns everything",
    )
    add_run_log_dir(parser)


def add_run_log_dir(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--run-log-dir", type=Path, metavar="DIR", help="also log the run there, as agent-spec does"
    )


def add_shard(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shard",
        type=shard,
        metavar="I/N",
        help="run part I of N and exit 0 with no verdict; `owed merge` joins the parts' JSON reports",
    )


def add_revisit_flags(parser: ArgumentParser) -> None:
    """For the commands that show a run's outcome."""
    parser.description = (
        f"{parser.description}\nA flag that you leave out is as in the latest `lifecycle` run."
    )
    _add_terms(parser, "as in that run")
    add_min_score(parser)


def _add_terms(parser: ArgumentParser, usual_scope: str) -> None:
    """The flags that bear on the verdict. One that is not given is `None`, and `Options` has its default."""
    add_code(parser)
    parser.add_argument("--base", metavar="REF", help="judge all that differs from the merge base with REF")
    parser.add_argument(
        "--change", dest="changes", action="append", metavar="PATH", help="a changed path; may be repeated"
    )
    parser.add_argument(
        "--change-scope",
        choices=get_args(ChangeScope),
        help=f"where to find the changes (default: {usual_scope})",
    )
    parser.add_argument(
        "--layers", type=_layers, metavar="A,B", help=f"run only some of: {', '.join(LAYERS)}"
    )
    parser.add_argument(
        "--review-mode",
        choices=get_args(ReviewMode),
        type=str.lower,
        help="with strict, a scenario that awaits a person's review blocks (default: auto)",
    )
    parser.add_argument(
        "--ai-mode",
        choices=get_args(AiMode),
        help="who judges the scenarios that have no test (default: nobody)",
    )
    parser.add_argument(
        "--allow-amendments",
        action="store_const",
        const=True,
        help="with --base: list the changes to approved contracts in place of refusing them",
    )
    parser.add_argument(
        "--challenge",
        nargs="?",
        const="quick",
        choices=get_args(Challenge),
        help="see whether the scenarios notice broken code; =deep also lists the mutants that survive",
    )
    parser.add_argument(
        "--adversarial", dest="challenge", action="store_const", const="quick", help="the same as --challenge"
    )
    parser.add_argument(
        "--explore",
        type=at_least(1),
        metavar="N",
        help="also hold a rebuild to N fresh variations of its cases",
    )
    parser.add_argument(
        "--ai-command",
        metavar="CMD",
        help="with --ai-mode command: a program that reads a request and prints a decision",
    )
    parser.add_argument(
        "--min-confidence",
        type=fraction,
        metavar="N",
        help="an AI pass under this is uncertain (default: 0.7)",
    )
    add_jobs(parser)


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=at_least(1), metavar="N", help="how many cases to run at once (default: by the cores)"
    )


def add_min_score(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--min-score",
        type=fraction,
        metavar="N",
        help="the lowest lint score let in (default: 0.6)",
    )


def options(arguments: Namespace) -> Options:
    usual = Options(change_scope=arguments.default_scope, lint="min_score" in arguments)
    return _with_flags(usual, arguments)


def revisit_options(arguments: Namespace, *, scope: ChangeScope = "none") -> Options:
    from owed.app.operations import last_options

    latest = last_options(arguments.spec, arguments.code)
    if latest and latest.base is None and not latest.changes and latest.change_scope == "none":
        latest = replace(latest, change_scope=scope)
    return _with_flags(latest or Options(change_scope=scope), arguments)


def _with_flags(usual: Options, arguments: Namespace) -> Options:
    if arguments.base is not None and (arguments.changes or arguments.change_scope not in (None, "none")):
        raise UsageError("--base finds the changes itself; leave out --change and --change-scope")
    if getattr(arguments, "ratchet", None) and arguments.base is None:
        raise UsageError("--ratchet compares with an approved revision; give --base REF too")
    if (arguments.ai_mode == "command") != (arguments.ai_command is not None):
        raise UsageError("--ai-mode command and --ai-command CMD go together; give both or neither")
    if arguments.base is not None or arguments.changes or arguments.change_scope:
        usual = replace(usual, base=None, changes=(), change_scope="none")
    flags = ((name, getattr(arguments, name, None)) for name in Options.__struct_fields__)
    given = {
        name: tuple(value) if isinstance(value, list) else value for name, value in flags if value is not None
    }
    return replace(usual, **given)


def shard(text: str) -> tuple[int, int]:
    with suppress(ArgumentTypeError, ValueError):
        index, count = map(at_least(1), text.split("/"))
        if index <= count <= MOST_SHARDS:
            return index, count
    raise ArgumentTypeError(f"`{text}` is not I/N, such as 2/4, with 1 <= I <= N <= {MOST_SHARDS}")


def _layers(text: str) -> tuple[str, ...]:
    words = [word.strip().lower() for word in text.split(",")]
    chosen = {_LAYER_SPELLINGS.get(word, word) for word in words}
    if unknown := sorted(chosen.difference(LAYERS)):
        raise ArgumentTypeError(f"there is no layer `{unknown[0]}`; choose from {', '.join(LAYERS)}")
    return tuple(name for name in LAYERS if name in chosen)
