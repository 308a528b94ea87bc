"""`owed completion`: a script that holds every command, flag and choice, so Tab starts no Python."""

import re
from argparse import ArgumentParser, Namespace, _SubParsersAction

import shtab

from owed.cli import output
from owed.cli.parser import COMMANDS, command_parser, overview_parser


def completion_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), metavar="SHELL", help="one of: %(choices)s")


def run_completion(arguments: Namespace) -> int:
    root = overview_parser()
    commands = root.add_subparsers()
    for name, (summary, _) in COMMANDS.items():
        commands.add_parser(name, help=summary, parents=[command_parser(name)], add_help=False)
    _offer_files(root)
    script = shtab.complete(root, arguments.shell)
    if arguments.shell == "zsh":
        # shtab's script cannot be loaded with `source`, and does not complete `--flag=value`.
        script = script.replace("$zsh_eval_context[-1] == eval", "$funcstack[1] != _owed")
        script = re.sub(r'(?m)^(  "\*?--[\w-]+)(?=\[.*\]:)', r"\1=", script)
    output.print_text(script)
    return 0


def _offer_files(parser: ArgumentParser) -> None:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for inner in action.choices.values():
                _offer_files(inner)
        elif action.nargs != 0 and not action.choices:
            vars(action)["complete"] = shtab.FILE
