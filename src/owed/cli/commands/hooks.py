"""The commands that answer an agent's hook, and that install it."""

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from owed.cli import output
from owed.contract import places
from owed.errors import OwedError
from owed.hooks import events, turns
from owed.hooks.events import Answer, Event
from owed.repo.tree import Tree
from owed.report.terminal import Style, safe
from owed.state.files import read_within

if TYPE_CHECKING:
    from owed.policy.report import Report

_MAX_EVENT_BYTES = 64 * 2**20


def hook_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REF", help="judge all that differs from the merge base with REF")
    parser.add_argument("--check", action="store_true", help="judge as `owed check` does, not as `guard`")


def run_hook(arguments: Namespace) -> int:
    try:
        event = events.read_event(_standard_input())
    except OwedError as error:
        error.message += " Nothing was checked. `owed install-hooks --agent NAME` sets the hook up."
        raise
    try:
        answer = _answer(event, arguments.base, checks=arguments.check)
    except Exception as error:
        # An agent shows its user our answer, and little or nothing of a crash.
        cause = error.message if isinstance(error, OwedError) else repr(error)
        answer = Answer("fault", f"NOT CHECKED. The hook could not work, so nothing is proven: {cause:.2000}")
    if answer.kind in ("let go", "fault"):
        output.warn(answer.text)
    output.print_json(events.reply(event, Answer(answer.kind, safe(answer.text))))
    return 0


def _standard_input() -> bytes:
    content = read_within(sys.stdin.buffer, _MAX_EVENT_BYTES) if sys.stdin and not sys.stdin.isatty() else b""
    if content is None:
        message = f"standard input is over {_MAX_EVENT_BYTES >> 20} MiB, the limit for a hook's event."
        raise OwedError("input-too-large", message)
    return content


def _answer(event: Event, base: str | None, *, checks: bool) -> Answer:
    if event.is_idle:
        return Answer("quiet")
    root = turns.find_root(event) or (turns.find_top(event) if checks else None)
    if event.starts_turn:
        if root:
            turns.begin(Tree(root), event.session)
        return Answer("quiet")
    if root is None:
        lacking = "git repository" if checks else "specs/ with a contract"
        return Answer("fault", f"NOT CHECKED. No {lacking} is in or above {event.folders[0]}.")
    if event.awaits_agents:
        return Answer("quiet", "NOT CHECKED yet. The work is judged once the background agents have ended.")
    from owed.hooks.stopping import stop

    os.chdir(root)
    return stop(event, base, _describe, checks=checks)


def _describe(report: "Report") -> str:
    from owed.report import gate_text

    return gate_text.render(report, Style())


def install_hooks_arguments(parser: ArgumentParser) -> None:
    from owed.hooks import installing

    parser.add_argument(
        "--agent",
        action="append",
        default=[],
        choices=installing.AGENTS,
        help="install this agent's stop hook, and the skill; may be repeated",
    )
    parser.add_argument("--git", action="store_true", help="install git's pre-commit hook (the default)")


def run_install_hooks(arguments: Namespace) -> int:
    from owed.hooks import installing

    root = places.project_root(or_top=True)
    lines = installing.install(root, arguments.agent, git=arguments.git or not arguments.agent)
    output.print_text(safe("\n".join(lines)))
    if not ((root / "specs").is_dir() or Tree(root).repository):
        output.warn("warning: this is no git repository, so the hooks check nothing yet; run `git init`")
    if arguments.agent and not shutil.which("owed"):
        output.warn("warning: `owed` is not on PATH, and an agent skips a hook that it cannot start")
    return 0
