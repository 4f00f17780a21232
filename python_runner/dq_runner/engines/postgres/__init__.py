"""The engine postgres."""
