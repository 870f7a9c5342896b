"""Every option, with its default and its choices. Nothing here loads numpy."""
