"""The environment in which the copy runs."""

import os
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
