"""Algorithms on plain graphs."""
