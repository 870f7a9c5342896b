"""Compilation, threads, memory and messages."""
