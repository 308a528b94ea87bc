"""One module per kind of check, each meeting `protocol.Layer`."""
