"""Turns the command line into arguments. Only the chosen command's module is imported."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import NoReturn

from owed import __version__
from owed.cli.table import COMMANDS, GROUPS
from owed.errors import UsageError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> Namespace:
    if words and words[0] in COMMANDS:
        parser = command_parser(words[0])
        return parser.parse_args(_spelled_out(words[1:], parser))
    if words and not words[0].startswith("-"):
        from difflib import get_close_matches

        guess = "".join(f" Did you mean `owed {name}`?" for name in get_close_matches(words[0], COMMANDS, 1))
        raise UsageError(f"there is no command `{words[0]}`.{guess} `owed --help` lists them.")
    if {"-h", "--help", "--version"}.intersection(words):
        overview_parser().parse_args(words)
    return command_parser("status").parse_args(words)


def _spelled_out(words: Sequence[str], parser: ArgumentParser) -> list[str]:
    """A flag whose value is optional must not swallow the contract that follows it."""
    flags = {name: each for each in parser._actions if each.nargs == "?" for name in each.option_strings}
    return [
        f"{word}={flag.const}"
        if (flag := flags.get(word)) and following not in (flag.choices or ())
        else word
        for word, following in pairwise([*words, ""])
    ]


def asks_for_json(words: Sequence[str]) -> bool:
    """Read without the parser, so that even a usage error comes in the format asked for."""
    if words and words[0] in ("tool", "schema"):
        return True
    return "--format=json" in words or ("--format", "json") in pairwise(words)


def command_parser(name: str) -> ArgumentParser:
    summary, example = COMMANDS[name]
    module = import_module(f"owed.cli.commands.{name.replace('-', '_')}")
    parser = _Parser(
        prog=f"owed {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  owed {name} {example}",
        formatter_class=RawDescriptionHelpFormatter,
        # An abbreviation that works today would break when a flag is added.
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def overview_parser() -> ArgumentParser:
    listing = "\n\n".join(
        "\n".join([f"{purpose}:", *(f"  {name:<15}{summary}" for name, (summary, _) in commands.items())])
        for purpose, commands in GROUPS.items()
    )
    parser = _Parser(
        prog="owed",
        usage="owed [COMMAND] [OPTIONS]",
        description=f"Your agent says it is done. owed says what is still owed.\n\n{listing}",
        epilog="exit codes: 0 passed, 1 anything less, 2 bad usage, 3 a fault in owed",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"owed {__version__}")
    return parser
