"""What a program says of itself: its flags and subcommands."""
