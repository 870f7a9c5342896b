"""The labelled values that pass between stages, and what is written once for all of them."""
