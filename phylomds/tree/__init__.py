"""Trees as values and as editable arrays; their subproblems, splits and roots."""
