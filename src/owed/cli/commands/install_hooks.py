import shutil
from argparse import ArgumentParser, Namespace

from owed.cli import output
from owed.contract import places
from owed.hooks import installing
from owed.report.terminal import safe


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--agent",
        action="append",
        default=[],
        choices=installing.AGENTS,
        help="install this agent's stop hook, and the skill; may be repeated",
    )
    parser.add_argument("--git", action="store_true", help="install git's pre-commit hook (the default)")


def run(arguments: Namespace) -> int:
    root = places.project_root()
    lines = installing.install(root, arguments.agent, git=arguments.git or not arguments.agent)
    output.print_text(safe("\n".join(lines)))
    if not (root / "specs").is_dir():
        output.warn("warning: there is no specs/ here, so the hooks check nothing yet; run `owed init`")
    if arguments.agent and not shutil.which("owed"):
        output.warn("warning: `owed` is not on PATH, and an agent skips a hook that it cannot start")
    return 0
