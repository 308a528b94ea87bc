from owed.api import OwedError, build_ledger, lifecycle, load_contract

__version__: str
__all__ = ["OwedError", "build_ledger", "lifecycle", "load_contract"]
