"""A short name for what someone was shown, so that an action can refuse to apply to anything else."""

import hashlib


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
