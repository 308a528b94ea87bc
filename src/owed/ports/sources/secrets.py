"""Tells what must not be committed with a captured case. It goes by names and well-known forms."""

import os
import re
from collections.abc import Iterable

HOLDS_A_SECRET = "it holds a secret. A value that the contract already names is not one"

_NAME = r"passw(?:or)?d|passphrase|secret|token|credentials?|authorization|(?:api|access|private)[-_]?key"
_SECRET_NAME = re.compile(rf"(?i){_NAME}|(?:^|[-_])(?:key|pass|auth|cookie|session|jwt|csrf|xsrf)(?:$|[-_])")
_SECRET_FILE = re.compile(r"(?:^|/)(?:\.env(?:\..*)?|\.netrc|\.pgpass|\.pypirc|\.git-credentials|.*\.p12)$")
_FORMS = (
    r"(-----BEGIN [A-Z ]*PRIVATE KEY)",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|sk_live_|AKIA)[\w-]{16,})",
    r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,})",
    r"://[^\s/:@]{1,99}:([^\s/@]{1,99})@",
    r"(?i)\b(?:bearer|authorization: *basic) ([\w.~+/=-]{8,})",
    rf"""(?i)(?:{_NAME})(?:["'] ?[:=] ?["']| ?[:=] ?["']|=|: |"\r?\n\r?\n)(?!\w+ \$\{{)([^\s"'&]+)""",
    rf"""(?i)--[\w-]{{0,20}}(?:{_NAME}) ([^\s-]\S*)""",
)
_PATTERNS = [re.compile(form.encode()) for form in _FORMS]
# A shorter value, such as `1` or `true`, is in most cases by chance.
_SHORTEST = 6


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_secret_file(path: str) -> bool:
    return bool(_SECRET_FILE.search(path))


def secret_values(variables: Iterable[tuple[str, str]]) -> set[bytes]:
    return {
        os.fsencode(value) for name, value in variables if is_secret_name(name) and len(value) >= _SHORTEST
    }


def holds_secret(content: bytes, values: Iterable[bytes], public: bytes) -> bool:
    """`public` is the contract's text, which is committed anyway."""
    found = [value for value in values if value in content]
    found += [value for pattern in _PATTERNS for value in pattern.findall(content) if value[:2] != b"${"]
    return any(not re.search(rb"(?<!\w)%b(?!\w)" % re.escape(value), public) for value in found)
