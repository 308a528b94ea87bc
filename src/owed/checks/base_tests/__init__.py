"""Puts the approved test side back around the new code, as edits to a scratch copy."""
