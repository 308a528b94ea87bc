"""Puts the hook and the skill into a project. Everything is read and checked before anything is written."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.repo.git import GitError, find_repository
from owed.state.files import write_atomically
from owed.state.json_input import decode_json

_SHELL = re.compile(rb"#![^\n]*[/ ](?:ba|da|k|z)?sh(?: [^\n]*)?\n")
_MANAGER = re.compile(rb"(lefthook|overcommit|simple_git_hooks|pre-commit\.com)", re.I)
_ASIDE = "pre-commit.before-owed"
# Other branches, worktrees and repositories may share the hook, and not have the project.
_HAS_FOLDER = "[ -d {0} ] || git cat-file -e HEAD:{0} 2>/dev/null"
# Any other failure of git must not switch the hook off.
_HAS_COMMIT = "{ git rev-parse --quiet --verify HEAD >/dev/null 2>&1; [ $? != 1 ]; }"
_LINES = """\
if {condition}; then
  (
    PATH="$PATH":{fallback}
    command -v owed >/dev/null || {{
      echo "owed is not on PATH, so this commit was not checked. Install it, or use --no-verify." >&2
      exit 1
    }}
    owed {command}{code}
  ) || exit 1
fi
"""
_CHAIN = f"""\
earlier="$(dirname "$0")/{_ASIDE}"
if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi
"""
_OURS = re.compile(r"""\bowed["']?\s+hook\b""")
_COMMAND = "owed hook --check"


class Plan(Struct, frozen=True):
    path: Path
    content: bytes
    aside: Path | None = None
    """Where the present hook goes, if our lines cannot go into it."""
    note: str = ""


def plan(root: Path) -> Plan:
    repository = find_repository(root.resolve())
    if repository is None:
        raise GitError(f"no git repository tracks {root.resolve()}. Run `git init`, or give --agent alone.")
    folder = repository.hooks_folder()
    # Husky writes this folder anew at each install. It runs the scripts above it with `sh`.
    is_husky = folder.name == "_" and (folder.parent.name == ".husky" or (folder / "husky.sh").is_file())
    folder = folder.parent if is_husky else folder
    if folder.exists() and not folder.is_dir():
        raise GitError(f"git looks for hooks in {folder}, which is no folder. Change `core.hooksPath`.")
    project = root.resolve().relative_to(repository.top)
    name = ascii(str(project))
    opening, closing = f"# owed begins: {name}\n".encode(), f"# owed ends: {name}\n".encode()
    versioned = folder.is_relative_to(repository.top) and ".git" not in folder.parts
    is_shared = not (versioned or any(part.endswith(".git") for part in folder.parts))
    path = Path(os.path.relpath(folder)) / "pre-commit"
    present = path.read_bytes() if path.exists() else b""
    before, _, rest = present.partition(opening)
    installed, is_installed, after = rest.partition(closing)
    command, note = "check", ""
    if is_installed and b"owed guard" in installed:
        command, note = "guard", "the git hook still runs `owed guard`; delete its lines to get `owed check`"
    elif is_shared:
        note = f"other repositories may use {folder}, so the hook runs only where there is a specs/ folder"
    needed = project / "specs" if note else project
    block = opening + _lines(project, command, needed, versioned=versioned) + closing

    if not os.path.lexists(path):
        return Plan(path, b"#!/bin/sh\n" + block, note=note)
    if is_installed:
        return Plan(path, before + block + after, note=note)
    shebang = _SHELL.match(present)
    if (is_husky or (shebang and os.access(path, os.X_OK))) and not path.is_symlink():
        # First, because the rest may end in `exit` or `exec`.
        start = shebang.end() if shebang else 0
        return Plan(path, present[:start] + block + present[start:], note=note)
    if os.path.lexists(aside := path.with_name(_ASIDE)):
        message = f"{path} has to make way, and {aside} is taken. Nothing was installed; remove one of them."
        raise OwedError("hook-in-the-way", message)
    return Plan(path, b"#!/bin/sh\n" + block + _CHAIN.encode(), aside, note)


def _lines(project: Path, command: str, needed: Path, *, versioned: bool) -> bytes:
    # An editor commits without the shell's PATH. A hook that is shared must not name this machine's.
    folders = ['"$PWD"/' + shlex.quote(str(project / ".venv" / "bin"))]
    if not versioned:
        folders.append(shlex.quote(str(Path(sys.argv[0]).absolute().parent)))
    condition = _HAS_FOLDER.format(shlex.quote(str(needed)))
    if command == "check":
        # The first commit has nothing to be compared with.
        condition = _HAS_COMMIT if needed == Path() else f"{condition} && {_HAS_COMMIT}"
    lines = _LINES.format(
        condition=condition,
        command=command,
        fallback=":".join(folders),
        code="" if project == Path() else f" --code={shlex.quote(str(project))}",
    )
    return os.fsencode(lines)


