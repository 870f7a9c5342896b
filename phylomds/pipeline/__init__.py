"""What `phylomds run` does: the stages one after another, in memory."""
