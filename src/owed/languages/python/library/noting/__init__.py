"""The folder that goes on a test suite's `PYTHONPATH`."""
