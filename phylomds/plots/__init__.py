"""Pictures of trees, points, matrices and traces. Names are always drawn as plain text."""
