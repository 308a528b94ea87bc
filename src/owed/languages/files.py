"""What a file's name says of its part in the project, and a program's of what it runs."""

import posixpath
import re
from typing import Literal

from owed.languages.registry import all_names, any_language, folder_of, language_of

Role = Literal["code", "settings", "other"]
# Whatever is not listed counts as code, so that a language unknown here is still searched.
_NOT_CODE = re.compile(
    r"""\.(?:md|markdown|mdx|rst|txt|adoc|org|tex|spec|log|lock|sum|csv|tsv|jsonl|ndjson|map|snap|golden|out
    |stderr|stdout|patch|diff|orig|svg|pot?|pem|pdf|png|jpe?g|gif|ico|webp|woff2?|ttf|zip|gz|whl|jar|pyc|\d
    |bin|exe|so|dll|dylib|a|o|wasm|class|db|sqlite3?|parquet|npy|pkl|pt|onnx|tar|tgz|xz|mp[34]|wav)$
    |-lock\.(?:json|yaml)$|^\.\w*ignore$|^\.git""",
    re.VERBOSE,
)
_SETTINGS = re.compile(r"\.(?:json[c5]?|ya?ml|toml|ini|cfg|conf|properties|xml|env)$|^\.[^.]*$")
_VENDORED_PATH = re.compile(r"(?:^|/)(?:_?vendor|third[_-]party)/")
_CONTRACT = re.compile(r"\.(?:spec|spec\.md|evidence\.jsonl)$")


def role_of(path: str) -> Role | None:
    """`other` is prose, data or an installed package. `None`: it is code only if it starts with `#!`."""
    name = path.rpartition("/")[2].lower()
    if any_language("installed").search(path):
        return "other"
    if language_of(name) or any_language("build_files").match(name):
        return "code"
    if _NOT_CODE.search(name):
        return "other"
    if _SETTINGS.search(name):
        return "settings"
    return "code" if "." in name else None


def is_test(path: str) -> bool:
    return any_language("tests").search(path) is not None


def is_vendored(path: str) -> bool:
    return _VENDORED_PATH.search(path) is not None


def is_test_side(path: str) -> bool:
    """Whether the whole file is a test, or a test's data, helper or runner settings."""
    support, settings = any_language("test_support", re.IGNORECASE), any_language("runner_settings")
    return bool(is_test(path) or support.search(path) or settings.search(path)) and not _CONTRACT.search(path)


def holds_tests(path: str) -> bool:
    language = language_of(path)
    return language is not None and (all_names()[folder_of(language)].inline_tests or is_test_side(path))


def module_name(path: str) -> str:
    """The last part of the name that a file is imported by."""
    return posixpath.basename(any_language("package_file").sub("", path)).partition(".")[0]


def takes_a_script(program: str) -> bool:
    return any_language("script_runners").fullmatch(_unversioned(program)) is not None


def is_interpreter(program: str) -> bool:
    return takes_a_script(program) or bool(any_language("other_runners").fullmatch(_unversioned(program)))


def _unversioned(program: str) -> str:
    return posixpath.basename(program).rstrip("0123456789.")