class _Agent(Struct, frozen=True):
    settings: str
    skills: str
    entries: dict[str, dict[str, object]]
    """By event."""
    required: dict[str, object] = {}
    note: str = ""


_GROUPS: dict[str, dict[str, object]] = {
    "UserPromptSubmit": {"hooks": [{"type": "command", "command": _COMMAND, "timeout": 60}]},
    "Stop": {"hooks": [{"type": "command", "command": _COMMAND, "timeout": 600}]},
}
AGENTS = {
    "claude": _Agent(".claude/settings.json", ".claude/skills", _GROUPS),
    "codex": _Agent(
        ".codex/hooks.json",
        ".agents/skills",
        _GROUPS,
        note="Codex runs a project's hooks only once you trust them: see /hooks there",
    ),
    "cursor": _Agent(
        ".cursor/hooks.json",
        ".agents/skills",
        {
            "beforeSubmitPrompt": {"command": _COMMAND, "timeout": 60},
            "stop": {"command": _COMMAND, "timeout": 600, "loop_limit": 25},
        },
        required={"version": 1},
    ),
}


def install(root: Path, agents: Sequence[str], *, git: bool) -> list[str]:
    """Says what became of each file."""
    chosen = [AGENTS[name] for name in dict.fromkeys(agents)]
    settings = {root / agent.settings: _merged(root / agent.settings, agent) for agent in chosen}
    hook = plan(root) if git else None
    lines = [_put(path, content) for path, content in settings.items()]
    skill = Path(__file__).with_name("SKILL.md").read_bytes()
    for path in dict.fromkeys(root / agent.skills / "owed" / "SKILL.md" for agent in chosen):
        if path.exists() and path.read_bytes() != skill:
            lines.append(f"kept       {path}, which differs from ours; delete it to get ours")
        else:
            lines.append(_put(path, skill))
    if hook:
        lines += filter(None, [*_put_hook(hook), hook.note])
    return [*lines, *(agent.note for agent in chosen if agent.note)]


def _put_hook(hook: Plan) -> list[str]:
    lines = []
    try:
        if hook.aside:
            hook.path.rename(hook.aside)
            lines.append(f"moved      the earlier hook to {hook.aside}; the new one calls it")
        lines.append(_put(hook.path, hook.content))
        if manager := _MANAGER.search(
            hook.aside.read_bytes() if hook.aside and hook.aside.is_file() else hook.content
        ):
            name = manager[1].decode().lower().replace("_", "-").removesuffix(".com")
            lines.append(
                f"{name} may write this hook anew, without owed: add `owed check` to its settings too"
            )
        hook.path.chmod(hook.path.stat().st_mode | 0o111)
    except BaseException:
        # Or git would run no hook at all.
        if hook.aside and os.path.lexists(hook.aside):
            hook.aside.replace(hook.path)
        raise
    return lines


def _put(path: Path, content: bytes) -> str:
    existed = path.exists()
    if existed and path.read_bytes() == content:
        return f"unchanged  {path}"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content, durable=True)
    return f"{'updated' if existed else 'created':<11}{path}"


def _merged(path: Path, agent: _Agent) -> bytes:
    try:
        before = path.read_bytes()
    except FileNotFoundError:
        before = b""
    except OSError as error:
        raise _refusal(f"cannot read {path}: {error.strerror}.") from error
    try:
        settings = decode_json(before, str(path)) if before.strip() else {}
    except OwedError as error:
        raise _refusal(error.message) from error
    if not isinstance(settings, dict):
        raise _refusal(f"{path} should hold a JSON object.")
    settings |= {key: value for key, value in agent.required.items() if key not in settings}
    if not isinstance(hooks := settings.setdefault("hooks", {}), dict):
        raise _refusal(f"{path}: `hooks` should be an object.")
    added = False
    for event, entry in agent.entries.items():
        if not isinstance(entries := hooks.setdefault(event, []), list):
            raise _refusal(f"{path}: `hooks.{event}` should be a list.")
        if not any(map(_runs_us, entries)):
            entries.append(entry)
            added = True
    return _laid_out_like(before, settings) if added else before


def _runs_us(entry: object) -> bool:
    """However its owner has since changed it, as to `uv run owed hook --base main`."""
    if not isinstance(entry, dict):
        return False
    if isinstance(inner := entry.get("hooks"), list):
        return any(map(_runs_us, inner))
    arguments = entry["args"] if isinstance(entry.get("args"), list) else []
    return bool(_OURS.search(" ".join(map(str, [entry.get("command"), *arguments]))))


def _laid_out_like(before: bytes, settings: object) -> bytes:
    indent = re.search(rb'\n([ \t]+)"', before)
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode(errors="backslashreplace")


def _refusal(problem: str) -> OwedError:
    return OwedError("invalid-settings", f"{problem} Nothing was installed; mend it and run this again.")
