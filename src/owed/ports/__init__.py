"""Runs cases against an original or a rebuild, and compares what they did."""
