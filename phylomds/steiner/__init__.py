"""From coordinates to a tree."""
