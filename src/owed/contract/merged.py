"""A contract as its implementer needs it: own and inherited items in one list each, without repeats."""

from collections.abc import Iterable

from msgspec import Struct

from owed.model.contract import Contract


class Merged(Struct, frozen=True):
    must: tuple[str, ...]
    must_not: tuple[str, ...]
    decisions: tuple[str, ...]
    allowed_changes: tuple[str, ...]
    forbidden: tuple[str, ...]


def merge(contract: Contract) -> Merged:
    """Inherited items come first. A parent's bans apply to its children; its allowed paths do not."""
    lineage = contract.lineage

    def constraints(*categories: str) -> tuple[str, ...]:
        return _once(
            item.text for each in lineage for item in each.constraints if item.category in categories
        )

    return Merged(
        must=constraints("must", "general"),
        must_not=constraints("must_not"),
        decisions=_once(text for each in lineage for text in _decisions(each)),
        allowed_changes=_once(item.text for item in contract.boundaries if item.category == "allow"),
        forbidden=_once(item.text for each in lineage for item in each.boundaries if item.forbids),
    )


def _decisions(contract: Contract) -> list[str]:
    decided = [(item.line, item.text) for item in contract.constraints if item.category == "decided"]
    return [text for _, text in sorted(decided + [(item.line, item.text) for item in contract.decisions])]


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
