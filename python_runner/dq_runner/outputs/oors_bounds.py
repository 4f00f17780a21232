"""What may go into an export that leaves the team: bounded values, with secrets taken out."""

import re
from typing import Any

MAX_CHARACTERS, MAX_DEPTH, MAX_ENTRIES = 4096, 6, 32
CUT = "[truncated]"
_SECRETS = re.compile(
    r"(?i)(?<=://)[^/\s]+(?=@)|(?<=\bbearer )\S+"
    r"""|(?P<key>(?:password|passwd|pwd|secret|token|api[_-]?key|access[_-]?key|signature)["']?\s*[=:]\s*)"""
    r"""(?:"[^"]*"|'[^']*'|[^\s;&,]+)"""
)


def safe_text(text: str, room: int = MAX_CHARACTERS) -> str:
    """Readers of OORS fill in ${NAME} from their environment, so that is broken up too."""
    text = _SECRETS.sub(lambda found: f"{found['key'] or ''}***", text[: 4 * MAX_CHARACTERS]).replace("${", "$ {")
    return text if len(text) <= room else text[: max(room - len(CUT), 0)] + CUT


def bounded(value: Any) -> Any:
    room = MAX_CHARACTERS

    def walk(item: Any, depth: int) -> Any:
        nonlocal room
        if not isinstance(item, dict | list | tuple):
            item = safe_text(item, room) if isinstance(item, str) else item
            room -= len(str(item))
            return item
        if depth >= MAX_DEPTH:
            return CUT
        pairs, kept = list(item.items() if isinstance(item, dict) else enumerate(item)), {}
        for key, inner in pairs[: MAX_ENTRIES - (len(pairs) > MAX_ENTRIES)]:
            if room > 0:
                name = walk(key, depth)
                kept[name] = walk(inner, depth + 1)
        if len(kept) < len(pairs):
            kept[CUT] = CUT
        return kept if isinstance(item, dict) else list(kept.values())

    return walk(value, 0)
