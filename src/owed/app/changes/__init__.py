"""What changed in the code since the base, set beside how the cases behave."""
