"""A run from end to end: read, locate, recall, measure, store."""
