"""How a case starts the program: the shell line, and the script that has the program's name on `PATH`."""

import os
import re
import shlex
import shutil
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.languages.files import takes_a_script
from owed.languages.registry import any_language
from owed.ports.model import Program, Trial

# After any other flag, such as `-c` or `-m`, the next word may be no file.
_PLAIN_SWITCH = re.compile(r"-[uBOw]+")
# No core files, and no file past about a gigabyte.
LIMITS = "{ ulimit -c 0; ulimit -f 2097152; } 2>/dev/null; "

_QUOTED = r"""'[^']*+'|"(?>(?:[^"\\`]+|\\.)*)"|\\."""
_ASSIGNMENTS = rf"""(?>(?:[A-Za-z_]\w*+=(?>(?:{_QUOTED}|[^\s;&|()<>`'"\\])*)[ \t]++)*)"""
_ARGUMENTS = rf"""(?>(?:{_QUOTED}|[<>]&|[^\n;&|()`'"\\])*)"""
_ONE_COMMAND = re.compile(rf"({_ASSIGNMENTS})(([\w.+-]++)(?:[ \t]{_ARGUMENTS})?)\n?")
_PLAIN_COMMAND = rf"[ \t]*+(?!(?:eval|source|command|type|exec|\.)\s)[\w./+-]++(?:[ \t]{_ARGUMENTS})?"
_PIPELINE = re.compile(rf"{_PLAIN_COMMAND}(?>(?:\|{_PLAIN_COMMAND})*)\n?")
# A signal that is meant for the program would reach the shell that waits for its status.
_SIGNALS = re.compile(r"(?<![&<>])&(?![&>])|\b(?:timeout|p?kill)\b")
_BUILT_INS = frozenset({"echo", "printf", "test", "true", "false", "pwd", "kill"})
_RESERVED = _BUILT_INS | {"time", "times", "set", "export", "eval", "exec", "exit", "select", "trap", "shift"}


class Launcher(Struct, frozen=True, kw_only=True):
    program: Program
    folder: str
    """Its `bin` holds the script, and its `real` a link to the program."""
    search_path: str
    script: str | None
    """The file that an interpreter is given, which the program takes for its own name."""
    start: str
    """The shell line that becomes the program."""
    script_changed_at: int | None

    def check(self) -> None:
        """Without its script, later cases would find another program of that name, such as the original."""
        if _changed_at(f"{self.folder}/bin/{self.program.name}") != self.script_changed_at:
            raise OwedError(
                "cannot-start",
                f"a case changed or removed the `{self.program.name}` on its PATH. Let it work on a copy.",
            )


def install(program: Program, folder: Path) -> Launcher:
    name = program.name
    executable = locate(program)
    if (given := script_word(program)) and given.startswith("/"):
        require_script(given)
    for part in ("bin", "real"):
        (folder / part).mkdir(parents=True)
    (folder / "real" / name).symlink_to(executable)
    # `$0` is in the case's own folder, so one script serves every case.
    note_start = 'echo $$ 2>/dev/null >>"${0%/*}.started"'
    start = start_line(program, executable, shlex.quote(str(folder / "real")))
    script = folder / "bin" / name
    note_status = f'({start}); s=$?; printf "%s %s\\0" $s "$*" 2>/dev/null >>"${{0%/*}}.calls"; exit $s'
    lines = ("#!/bin/sh", note_start, f'if [ -e "${{0%/*}}.calls" ]; then {note_status}; fi', start, "")
    script.write_bytes(os.fsencode("\n".join(lines)))
    script.chmod(0o555)
    if not os.access(script, os.X_OK):
        raise OwedError(
            "cannot-start",
            f"programs may not run from {folder.parent}. Set TMPDIR to a folder where they may.",
        )
    return Launcher(
        program=program,
        folder=str(folder),
        search_path=os.pathsep.join(search_path(program)),
        script=_script_of(program, executable),
        start=start,
        script_changed_at=_changed_at(str(script)),
    )


def script_word(program: Program) -> str | None:
    """The script, if the command line plainly hands one to a known interpreter."""
    if not takes_a_script(program.argv[0]):
        return None
    word = next((word for word in program.argv[1:] if not _PLAIN_SWITCH.fullmatch(word)), "-")
    return None if word.startswith(("-", "+")) else word


def require_script(word: str, folder: Path = Path()) -> None:
    """Or the interpreter's complaint would be taken for the program's behaviour."""
    # Node supplies the suffix itself.
    if not any(os.path.exists(folder / f"{word}{suffix}") for suffix in ("", ".js")):  # noqa: PTH110
        raise OwedError(
            "cannot-start", f"cannot start `{word}`: there is no such file. Write it, or fix its path."
        )


def _changed_at(script: str) -> int | None:
    try:
        return os.stat(script).st_ctime_ns  # noqa: PTH116
    except OSError:
        return None


