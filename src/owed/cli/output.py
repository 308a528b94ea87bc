"""Writes to the caller: UTF-8 in any locale, with colour and progress on a terminal only."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from owed.report.terminal import Style, safe


def add_format(parser: ArgumentParser, *formats: str, default: str = "text", piped: str = "") -> None:
    """`piped` is the default where the output is no terminal, if that is another."""
    usual = f"{default} on a terminal, else {piped}" if piped else default
    parser.add_argument(
        "--format",
        choices=formats,
        default=piped if piped and not sys.stdout.isatty() else default,
        type=lambda word: "md" if word == "markdown" else word,
        help=f"how to print the answer (default: {usual})",
    )


def style() -> Style:
    return Style(colour=_is_terminal(sys.stdout) and not os.environ.get("NO_COLOR"))


def print_text(text: str) -> None:
    if text:
        print_bytes(text.removesuffix("\n").encode(errors="backslashreplace") + b"\n")


def print_answer(arguments: Namespace, answer: object, text: Callable[[], str]) -> None:
    """As JSON or as text, by `--format`."""
    if arguments.format == "json":
        print_json(answer)
    else:
        print_text(text())


def print_json(value: object) -> None:
    print_bytes(json_bytes(value))


def json_bytes(value: object) -> bytes:
    import msgspec

    try:
        encoded = msgspec.json.format(msgspec.json.encode(value), indent=2)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 holds lone surrogates, which only escapes can carry.
        import json

        encoded = json.dumps(msgspec.to_builtins(value), indent=2).encode()
    return encoded + b"\n"


def print_bytes(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        error.filename = "standard output"
        raise


def print_error(code: str, message: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"error": {"code": code, "message": message}})
    warn(f"error: {message}")


def warn(message: str) -> None:
    lines = "".join(f"{safe(line)}\n" for line in message.split("\n"))
    sys.stderr.flush()
    sys.stderr.buffer.write(lines.encode(errors="backslashreplace"))
    sys.stderr.buffer.flush()


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One line that says what is running, and is gone before the report is printed."""
    if not _is_terminal(sys.stderr):
        yield lambda _: None
        return
    width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1

    def show(activity: str) -> None:
        sys.stderr.write(f"\r\x1b[K{safe(activity)[:width]}")
        sys.stderr.flush()

    try:
        yield show
    finally:
        show("")


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
