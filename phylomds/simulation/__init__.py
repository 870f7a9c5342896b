"""Random trees, and sequences evolved along them."""
