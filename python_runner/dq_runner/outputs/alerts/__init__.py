"""Tells people about runs, by mail, chat and webhook."""
