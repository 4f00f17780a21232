"""Hop Data Vault projects and catalogs."""
