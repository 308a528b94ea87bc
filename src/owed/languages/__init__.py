"""All that is particular to a programming language or to its test runners, one folder for each."""
