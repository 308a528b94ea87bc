"""The environment in which the copy runs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from owed.checks.scratch.relocation import Relocation

# Toolchains, downloads and caches that go by content. CI often keeps them inside the checkout.
_SHARED = frozenset(
    {"HOME", "TMPDIR", "XDG_CACHE_HOME", "CARGO_HOME", "RUSTUP_HOME", "GOROOT", "GOCACHE", "GOMODCACHE"}
    | {"PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "SCCACHE_DIR", "CONDA_PREFIX"}
)


def shared_folders() -> set[Path]:
    return {Path(value) for name in _SHARED if (value := os.environ.get(name))}


def relocated(moved: Relocation) -> dict[str, str]:
    return {name: value if name in _SHARED else moved.text(value) for name, value in os.environ.items()}


@contextmanager
def applied(variables: Mapping[str, str]) -> Iterator[None]:
    """Runners, builds and cases all start from this process's environment."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
