"""Column lineage from sources to whatever is built on them."""
