"""The operations on ports: record, explore, and compare two programs."""
