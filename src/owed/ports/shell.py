"""What the shell is given for a case's line."""

import re

SHELL = "/bin/sh"
# No core files, and no file past about a gigabyte.
LIMITS = "{ ulimit -c 0; ulimit -f 2097152; } 2>/dev/null; "

_QUOTED = r"""'[^']*+'|"(?:[^"\\`]|\\.)*+"|\\."""
_ASSIGNMENTS = rf"""(?:[A-Za-z_]\w*+=(?:{_QUOTED}|[^\s;&|()<>`'"\\])*+[ \t]++)*+"""
_ARGUMENTS = rf"""(?:{_QUOTED}|[<>]&|[^\n;&|()`'"\\])*+"""
_ONE_COMMAND = re.compile(rf"({_ASSIGNMENTS})(([\w.+-]++)(?:[ \t]{_ARGUMENTS})?)\n?")
_PLAIN_COMMAND = rf"[ \t]*+(?!(?:eval|source|command|type|exec|\.)\s)[\w./+-]++(?:[ \t]{_ARGUMENTS})?"
_PIPELINE = re.compile(rf"{_PLAIN_COMMAND}(?:\|{_PLAIN_COMMAND})*+\n?")
_BUILT_INS = frozenset({"echo", "printf", "test", "true", "false", "pwd", "kill"})
_RESERVED = _BUILT_INS | {"time", "times", "set", "export", "eval", "exec", "exit", "select", "trap", "shift"}


def is_plain_pipeline(line: str, program_name: str) -> bool:
    """Whether each command has a process to itself, so that a function may become the program."""
    can_be_a_function = program_name.isascii() and program_name.isidentifier()
    return (
        can_be_a_function
        and program_name not in _RESERVED
        and "$(" not in line
        and bool(_PIPELINE.fullmatch(line))
    )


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
