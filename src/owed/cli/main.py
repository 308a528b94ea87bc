"""The entry point, and the one boundary at which errors become messages and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from owed import __version__
from owed.errors import OwedError

FAULT = 3


class _Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["--version"]:
        print(f"owed {__version__}")
        return 0
    if sys.platform == "win32":
        print("error: owed needs Linux or macOS. On Windows, run it in WSL: `wsl --install`", file=sys.stderr)
        return 1
    if argv is None:
        _restart_in_utf8()
    _catch_signals()
    # A run makes many objects and few cycles, and looking for those is a tenth of a short one.
    gc.set_threshold(100_000)
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except _Interrupted as interrupt:
        print("owed: interrupted; nothing was proven", file=sys.stderr)
        return 128 + interrupt.number
    except OSError as error:
        # Python flushes stdout once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        with suppress(OSError):
            os.write(2, f"error: standard output: {error.strerror}\n".encode())
        return 1
    # Spares the last collection, at exit.
    gc.freeze()
    return status


def _dispatch(words: list[str]) -> int:
    from owed.cli import output, parser

    wants_json = parser.asks_for_json(words)
    try:
        arguments = parser.parse(words)
        wants_json = getattr(arguments, "format", None) == "json"
        if "complete" in arguments:
            arguments.complete(arguments)
        return int(arguments.run(arguments))
    except OwedError as error:
        if any(word.startswith("--attest") for word in words):
            from owed.cli.attesting import withdraw_named

            withdraw_named(words)
        output.print_error(error.code, error.message, as_json=wants_json)
        # To an agent, 2 from a hook means "carry on", so a mistyped flag would never let it stop.
        return 1 if words[:1] == ["hook"] else error.exit_code
    except BrokenPipeError:
        raise
    except OSError as error:
        # If the output is what cannot be written, this raises again.
        sys.stdout.flush()
        place = f"{error.filename}: " if error.filename else ""
        output.print_error("io", f"{place}{error.strerror or error}", as_json=wants_json)
        return 1
    except MemoryError:
        message = "out of memory, so nothing was proven. Allow more, or split the input."
        output.print_error("out-of-memory", message, as_json=wants_json)
        return 1
    except Exception as error:
        import traceback

        traceback.print_exc()
        message = f"a fault in owed {__version__}, so nothing was proven: {error!r}. Please report it."
        output.print_error("internal", message, as_json=wants_json)
        return FAULT


def _restart_in_utf8() -> None:
    """A path in a contract must name the same file in every locale, and Python settles that as it starts."""
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])  # noqa: TID251 - no child


def _catch_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, or as a shell's background job, the caller chose to ignore it.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)


def _interrupt(number: int, _frame: object) -> None:
    # Children have their own process groups, so the terminal's signal does not reach them.
    if end_all := getattr(sys.modules.get("owed.process"), "end_all", None):
        end_all()
    raise _Interrupted(number)
