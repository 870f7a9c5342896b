"""Accuracy and speed beside other programs. Run with `make bench`."""
