"""An acceptance gate for code that a coding agent wrote."""

__version__ = "0.2.0"
__all__ = ["OwedError", "build_ledger", "lifecycle", "load_contract"]


def __getattr__(name: str) -> object:
    """The API loads on first use, since every command imports this file. `__init__.pyi` has its types."""
    if name not in __all__:
        raise AttributeError(f"module 'owed' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("owed.api"), name)
