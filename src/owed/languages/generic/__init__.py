"""What works for any language."""
