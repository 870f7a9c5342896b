"""One short module per command: read, call, write."""
