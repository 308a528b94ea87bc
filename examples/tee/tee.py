"""Copy standard input to standard output and to each file: GNU tee, with -a and -i."""

import os
import signal
import sys
from typing import NamedTuple

STDIN, STDOUT = 0, 1
LETTERS = {"a": "append", "i": "ignore-interrupts"}


class Options(NamedTuple):
    append: bool
    ignore_interrupts: bool
    paths: list[str]


class Output(NamedTuple):
    name: str
    descriptor: int


class UsageError(Exception):
    pass


def parse_options(arguments: list[str]) -> Options:
    flags: set[str] = set()
    paths: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            paths.extend(remaining)
        elif argument.startswith("--"):
            flags.add(long_flag(argument))
        elif argument.startswith("-") and argument != "-":
            flags.update(map(short_flag, argument[1:]))
        else:
            paths.append(argument)
    return Options("append" in flags, "ignore-interrupts" in flags, paths)


def short_flag(letter: str) -> str:
    if letter not in LETTERS:
        raise UsageError(f"invalid option -- '{letter}'")
    return LETTERS[letter]


def long_flag(argument: str) -> str:
    prefix, has_value, _ = argument[2:].partition("=")
    matches = [flag for flag in LETTERS.values() if flag.startswith(prefix)]
    if len(matches) != 1:
        raise UsageError(f"unrecognized option '{argument}'")
    if has_value:
        raise UsageError(f"option '--{matches[0]}' doesn't allow an argument")
    return matches[0]


def copy(options: Options) -> bool:
    """Whether all went well. An output that fails is reported and dropped, and the others go on."""
    outputs = [Output("'standard output'", STDOUT), *open_files(options)]
    try:
        while outputs and (chunk := os.read(STDIN, 65536)):
            outputs = [output for output in outputs if write(output, chunk)]
    except OSError as error:
        complain(f"read error: {error.strerror}")
        return False
    return len(outputs) == 1 + len(options.paths)


def open_files(options: Options) -> list[Output]:
    mode = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if options.append else os.O_TRUNC)
    files = []
    for path in options.paths:
        try:
            files.append(Output(path, os.open(path, mode, 0o666)))
        except OSError as error:
            complain(f"{path}: {error.strerror}")
    return files


def write(output: Output, chunk: bytes) -> bool:
    # Unbuffered, so that a signal loses nothing that was already copied.
    try:
        while chunk:
            chunk = chunk[os.write(output.descriptor, chunk) :]
    except OSError as error:
        complain(f"{output.name}: {error.strerror}")
        return False
    return True


def set_signals(options: Options) -> None:
    # Python turns these two into exceptions, where a C program just ends.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if options.ignore_interrupts:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def complain(message: str) -> None:
    print(f"tee: {message}", file=sys.stderr)


def main() -> int:
    try:
        options = parse_options(sys.argv[1:])
    except UsageError as error:
        complain(f"{error}\nTry 'tee --help' for more information.")
        return 1
    set_signals(options)
    return 0 if copy(options) else 1


if __name__ == "__main__":
    sys.exit(main())
