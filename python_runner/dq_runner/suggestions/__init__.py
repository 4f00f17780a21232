"""Rules proposed from a profile."""
