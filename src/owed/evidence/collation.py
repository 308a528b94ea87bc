"""The order in which REA sorts text, on which some of its digests depend."""

_RANKS = str.maketrans(
    {mark: chr(rank) for rank, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789")}
)


def collation_key(text: str) -> tuple[str, str]:
    """An English dictionary's, for ASCII: punctuation, digits, then letters in either case."""
    return text.lower().translate(_RANKS), text.swapcase()
