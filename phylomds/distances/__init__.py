"""From sequences to a distance matrix."""
