"""From a distance matrix to coordinates."""
