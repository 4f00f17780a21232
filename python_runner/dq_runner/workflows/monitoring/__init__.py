"""What `monitor` runs: which tables, and by which rule each."""
