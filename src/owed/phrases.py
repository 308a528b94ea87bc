"""Small turns of phrase that every layer needs. What they leave out, they count."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_names(names: Sequence[str], most: int, *, between: str = ", ") -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """For the excerpt of a result whose JSON has them all."""
    rest = [f"and {len(lines) - most:,} more, listed by --format json"] if len(lines) > most else []
    return [*lines[:most], *rest]
