"""Who is running dq, for the record of a tag or a decision."""

import getpass


def current_user() -> str:
    """A container may run under a user id that has no name."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
