"""The registry of substitution models, for distances, likelihood and simulation."""
