"""One workflow for each job. Each is a list of steps, and is what a command and a Python call both run."""
