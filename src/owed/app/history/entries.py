"""One run as it is stored. A field may be added with a default; any other change needs a new `FORMAT`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.contract.places import key_of
from owed.model.results import Summary
from owed.state.files import Journal

FORMAT = 1


class VerdictChange(Struct, frozen=True):
    """A verdict that differs from the run before. `None` is a result that one of the two did not have."""

    name: str
    before: str | None
    after: str | None


class Balance(Struct, frozen=True):
    """The ledger after a run, in required obligations."""

    status: str
    proven: int
    owed: int
    required: bool = True
    """False where the verdicts alone decide, so that a run can pass with obligations owed."""


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    number: int
    time_ms: int
    passed: bool
    summary: Summary
    ledger: Balance | None = None
    refused: bool = False
    """Lint stopped the run."""
    layers_left_out: tuple[str, ...] = ()
    not_rechecked: int = 0
    inferential: int = 0
    tree_sha256: str | None = None
    contract_sha256: str | None = None
    turns: tuple[VerdictChange, ...] = ()
    omitted_turns: int = 0
    log_folder: str | None = None
    """Where its log in agent-spec's shape went, relative to the code root."""
    verdicts: dict[str, str] | None = None
    """For the next run to compare with. Old entries lose it."""

    @property
    def is_whole_pass(self) -> bool:
        return self.passed and not self.layers_left_out


def journal_of(contract: Path, root: Path) -> Journal:
    return Journal(root, "history", key_of(contract, root))


def decode(lines: Iterable[bytes]) -> Iterator[Entry]:
    """Passes over what is damaged, or of a later format."""
    for line in lines:
        try:
            entry = msgspec.json.decode(line, type=Entry)
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue
        if entry.format == FORMAT:
            yield entry
