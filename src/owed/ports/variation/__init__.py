"""What every kind of case is varied and shrunk with. Nothing here runs a program."""
