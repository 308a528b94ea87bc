"""The project under judgement: its files, its git history and its definitions."""
