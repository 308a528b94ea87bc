"""One module per test runner, each meeting `protocol.Runner`."""
