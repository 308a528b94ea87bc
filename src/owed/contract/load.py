"""Finding, reading and inheriting contracts."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from owed.contract import corpus, formats
from owed.contract.body import assemble
from owed.contract.mistakes import LineError, did_you_mean, quote
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario, Settings
from owed.model.names import CONTRACT_SUFFIXES, stem, tasks_of
from owed.phrases import shell_word
from owed.state.decoding import decode

_MOST_ANCESTORS = 100
MAX_MEGABYTES = 8
_MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
LINE_END = re.compile(r"\r{0,2}\n|\r")


class Disk:
    """Where contracts are read from. A subclass may stand for a commit."""

    def text(self, path: Path) -> str:
        return read_text(path)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)  # noqa: PTH113 - Path's raises on a name that is too long

    def same(self, one: Path, other: Path) -> bool:
        return one.samefile(other)

    def is_top(self, folder: Path) -> bool:
        return os.path.lexists(folder / ".git") or os.path.lexists(folder / ".jj")


_DISK = Disk()


def parse_contract(text: str, path: Path) -> Contract:
    """`path` names the contract in messages and gives it its id. It is not opened."""
    try:
        return assemble(split_lines(text), path)
    except LineError as error:
        raise _refusal(path, error) from None


def _refusal(path: Path, error: LineError) -> OwedError:
    return OwedError("bad-contract", f"{path}:{error.line}: {error.message}")


def read_contract(path: Path, disk: Disk = _DISK) -> Contract:
    """One file, without its parents."""
    if path.name.lower().endswith(CONTRACT_SUFFIXES) and not path.name.endswith(CONTRACT_SUFFIXES):
        raise OwedError("bad-contract", f"{path}: rename it to end in `.spec.md` or `.spec`, in lower case.")
    text = disk.text(path)
    try:
        return parse_contract(text, path)
    except OwedError:
        if path.name.endswith(CONTRACT_SUFFIXES) or not (name := formats.format_of(path, text)):
            raise
    try:
        contract = formats.read(name, split_lines(text) if text.strip() else [], path)
    except LineError as error:
        raise _refusal(path, error) from None
    if not (contract.origin and (file := tasks_of(path)) and disk.is_file(file)):
        return contract
    from owed.contract.formats.tasks import ticked

    tasks = tuple(ticked(contract, LINE_END.split(disk.text(file)), file))
    return replace(contract, origin=replace(contract.origin, ticked=tasks))


def load_contract(path: Path, disk: Disk = _DISK) -> Contract:
    """A contract with its parents, and with their settings merged into its own."""
    if disk is _DISK:
        corpus.forget()
    chain = [read_contract(path, disk)]
    while name := chain[-1].inherits:
        if len(chain) > _MOST_ANCESTORS:
            message = f"a contract may have {_MOST_ANCESTORS} ancestors at most. Merge some of them."
            raise OwedError("contract-too-large", f"{path}:{chain[0].inherits_line}: {message}")
        chain.append(read_contract(_parent_path(name, chain, disk), disk))
    lineage: list[Contract] = []
    for contract in reversed(chain):
        settings = _merged(lineage[-1].settings, contract.settings) if lineage else contract.settings
        lineage.append(replace(contract, settings=settings, parents=tuple(lineage)))
    return lineage[-1]


def scenario_named(contract: Contract, name: str) -> Scenario:
    """For a name that a user typed."""
    by_name = {scenario.name: scenario for scenario in contract.scenarios}
    if name not in by_name:
        advice = did_you_mean(name, by_name) or f" `owed contract {shell_word(contract.path)}` lists them."
        raise OwedError("unknown-scenario", f"{contract.path} has no scenario {quote(name)}.{advice}")
    return by_name[name]


def find_contracts(folder: Path) -> list[Path]:
    """Every contract in `folder` and below it, in a stable order. Hidden files and folders are left out."""

    def refuse(error: OSError) -> None:
        message = (
            f"{error.filename}: cannot list contracts: {error.strerror}. Name the folder that holds them."
        )
        raise OwedError("contract-not-found", message)

    found: list[Path] = []
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        # A suffix in capitals is found, so that loading refuses it and the contract does not go unjudged.
        named = (name for name in files if name.lower().endswith(CONTRACT_SUFFIXES) and name[0] != ".")
        found.extend(Path(parent, name) for name in named)
    return sorted(found)


def _merged(parent: Settings, child: Settings) -> Settings:
    written = {key: value for key, value in asdict(child).items() if value is not None}
    written["masks"] = tuple(dict.fromkeys(parent.masks + child.masks))
    written["env"] = tuple(dict(parent.env + child.env).items())
    return replace(parent, **written)


def _parent_path(name: str, chain: list[Contract], disk: Disk) -> Path:
    child = chain[-1]
    where = f"{child.path}:{child.inherits_line}"
    folders = list(dict.fromkeys([*_search_folders(chain[0].path, disk), *_search_folders(child.path, disk)]))
    names = (
        [name]
        if name.endswith(CONTRACT_SUFFIXES)
        else [name + end + suffix for end in ("", "-spec") for suffix in CONTRACT_SUFFIXES]
    )
    if "/" in name:
        folders.insert(0, child.path.absolute().parent)
    files = [folder / file for folder in folders for file in names if disk.is_file(folder / file)]
    if not files:
        known = {
            stem(file) for folder in folders for end in CONTRACT_SUFFIXES for file in folder.glob(f"*{end}")
        }
        advice = did_you_mean(name, known - {stem(child.path)})
        raise OwedError(
            "parent-not-found",
            f"{where}: the parent {quote(name)} does not exist.{advice} "
            f"Create {quote(names[0])} beside this contract or in a folder above it, or remove `inherits:`.",
        )
    # A nested `project` may inherit the `project` further up.
    parent = next((file for file in files if not disk.same(file, child.path)), files[0])
    if any(disk.same(parent, contract.path) for contract in chain):
        loop = " -> ".join([*(contract.path.name for contract in chain), parent.name])
        raise OwedError(
            "parent-loop", f"{where}: inheritance goes in a circle: {loop}. Remove one `inherits:`."
        )
    return Path(os.path.normpath(parent) if chain[0].path.is_absolute() else os.path.relpath(parent))


def _search_folders(path: Path, disk: Disk) -> Iterator[Path]:
    """From the contract's folder up to the root of its repository, however the path was typed."""
    for folder in Path(os.path.normpath(path.absolute())).parents:
        yield folder
        yield folder / "specs"
        if disk.is_top(folder):
            return


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        raise OwedError("contract-not-found", f"{path}: no such contract. {_what_is_there(path)}") from None
    except IsADirectoryError:
        message = f"{path}: this is a folder. Name one contract in it; `owed guard` checks a whole folder."
        raise OwedError("contract-unreadable", message) from None
    except OSError as error:
        message = f"{path}: cannot read the contract: {error.strerror}. Check its path and permissions."
        raise OwedError("contract-unreadable", message) from None
    return decode_contract(data, path)


