"""Runs `Request:` cases against the program as an HTTP service."""
