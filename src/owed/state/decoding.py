"""What every reader of a user's file must agree on: its encoding, and the numbers of JSON."""

import codecs
import math

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero bytes of the first two letters.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8"


def read_number(spelling: str) -> float:
    """JSON has one kind of number, so `1.0` serves wherever `1` does."""
    if not math.isfinite(number := float(spelling)):
        raise ValueError("no finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
