"""Finds what differs between two captures under `Mask:` and `Format:`, and shows it to a person."""
