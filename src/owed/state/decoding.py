"""Turns the bytes of a user's file into text: UTF-8, unless a byte order mark names another encoding."""

import codecs

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}


def encoding_of(content: bytes) -> str:
    # Not `json.detect_encoding`: it guesses from zero bytes, so one NUL in a comment would hide a script.
    return next((name for name, mark in _MARKS.items() if content.startswith(mark)), "utf-8")


def decode(content: bytes, errors: str = "replace") -> str:
    """Drops the mark and keeps line ends. By default an invalid byte becomes U+FFFD."""
    return content.decode(encoding_of(content), errors).removeprefix("\ufeff")
