"""The typed tool table: JSON in, JSON out."""
