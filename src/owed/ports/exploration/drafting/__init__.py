"""Finds the cases for a new contract by trying the original, with no case to start from."""
