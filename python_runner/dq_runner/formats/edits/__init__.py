"""Changing people's files with the smallest diff."""
