"""The likelihood of a tree given an alignment, and the estimators that rest on it."""
