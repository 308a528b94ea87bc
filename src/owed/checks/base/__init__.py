"""What the approved revision, the one that `--base` leads to, holds: its files and its contracts."""
