"""The flags that the commands which run the gate share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import get_args

from owed.errors import UsageError
from owed.gate.options import LAYERS, ChangeScope, Options, ReviewMode

_LAYER_SPELLINGS = {
    "boundary": "boundaries",
    "test": "tests",
    "replays": "replay",
    "symbol": "symbols",
    "atlas-symbols": "symbols",
}


def add_spec(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="the contract")


def add_code(parser: ArgumentParser) -> None:
    parser.add_argument("--code", type=Path, default=Path(), metavar="DIR", help="the code root (default: .)")


def add_run_flags(parser: ArgumentParser, *, scope: ChangeScope = "none") -> None:
    add_code(parser)
    parser.add_argument("--base", metavar="REF", help="judge all that differs from the merge base with REF")
    parser.add_argument(
        "--change", action="append", default=[], metavar="PATH", help="a changed path; may be repeated"
    )
    parser.add_argument(
        "--change-scope", choices=get_args(ChangeScope), help=f"where to find the changes (default: {scope})"
    )
    parser.add_argument(
        "--layers", type=_layers, default=LAYERS, metavar="A,B", help=f"run only some of: {', '.join(LAYERS)}"
    )
    parser.add_argument(
        "--review-mode",
        choices=get_args(ReviewMode),
        type=str.lower,
        default="auto",
        help="with strict, a scenario that awaits a person's review blocks",
    )
    add_jobs(parser)
    parser.set_defaults(default_scope=scope)


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="cases to run at once (default: by the cores)"
    )


def add_min_score(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--min-score",
        type=fraction,
        default=0.6,
        metavar="N",
        help="the lowest lint score let in (default: 0.6)",
    )


def options(arguments: Namespace) -> Options:
    if arguments.base is not None and (arguments.change or arguments.change_scope not in (None, "none")):
        raise UsageError("--base finds the changes itself; leave out --change and --change-scope")
    return Options(
        code=arguments.code,
        changes=tuple(arguments.change),
        change_scope="none"
        if arguments.base is not None
        else arguments.change_scope or arguments.default_scope,
        base=arguments.base,
        layers=arguments.layers,
        jobs=arguments.jobs,
        lint="min_score" in arguments,
        min_score=getattr(arguments, "min_score", 0.0),
        review_mode=arguments.review_mode,
    )


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < len(text) < 10 and int(text)):
        raise ArgumentTypeError(f"`{text}` is not a whole number from 1")
    return int(text)


def fraction(text: str) -> float:
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"`{text}` is not a number from 0 to 1")


def _layers(text: str) -> tuple[str, ...]:
    words = [word.strip().lower() for word in text.split(",")]
    chosen = {_LAYER_SPELLINGS.get(word, word) for word in words}
    if unknown := sorted(chosen.difference(LAYERS)):
        raise ArgumentTypeError(f"there is no layer `{unknown[0]}`; choose from {', '.join(LAYERS)}")
    return tuple(name for name in LAYERS if name in chosen)
