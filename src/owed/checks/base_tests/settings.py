"""Files that hold the runner's settings among the code's: the first are put back, the second stay."""

import configparser
import copy
import io
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from owed.checks.base.versions import text_of

Table = dict[str, Any]
_Restore = Callable[[Table, Table], None]

PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_PLUGINS = (("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11"))
_GO_MANIFESTS = ("go.mod", "go.work")
_TASKS = ("hatch.envs", "pdm.scripts", "poe", "taskipy", "tox", "pytest_env")
_ASSERTING = re.compile(r"testify|gomega|ginkgo|go-cmp|gotest\.tools|quicktest|check\.v1|matryer/is")
_JS_RUNNER = re.compile(r"\b(?:jest|vitest|mocha)\b|--test\b")
_CALLED = re.compile(r"\b(?:npm|yarn|pnpm|run-[sp])\s+(?:run\s+|-\S+\s+)*([\w:.-]+)")
_ORIGIN = ("path", "git", "package", "registry")
# These say where the code is and how to call a test. None can turn a failure into a pass.
_LOADING = ("pythonpath", "asyncio_mode", "anyio_mode", "markers", "DJANGO_SETTINGS_MODULE")
_PYTEST_SECTIONS = {
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def is_mixed(path: str) -> bool:
    return path.rpartition("/")[2] in _GO_MANIFESTS or _restorer(path) is not None


def with_approved_settings(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    """`present` itself, if the runner's settings in it are as they were."""
    if restore := _restorer(path):
        return _merged(path, approved, present, restore)
    return _without_new_replacements(text_of(approved), present)


def with_loading_settings(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    """The approved settings of pytest, with those of the present ones that it may need to load the code."""
    name = path.rpartition("/")[2]
    if name not in (*_PYTEST_SECTIONS, "pyproject.toml", "pytest.toml"):
        return approved
    homes = [("tool", "pytest", "ini_options"), ("tool", "pytest"), (_PYTEST_SECTIONS.get(name, "pytest"),)]

    def keep(now: Table, settings: Table) -> None:
        for home in homes:
            for key in _LOADING:
                if _at(now, *home, key) is not None:
                    _put_back(now, settings, *home, key)

    return _merged(path, present, approved, keep)


def plugin_modules(path: str, content: bytes | None) -> set[str]:
    """The modules that one of `PYTHON_MANIFESTS` registers as plugins of pytest."""
    if path.endswith(("setup.py", "setup.cfg")):
        listed = re.search(r"pytest11\W+((?:[\w.-]+\s*=[ \t]*[\w.:]+[\s'\",]*)+)", text_of(content))
        return set(re.findall(r"=\s*([\w.]+)", listed[1])) if listed else set()
    table = _read(path, content)
    named = (str(each) for keys in _PLUGINS for each in _table(table, *keys).values())
    return {module for each in named for module in re.findall(r"[\w.]+", each)[:1]}


def _restorer(path: str) -> _Restore | None:
    if re.search(r"(?:^|/)\.cargo/config(?:\.toml)?$", path):
        return _cargo_config
    return _RESTORERS.get(path.rpartition("/")[2])


def _merged(path: str, source: bytes | None, target: bytes | None, change: _Restore) -> bytes | None:
    before = _read(path, target)
    if before is None:
        return source
    after = copy.deepcopy(before)
    change(_read(path, source) or {}, after)
    return target if after == before else _written(path, after).encode()


def _pyproject(old: Table, new: Table) -> None:
    for keys in (("tool", "pytest"), *_PLUGINS, *(("tool", *task.split(".")) for task in _TASKS)):
        _put_back(old, new, *keys)


def _ini(old: Table, new: Table) -> None:
    for section in {*old, *new}:
        if section in ("pytest", "tool:pytest") or section.startswith("testenv"):
            _put_back(old, new, section)


def _package_json(old: Table, new: Table) -> None:
    for key in ("jest", "vitest", "mocha", "babel"):
        _put_back(old, new, key)
    scripts = {name: str(text) for name, text in _table(old, "scripts").items()}
    testing = {name for name, text in scripts.items() if _JS_RUNNER.search(text)}
    if "test" in scripts:
        testing.update(filter(re.compile("(?:pre|post)?test").match, (*scripts, *_table(new, "scripts"))))
    while (
        more := {name for name in scripts if testing.intersection(_CALLED.findall(scripts[name]))} - testing
    ):
        testing |= more
    for name in testing:
        for hook in ("pre", "", "post"):
            _put_back(old, new, "scripts", hook + name)


def _cargo_manifest(old: Table, new: Table) -> None:
    if not old or not new:
        return
    for keys in (("test",), ("package", "autotests"), ("profile", "test")):
        _put_back(old, new, *keys)
    for key in ("debug-assertions", "overflow-checks"):
        _put_back(old, new, "profile", "dev", key)
    programs = {str(each.get("name")): each for each in _programs(old)}
    for key in ("harness", "test", "doctest"):
        _put_back(old, new, "lib", key)
        for program in _programs(new):
            _put_back(programs.get(str(program.get("name")), {}), program, key)
    for name, was in _table(old, "dev-dependencies").items():
        now = _at(new, "dev-dependencies", name)
        removed = now is None and _at(new, "dependencies", name) is None
        if removed or (now is not None and any(_at(was, key) != _at(now, key) for key in _ORIGIN)):
            _put_back(old, new, "dev-dependencies", name)
        for registry in list(_table(new, "patch")):
            _put_back(old, new, "patch", registry, name)


def _programs(manifest: Table) -> list[Table]:
    listed = manifest.get("bin")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _cargo_config(old: Table, new: Table) -> None:
    for key in {*old, *new} - {"source", "registries", "registry", "net", "http", "term", "env"}:
        _put_back(old, new, key)
    # The new code may need a new variable of its own in order to build.
    for name in {*_table(old, "env"), *_table(new, "env")}:
        if name in _table(old, "env") or name.startswith(
            ("RUST", "CARGO", "LD_", "DYLD_", "INSTA", "UPDATE")
        ):
            _put_back(old, new, "env", name)


def _without_new_replacements(approved: str, present: bytes | None) -> bytes | None:
    lines = text_of(present).splitlines(keepends=True)
    kept = [
        line
        for line in lines
        if "=>" not in line or line.strip() in approved or not _ASSERTING.search(line.partition("=>")[0])
    ]
    return present if kept == lines else "".join(kept).encode()


_RESTORERS: dict[str, _Restore] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _ini,
    "tox.ini": _ini,
    "package.json": _package_json,
    "Cargo.toml": _cargo_manifest,
}


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _table(value: object, *keys: str) -> Table:
    return found if isinstance(found := _at(value, *keys), dict) else {}


def _put_back(old: Table, new: Table, *keys: str) -> None:
    if (value := _at(old, *keys)) is None:
        _table(new, *keys[:-1]).pop(keys[-1], None)
        return
    for key in keys[:-1]:
        if not isinstance(new.get(key), dict):
            new[key] = {}
        new = new[key]
    new[keys[-1]] = value


def _read(path: str, content: bytes | None) -> Table | None:
    text = text_of(content).removeprefix("\ufeff")
    try:
        if path.endswith(".json"):
            return _table(json.loads(text or "{}"))
        if not path.endswith((".ini", ".cfg")):
            return tomllib.loads(text)
        parser = _ini_parser()
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, configparser.Error):
        return None


def _ini_parser() -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    return parser


def _written(path: str, table: Table) -> str:
    if path.endswith(".json"):
        return json.dumps(table, indent=2) + "\n"
    if not path.endswith((".ini", ".cfg")):
        return "".join(_toml_lines(table, ()))
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(table)
    parser.write(text)
    return text.getvalue()


def _toml_lines(table: Table, keys: tuple[str, ...]) -> Iterator[str]:
    plain = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if keys and (plain or not table):
        yield f"\n[{'.'.join(map(_toml_key, keys))}]\n"
    yield from (f"{_toml_key(key)} = {_toml(value)}\n" for key, value in plain.items())
    for key, value in table.items():
        if key not in plain:
            yield from _toml_lines(value, (*keys, key))


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml(key)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml_key(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)
