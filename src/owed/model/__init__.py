"""Frozen types that every layer shares. Nothing here has an effect."""
