"""The command line: arguments in, one operation, a report out."""