def _script_of(program: Program, executable: str) -> str | None:
    if _is_itself(program, executable) and not _needs_own_path(executable):
        return executable if _looks_beside_itself(executable) else None
    return next((word for word in program.argv[1:] if word.startswith("/") and os.path.isfile(word)), None)  # noqa: PTH113


def search_path(program: Program) -> list[str]:
    """Its `PATH`, with no entry that would mean something else in another folder."""
    entries = os.get_exec_path() if program.path is None else program.path.split(os.pathsep)
    return [str(Path(entry).absolute()) for entry in entries]


def locate(program: Program) -> str:
    if "/" in program.name or "\0" in program.name or program.name in ("", ".", ".."):
        raise OwedError(
            "bad-command", f"`{program.name}` cannot be a program's name. Set `program` to one plain word."
        )
    word = program.argv[0]
    if found := shutil.which(word, path=program.path):
        return str(Path(found).absolute())
    if "/" not in word:
        cause = "it is not on PATH. Install it, or start its path with `./`"
    elif Path(word).exists():
        cause = "it is not an executable file. Run `chmod +x` on it, or put its interpreter first"
    else:
        cause = "there is no such file. Build it, or fix its path"
    raise OwedError("cannot-start", f"cannot start `{word}`: {cause}.")


def start_line(program: Program, executable: str, links: str) -> str:
    """The shell line that becomes the program. `links` is shell text for the folder with the link to it."""
    arguments = "".join(f" {shlex.quote(word)}" for word in program.argv[1:])
    if not starts_by_link(program, executable):
        return f'exec {shlex.quote(executable)}{arguments} "$@"'
    # POSIX has no `exec -a`: only a search of PATH gives a bare `argv[0]`.
    return f'PATH={links}:$PATH; exec {shlex.quote(program.name)}{arguments} "$@"'


def starts_by_link(program: Program, executable: str) -> bool:
    """Whether it is started through a link with the program's name, which it then sees as `argv[0]`."""
    return _is_itself(program, executable) and not (
        _needs_own_path(executable) or _looks_beside_itself(executable)
    )


def _needs_own_path(executable: str) -> bool:
    return any_language("needs_own_path").match(Path(executable).name) is not None


def _is_itself(program: Program, executable: str) -> bool:
    """As opposed to something that starts it, such as `busybox wc` or `node ./wc.js`."""
    return len(program.argv) == 1 or Path(executable).name == program.name


def _looks_beside_itself(executable: str) -> bool:
    """A script that finds its other files by its own path would not find them beside a link."""
    try:
        with Path(executable).open("rb") as file:
            text = file.read(1 << 20) if file.read(2) == b"#!" else b""
    except OSError:
        return False
    return re.search(rb"dirname|0%/\*|BASH_SOURCE|__file__|__FILE__|FindBin", text) is not None


def is_plain_pipeline(line: str, program_name: str) -> bool:
    """Whether each command has a process to itself, so that a function may become the program."""
    can_be_a_function = program_name.isascii() and program_name.isidentifier()
    return (
        can_be_a_function
        and program_name not in _RESERVED
        and "$(" not in line
        and bool(_PIPELINE.fullmatch(line))
    )


def hides_a_status(trial: Trial, program_name: str) -> bool:
    """Whether its line may call the program other than last, and a shell may wait between the two."""
    if not trial.every_status or trial.signal or trial.is_service or trial.is_call:
        return False
    return _hides_a_status(trial.text, program_name)


# The cases of a corpus share one line.
@lru_cache(maxsize=64)
def _hides_a_status(line: str, program_name: str) -> bool:
    bare = re.sub(_QUOTED, "", line)
    if _SIGNALS.search(bare):
        return False
    last = bare.rpartition("|")[2]
    is_simple = (_PIPELINE.fullmatch(line) or _ONE_COMMAND.fullmatch(line)) and "$(" not in line
    command = next((word for word in last.split() if "=" not in word), "")
    earlier = re.search(rf"(?<![\w./-]){re.escape(program_name)}(?![\w./-])", bare.removesuffix(last))
    return not (is_simple and command == program_name and not earlier)


def script_for(line: str, program_name: str, signal_name: str | None = None) -> str:
    """A line that only calls the program becomes it, so that its exit status or signal is the case's own.

    It is also how a program named like a built-in, such as `echo`, gets to run.
    """
    found = _ONE_COMMAND.fullmatch(line)
    if found and found[3] == program_name:
        return f"{found[1]}exec {found[2]}"
    if program_name in _BUILT_INS:
        line = f"alias {program_name}='env {program_name}'\n{line}"
    # The shell stays to report how the program took the signal.
    return f"trap : {signal_name}; {line}" if signal_name and signal_name != "KILL" else line


def quoted(text: str) -> str:
    """Spells a quote mark shorter than `shlex` does."""
    return "'" + text.replace("'", r"'\''") + "'"
