"""Ways to show a result. None of them judges anything."""
