"""The operations on cases: record the original, replay the rebuild, explore, and compare two programs."""
