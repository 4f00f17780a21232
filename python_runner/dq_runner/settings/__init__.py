"""Every setting, declared once and resolved once."""
