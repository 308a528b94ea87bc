"""What a path pattern in a contract matches."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence

from owed.errors import OwedError


class Globs:
    """Shell globs with `**` and braces. With `anywhere`, a lone name matches at any depth."""

    def __init__(self, patterns: Sequence[str], location: str, *, anywhere: bool = False) -> None:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE | glob.FORCEUNIX
        self._matchers = []
        for pattern in patterns:
            try:
                expressions, _ = glob.translate(_spellings(pattern, anywhere), flags=flags)
                self._matchers.append((pattern, re.compile("|".join(expressions)).match))
            # wcmatch does not export the exception for braces that expand too far.
            except Exception as error:
                message = f"{location}: `{pattern}` cannot be used as a glob ({error}). Simplify it."
                raise OwedError("bad-glob", message) from error

    def first_match(self, path: str) -> str | None:
        return next((pattern for pattern, matches in self._matchers if matches(path)), None)


def composed(path: str) -> str:
    """One spelling for an accented letter, which editors and macOS may each write in two."""
    return unicodedata.normalize("NFC", path)


def _spellings(written: str, anywhere: bool) -> list[str]:
    pattern = posixpath.normpath(composed(written)).lstrip("/")
    if pattern in ("", "."):
        return ["**"]
    if anywhere and "/" not in written.rstrip("/"):
        pattern = f"**/{pattern}"
    spellings = [pattern]
    if pattern.endswith("/**"):
        # The folder itself changes when it becomes a link, or is a submodule.
        spellings.append(pattern.removesuffix("/**"))
    elif written.endswith("/"):
        spellings = [f"{pattern}/**/*"] if "*" in posixpath.basename(pattern) else [pattern, f"{pattern}/**"]
    elif "*" not in posixpath.basename(pattern):
        spellings.append(f"{pattern}/**")
    # Web frameworks put brackets in file names, so they also stand for themselves.
    return spellings + [each.replace("[", r"\[") for each in spellings if "[" in each]
