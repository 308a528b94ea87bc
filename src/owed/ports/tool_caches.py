"""What a language's own tools leave in a fresh `HOME`, which is no behaviour of the program they run.

The list is closed: `$HOME/.cache/wc` is the program's doing, and is compared.
"""

import re

from owed.ports.model import FileChange

_CACHE = re.compile(
    r"""(?x)
    (?: \$HOME/(?:\.cache|Library/Caches)/
            (?P<cached>go-build|uv|pip|pypoetry|node|node-gyp|deno|bun|zig|com\.apple\.python|rosetta)
      | \$HOME/(?:\.config|Library/Application\ Support)/(?P<go>go)/telemetry
      | \$HOME/\.(?P<dotted>npm|bun|rustup|cargo|dotnet)
      | \$TMPDIR/(?:hsperfdata_[^/]+|node-compile-cache|v8-compile-cache-\d+|tsx-\d+|uv-\w+\.lock|xcrun_db)
    ) (?:/.*)?
    | (?:.*/)?__pycache__/[^/]+\.pyc
    """
)


def without_caches(changes: list[FileChange], program_name: str) -> tuple[FileChange, ...]:
    """Also drops the folders that were made only to hold a cache."""
    caches = {each.path for each in changes if _is_cache(each, program_name)}
    if not caches:
        return tuple(changes)
    holders = {folder for path in caches for folder in _folders_above(path)}
    kept = [each for each in changes if each.path not in caches]
    others = {each.path for each in kept if each.path not in holders or each.change != "made"}
    needed = others.union(*map(_folders_above, others))
    return tuple(each for each in kept if each.path in needed)


def _is_cache(change: FileChange, program_name: str) -> bool:
    found = _CACHE.fullmatch(change.path)
    return found is not None and change.change == "made" and program_name not in found.groups()


def _folders_above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]
