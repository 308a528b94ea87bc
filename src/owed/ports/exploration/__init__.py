"""Finds inputs that nobody wrote a case for, with the original as the oracle."""
