"""The one exception that reaches users: a list of problems, each saying where, what and how to fix it."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches


class DqError(Exception):
    """Input or surroundings that allow no trustworthy verdict. The command line prints it and exits 2.

    The problems hold no row's value. What may hold one, such as an engine's own words, is the `detail`.
    """

    def __init__(self, *problems: str, detail: str | None = None) -> None:
        super().__init__("\n".join(problems))
        self.problems, self.detail = problems, detail

    def reword(self, words: Callable[[str], str]) -> None:
        self.problems = tuple(map(words, self.problems))
        self.args = ("\n".join(self.problems),)


def choices(given: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest right one, or lists a few."""
    names = {name.lower(): name for name in sorted(known)}
    if near := get_close_matches(given.lower(), names, n=1):
        return f"Did you mean '{names[near[0]]}'?"
    if not names:
        return "There are none."
    shown = list(names.values())
    return f"Known: {', '.join(shown[:12])}{', ...' if len(shown) > 12 else ''}."


def missing_extra(needer: str, extra: str) -> DqError:
    """dq is on no package index, so the advice names the places that it can be installed from."""
    return DqError(
        f"{needer} needs the extra `{extra}`. Install dq again from its clone or wheel, with that and any others that you use: "
        f"uv tool install --force '.[{extra}]', or the same with pipx or pip."
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
