"""What `decide` takes: the plan of a run, and the facts that were collected for it."""

from pathlib import Path

from msgspec import Struct

from owed.model.approvals import Approvals
from owed.model.attempts import Attempts
from owed.model.claims import Claim
from owed.model.contract import Contract
from owed.model.decision import AiAnswers
from owed.model.facts import Fact, Key
from owed.model.lint import LintReport
from owed.model.options import Options


class Plan(Struct, frozen=True, kw_only=True):
    contracts: tuple[Contract, ...]
    """Those that lint let in."""
    linted: tuple[tuple[Contract, LintReport | None], ...] = ()
    """All that were asked for, in the order of the report."""
    supporting: tuple[Contract, ...] = ()
    """Other contracts, cut down to what `Needs:` asks of them."""
    named: frozenset[Path]
    """The contracts that were named on the command line, as opposed to found by `guard`."""
    held: frozenset[Path] = frozenset()
    """Under `owed check`, the tasks that are not in hand: held to what passed at the base, and no more."""
    spec_folder: Path | None = None
    """Where `guard` looked for contracts."""
    options: Options
    base: str | None = None
    """The approved commit, under `--base`."""
    changed: tuple[str, ...] | None = None
    """The paths of the change set, if one was asked for."""

    @property
    def alone(self) -> bool:
        """Whether one named contract is judged, and not all of a folder."""
        return self.spec_folder is None


class Facts(Struct, frozen=True, kw_only=True):
    found: tuple[Fact, ...] = ()
    """What the checks found. Shards and `--resume` exchange these; the rest is read afresh."""
    tree_sha256: str = ""
    tree_changed: bool = False
    """A file was edited or removed while the checks ran."""
    claims: dict[Path, tuple[Claim, ...]] = {}
    """For each contract, its own and then those that it needs."""
    approvals: dict[Path, Approvals] = {}
    ai: dict[Path, AiAnswers] = {}
    attempts: dict[Path, Attempts] = {}
    passed_last_time: frozenset[Key] = frozenset()
