"""The gate at the end of a coding agent's turn, and before a commit."""
