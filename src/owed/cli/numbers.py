"""Flags that take a number."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        # With more digits, a JSON reader might round it.
        if text.isascii() and text.isdigit() and len(text) < 16 and int(text) >= least:
            return int(text)
        raise ArgumentTypeError(f"`{text}` is not a whole number from {least}")

    return whole_number


def fraction(text: str) -> float:
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"`{text}` is not a number from 0 to 1")


def duration(text: str) -> float:
    from owed.contract.values import seconds_in

    if seconds := seconds_in(text):
        return seconds
    raise ArgumentTypeError(f"`{text}` is not a length of time, such as 60s or 5m")


def add_paging(parser: ArgumentParser, things: str, limit: int | None) -> None:
    parser.add_argument(
        "--offset", type=at_least(0), default=0, metavar="N", help=f"leave out the first N {things}"
    )
    usual = "" if limit is None else f" (default: {limit})"
    parser.add_argument(
        "--limit", type=at_least(1), default=limit, metavar="N", help=f"list at most N {things}{usual}"
    )
