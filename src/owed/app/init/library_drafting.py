"""`owed init` for a library: a rule for each export of the original, or a driver for another language."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

from msgspec import Struct

from owed.app.init import drafting
from owed.contract.load import parse_contract
from owed.contract.places import open_tree
from owed.errors import OwedError, UsageError
from owed.languages.registry import all_names
from owed.languages.syntax.references import Sources, resolve
from owed.model.contract import LIBRARY
from owed.ports.cases import program_of
from owed.ports.kinds.call import by_name, export_for
from owed.ports.library.serving import exported
from owed.repo.tree import Tree


class DraftedLibrary(Struct, frozen=True, kw_only=True):
    path: Path
    exports: int
    lacking: tuple[str, ...]
    unloaded: str
    """Why the rebuild could not be asked, if so."""


def write_library(
    original: str, rebuild: str, *, build: str | None, header: str | None, name: str | None, code: Path
) -> DraftedLibrary:
    if not (LIBRARY.fullmatch(original) and LIBRARY.fullmatch(rebuild)):
        raise UsageError("start both --original and --rebuild with their language, as in js:semver")
    name = Path(original.partition(":")[2].split()[0]).name.partition(".")[0] if name is None else name
    path, tree = drafting.free_path(name), open_tree(code)
    given = {"inherits": drafting.parent_of("task"), "original": original, "rebuild": rebuild}
    settings = [
        f"{key}: {value}" for key, value in {**given, "header": header, "build": build}.items() if value
    ]
    if not all(map(str.isprintable, settings)):
        raise UsageError("--original, --rebuild, --header and --build each take one line")
    head = ["spec: task", f'name: "{name}"', *settings, "---", "", "## Intent", ""]
    head += [f"`{rebuild}` gives what `{original}` gives, for each function that it exports.", ""]
    parsed = parse_contract("\n".join(head), path).settings
    old, new = (program_of(parsed, side, tree.root) for side in ("original", "rebuild"))
    assert old and new
    if not (names := sorted(exported(old))):
        raise OwedError("nothing-to-record", f"`{original}` exports no function. Name the module that does.")
    try:
        ported, unloaded = exported(new), ""
    except OwedError as error:
        ported, unloaded = {}, error.message
    known = by_name(ported)
    places = {each: ported.get(export_for(each, None, known)) for each in names}
    drafting.create(path, "\n".join([*head, "## Completion Criteria", *_rules(places, tree), ""]), name)
    lacking = tuple(each for each in names if places[each] is None)
    return DraftedLibrary(path=path, exports=len(names), lacking=lacking, unloaded=unloaded)


def _rules(places: dict[str, list[str] | None], tree: Tree) -> Iterator[str]:
    sources, taken = Sources(tree), set[str]()
    for name, place in places.items():
        words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name)
        rule = "-".join(words if words and words[0][0].isalpha() else ["export", *words]).lower()
        rule += f"-{len(taken) + 1}" * (rule in taken)
        taken.add(rule)
        yield from ("", f"Rule: {rule} — {name}", "  Requires: positive")
        if owner := _owner(place or (), tree, sources):
            yield f"  Owner: {owner}"


def _owner(place: Sequence[str], tree: Tree, sources: Sources) -> str | None:
    """Its definition in the file that the driver names, or in the only file below that has one."""
    if len(place) != 2 or not (file := Path(place[0]).resolve()).is_relative_to(tree.root):
        return None
    if (own := file.relative_to(tree.root).as_posix()) not in tree.files:
        return None
    near = (
        each
        for each in tree.files
        if each.endswith(file.suffix) and file.parent in (tree.root / each).parents
    )
    holding = [each for each in near if place[1].encode() in tree.read(each)]
    found = [each for each in holding if resolve(sources, f"{each}::{place[1]}").definitions]
    return f"{own}::{place[1]}" if own in found else f"{found[0]}::{place[1]}" if len(found) == 1 else own


def write_driver(language: str, code: Path) -> tuple[Path, str, str]:
    """The file, the command that builds it, and the one that starts it."""
    place, build, start = all_names()[language].driver
    path = open_tree(code).root / place
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write((files(f"owed.languages.{language}") / f"driver{path.suffix}.txt").read_bytes())
    except FileExistsError:
        raise OwedError("exists", f"{code / place} is there already, and was left as it is.") from None
    return code / place, build, start
