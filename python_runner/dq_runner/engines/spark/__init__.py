"""The engine spark."""
