"""Writes a subject's good rows to one place and the others, with their reasons, to another."""
