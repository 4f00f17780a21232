"""Readers turn the files of other tools into the one rule list."""
