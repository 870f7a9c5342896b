"""The labelled values that pass between stages."""
