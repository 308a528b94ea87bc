"""Turns the command line into arguments. Only the chosen command's module is imported."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import NoReturn

from owed import __version__
from owed.errors import UsageError

# Every command, with its line of help and the arguments of an example.
GROUPS: dict[str, dict[str, tuple[str, str]]] = {
    "start here": {
        "check": ("run the tests, and say which of this branch's changes are proven", "--base main"),
        "install-hooks": ("set up git's hook, or an agent's hook and skill", "--agent claude --git"),
        "report": (
            "write one HTML page on the last check and all contracts; runs nothing",
            "--out report.html",
        ),
        "init": (
            "write a new contract, or draft one from tests or an original",
            "--name refunds --from-tests",
        ),
        "lifecycle": ("lint one contract and run its checks", "specs/refunds.spec.md --base main"),
    },
    "see what is owed": {
        "status": (
            "show each contract's state and the next step; runs nothing. Also `owed` alone",
            "--format json",
        ),
        "ledger": (
            "list each obligation with its proof, or what it lacks; runs nothing",
            "specs/refunds.spec.md",
        ),
        "coverage": ("measure how much of the original a port's cases reach", "specs/wc.spec.md"),
        "show": ("print in full what a report cut short, or run a case again", "out_3f2a9c1b7d04"),
        "explain": ("show a contract and its verdicts, for a reviewer", "specs/refunds.spec.md --history"),
        "matrix": ("list each scenario's rule, test, verdict and provenance", "specs/refunds.spec.md"),
    },
    "work on a contract": {
        "lint": ("find what makes a contract weak or unprovable", "specs/refunds.spec.md"),
        "parse": ("show a contract's file as owed reads it", "specs/refunds.spec.md --format json"),
        "contract": ("show a contract together with what it inherits", "specs/refunds.spec.md"),
        "record": ("run the original on a contract's cases, and save the results", "specs/wc.spec.md"),
        "capture": (
            "turn the original's own tests, or HTTP traffic, into recorded cases",
            "specs/wc.spec.md -- make check",
        ),
        "amend": (
            "record why a failing contract is being changed",
            "specs/refunds.spec.md --reason 'the limit is 30 days'",
        ),
    },
    "other ways to run the gate": {
        "verify": ("run one contract's checks, without lint", "specs/refunds.spec.md --format json"),
        "guard": ("lint and check every contract under specs/", "--base main"),
        "explore": (
            "look for inputs on which the rebuild and the original differ",
            "specs/wc.spec.md --time 60s",
        ),
        "merge": (
            "combine the reports of `--shard I/N` into one verdict; runs no test",
            "shard-1.json shard-2.json",
        ),
        "stamp": ("print the verdict as git trailers", "specs/refunds.spec.md"),
    },
    "review by a person or by AI": {
        "resolve-ai": (
            "apply a model's decisions to the scenarios that have no test",
            "specs/refunds.spec.md --decisions decisions.json",
        ),
        "approve": (
            "record a person's approval of a scenario or a contract",
            "specs/refunds.spec.md --scenario 'the receipt reads well'",
        ),
        "accept": (
            "pin what a port does now as a deliberate deviation",
            "specs/wc.spec.md --group 3f2a9c1b --reason 'no padding'",
        ),
        "dispute": (
            "tell the reviewer that a scenario is wrong; the gate still fails",
            "specs/refunds.spec.md --scenario 'late refund' --reason 'policy says 30 days'",
        ),
    },
    "compare": {
        "compare": (
            "compare two programs, artifacts or functions, with no contract",
            "programs /usr/bin/wc /usr/bin/busybox --run 'echo a b | wc'",
        ),
        "call-path": ("find the chains of calls from one function to another", "src --from main --to save"),
        "claims": ("check a list of claims that two things are the same", "claims.json"),
        "changes": (
            "show how each rule's code and its cases' results changed since a base",
            "specs/wc.spec.md --base main",
        ),
    },
    "integrate": {
        "mcp": ("serve the tools to an agent, over stdio", "--base main"),
        "hook": ("keep an agent from stopping while something is owed; reads stdin", "--base main"),
        "completion": ("print a completion script for bash, zsh or fish", "bash"),
        "tool": ("call a tool: JSON in, JSON out", "build_reconstruction_obligation_ledger request.json"),
        "schema": (
            "print the JSON Schema of a tool's input and output",
            "build_reconstruction_obligation_ledger",
        ),
    },
}

_MODULES = {
    "gate": ("check", "lifecycle", "verify", "guard", "merge"),
    "review": ("amend", "dispute", "approve", "resolve-ai"),
    "revisit": ("explain", "matrix", "stamp"),
    "contracts": ("lint", "parse", "contract"),
    "stored": ("status", "report", "show"),
    "ports": ("record", "accept", "coverage", "explore"),
    "analysis": ("call-path", "claims", "changes"),
    "tools": ("tool", "schema", "mcp"),
    "hooks": ("hook", "install-hooks"),
}
"""The modules in `commands/` that hold several commands. Any other command has a module of its name."""
COMMANDS = {name: entry for commands in GROUPS.values() for name, entry in commands.items()}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> Namespace:
    if words and words[0] in COMMANDS:
        parser = command_parser(words[0])
        if parser.get_default("trailing") is not None and "--" in words:
            # argparse would take a command's own `--` away.
            at = words.index("--")
            return parser.parse_args(words[1:at], Namespace(trailing=list(words[at + 1 :])))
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
    home = next((module for module, names in _MODULES.items() if name in names), name)
    module, stem = import_module(f"owed.cli.commands.{home}"), name.replace("-", "_")
    parser = _Parser(
        prog=f"owed {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  owed {name} {example}",
        formatter_class=RawDescriptionHelpFormatter,
        # An abbreviation that works today would break when a flag is added.
        allow_abbrev=False,
    )
    getattr(module, f"{stem}_arguments")(parser)
    parser.set_defaults(run=getattr(module, f"run_{stem}"))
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
