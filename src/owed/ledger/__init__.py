"""Obligations, a manifest and evidence make a ledger. Pure: no I/O and no clock."""
