"""Readers and writers: the only code that opens users' files."""
