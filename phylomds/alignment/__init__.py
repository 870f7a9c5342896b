"""Optimal pairwise alignment."""
