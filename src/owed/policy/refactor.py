"""`owed check --refactor`: the words for what a comparison found."""

from owed.model.facts import Comparison, NoComparison

_WHY_NOT: dict[NoComparison, tuple[str, str]] = {
    "not-called": (
        "no test calls it in the same way on both sides",
        "add a test that calls `{}`, to the base",
    ),
    "language": ("--refactor cannot call functions of its language", "review `{}` by hand"),
    "no-sandbox": ("guessed arguments need a sandbox", "install bubblewrap"),
    "out-of-time": ("there was no time left", "run `owed check` with a larger --budget"),
    "new-role": ("it is private, and gives its callers something else now", "review `{}` by hand"),
}


def verdict(each: Comparison, name: str) -> tuple[str, str, str] | None:
    """The code, the message and the next step. `None` if it behaves as before."""
    if each.obstacle:
        why, action = _WHY_NOT[each.obstacle]
        return "not-compared", f"{name} was not compared with the base: {why}", action.format(name)
    if each.call:
        return (
            "behaviour-changed",
            f"{name} behaves differently: {each.call}",
            f"make `{name}` do what it did",
        )
    return None
