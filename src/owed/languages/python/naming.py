"""The ways in which a selector may spell a pytest test. Also loaded in the project's interpreter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ..runners.matching import spellings


def spelled(name: str) -> Iterator[str]:
    """The spellings of `folder/file.py::Class::test[parameters]`, unittest's dotted ones included."""
    path, _, inside = name.partition("::")
    inside, bracket, parameters = inside.partition("[")
    folders, nested = path.split("/"), inside.split("::") if inside else []
    joiners = ["/"] * (len(folders) - 1) + ["::"] * len(nested)
    plain = list(spellings(folders + nested, joiners))
    dotted = [*folders[:-1], folders[-1].rpartition(".")[0], *nested]
    # A module's bare stem is left out, or test_login.py would stand in for a missing test_login.
    plain += [spelling for spelling in spellings(dotted, ["."] * len(dotted)) if "." in spelling]
    yield from plain
    yield from ("/".join(folders[:end]) + "/" for end in range(1, len(folders)))
    if bracket and nested:
        for written in _as_written(bracket + parameters):
            yield from (spelling + written for spelling in plain if spelling.endswith(nested[-1]))


def _as_written(parameters: str) -> Iterator[str]:
    yield parameters
    if "\\" in parameters:
        # pytest escapes what is not ASCII.
        with suppress(UnicodeError):
            yield parameters.encode("ascii").decode("unicode_escape")


def is_within(name: str, place: str) -> bool:
    """Whether a test or a path lies in a file or folder. The empty place is the code root."""
    return not place or name == place or name.startswith((place + "/", place + "::"))
