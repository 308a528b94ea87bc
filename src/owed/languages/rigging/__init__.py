"""Tells: shapes of code that can satisfy a test without doing the work."""

from owed.languages.rigging import go, javascript, python, rust
from owed.languages.rigging.model import Reader, Tell
from owed.languages.syntax.declared_tests import JAVASCRIPT
from owed.languages.syntax.languages import language_of
from owed.languages.syntax.nodes import parse

_READERS: dict[str | None, Reader] = {
    "python": python,
    "rust": rust,
    "go": go,
    **dict.fromkeys(JAVASCRIPT, javascript),
}


def tells_in(path: str, text: str) -> list[Tell]:
    """In the order of the text."""
    language = language_of(path, text)
    reader = _READERS.get(language)
    if not (language and reader and reader.HINT.search(text)):
        return []
    return sorted(set(reader.tells(path, parse(text, language))), key=lambda tell: (tell.line, tell.essence))


def is_readable(language: str) -> bool:
    return language in _READERS
