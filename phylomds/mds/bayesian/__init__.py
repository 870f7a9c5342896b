"""Bayesian multidimensional scaling (Oh and Raftery 2001)."""
