"""The rules of the retry loop: know when to stop, and mend the code instead of the contract."""

from owed.gate.discipline.assessment import Assessment, assess, brought_up_to_date

__all__ = ["Assessment", "assess", "brought_up_to_date"]
