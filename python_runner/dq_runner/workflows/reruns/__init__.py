"""How a workspace measures a table again: by the command that its results came from, with that run's settings.

Each function that plans a run reads no rows. If there can be no such run, it raises a `DqError` that says why.
"""