def decode_contract(data: bytes, path: Path) -> str:
    """`path` names the file in messages."""
    if len(data) > _MAX_BYTES:
        message = f"{path}: a contract may have {MAX_MEGABYTES} MB at most. Split it into several."
        raise OwedError("contract-too-large", message)
    try:
        return decode(data, "strict")
    except UnicodeDecodeError as error:
        line = decode(data[: error.start]).count("\n") + 1
        is_binary = b"\0" in data and error.encoding == "utf-8"
        cause = "is binary, not text" if is_binary else f"is not {error.encoding.upper()}"
        message = f"{path}:{line}: the file {cause}. Save the contract as UTF-8 text."
        raise OwedError("contract-unreadable", message) from None


def split_lines(text: str) -> list[str]:
    # Not `splitlines`: it also breaks at form feeds and the like, which no editor counts as lines.
    lines = LINE_END.split(text.lstrip("\ufeff").rstrip("\x1a"))
    if "\0" in text:
        line = next(number for number, line in enumerate(lines, 1) if "\0" in line)
        raise LineError(line, "the file is binary, not text. Save the contract as UTF-8 text.")
    if not any(line.strip() for line in lines):
        raise LineError(1, "the file is empty. A contract starts with `spec: task`; `owed init` writes one.")
    return lines


def _what_is_there(path: Path) -> str:
    names = sorted(file.name for file in path.parent.glob("*.spec*"))
    return did_you_mean(path.name, names).strip() or "Check the path, or write one with `owed init`."


class Merged(Struct, frozen=True):
    """A contract as its implementer needs it: own and inherited items in one list each, without repeats."""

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
