"""How much of an original the cases reach, and the search for cases that reach more."""
