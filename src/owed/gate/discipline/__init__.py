"""The rules of the retry loop: know when to stop, and mend the code instead of the contract."""

from owed.gate.discipline.assessment import Assessment, assess

__all__ = ["Assessment", "assess"]
