"""What a file's name says: its language, and its part in the project."""

import re
from typing import Literal

Role = Literal["code", "settings", "other"]

_SUFFIXES = {
    "python": "py pyi pyw",
    "rust": "rs",
    "go": "go",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "java": "java",
    "c": "c",
    "cpp": "h cc cpp cxx c++ hh hpp hxx h++ ipp tpp inl cu cuh",
    "bash": "sh bash zsh ksh bats",
    "csharp": "cs",
    "elixir": "ex exs",
    "kotlin": "kt kts",
    "lua": "lua",
    "php": "php",
    "ruby": "rb rake gemspec",
    "scala": "scala sbt",
    "swift": "swift",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_INTERPRETERS = {"python": "python", "node": "javascript", "ruby": "ruby", "lua": "lua", "sh": "bash"}

# Whatever is not listed counts as code, so that a language unknown here is still searched.
_NOT_CODE = re.compile(
    r"""\.(?:md|markdown|mdx|rst|txt|adoc|org|tex|spec|log|lock|sum|csv|tsv|jsonl|ndjson|map|snap|golden|out
    |stderr|stdout|patch|diff|orig|svg|pot?|pem|pdf|png|jpe?g|gif|ico|webp|woff2?|ttf|zip|gz|whl|jar|pyc|\d
    |bin|exe|so|dll|dylib|a|o|wasm|class|db|sqlite3?|parquet|npy|pkl|pt|onnx|tar|tgz|xz|mp[34]|wav)$
    |-lock\.(?:json|yaml)$|^\.\w*ignore$|^\.git""",
    re.VERBOSE,
)
_SETTINGS = re.compile(r"\.(?:json[c5]?|ya?ml|toml|ini|cfg|conf|properties|xml|env)$|^\.[^.]*$")
_BUILD_FILES = re.compile(
    r"(?:cargo\.toml|pyproject\.toml|setup\.cfg|package\.json|pom\.xml|requirements.*\.txt|cmakelists\.txt"
    r"|(?:gnu)?makefile|dockerfile|containerfile|justfile|rakefile|gemfile|jenkinsfile|build)$"
)
_TEST_PATH = re.compile(
    r"""(?:^|/)(?:tests?|__tests__|__mocks__|testdata)/
    |(?:^|/)(?:test_[^/]*\.(?:py|c|cc|cpp)|conftest\.py|tests?\.(?:py|[cm]?[jt]s)|tests\.rs)$
    |_(?:test\.(?:py|go|c|cc|cpp|rb|exs)|spec\.rb)$|\.(?:test|spec)\.[cm]?[jt]sx?$""",
    re.VERBOSE,
)
_INSTALLED_PATH = re.compile(r"(?:^|/)(?:node_modules|site-packages|\.venv)/")
_VENDORED_PATH = re.compile(r"(?:^|/)(?:_?vendor|third[_-]party)/")


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def language_of(path: str, text: str) -> str | None:
    """The grammar for a file, by its suffix or else its `#!` line."""
    if suffix := suffix_of(path):
        return _LANGUAGES.get(suffix)
    interpreter = re.match(rf"#!.*?({'|'.join(_INTERPRETERS)})[\d.]*\s", text)
    return _INTERPRETERS[interpreter[1]] if interpreter else None


def role_of(path: str) -> Role | None:
    """`other` is prose, data or an installed package. `None`: it is code only if it starts with `#!`."""
    name = path.rpartition("/")[2].lower()
    if _INSTALLED_PATH.search(path):
        return "other"
    if suffix_of(name) in _LANGUAGES or _BUILD_FILES.match(name):
        return "code"
    if _NOT_CODE.search(name):
        return "other"
    if _SETTINGS.search(name):
        return "settings"
    return "code" if "." in name else None


def is_test(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def is_vendored(path: str) -> bool:
    return _VENDORED_PATH.search(path) is not None
