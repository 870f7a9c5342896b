"""Euclidean Steiner minimum trees: the shortest networks through points."""
