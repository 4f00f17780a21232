"""A spec's `filter`: comparisons of `name` or `attributes.KEY` with = and !=, joined as in Google's AIP-160."""

import re
from collections.abc import Mapping

from dq_runner.formats.entries import Entry

_TOKEN = re.compile(r"""([\w.-]+)\s*(!?=)\s*(?:"([^"]*)"|'([^']*)'|([^\s()]+))|\w+|\S""")
_MOST_TOKENS = 200


class RuleFilter:
    def __init__(self, spec: Entry) -> None:
        self._spec = spec
        self._tokens = list(_TOKEN.finditer(spec.text("filter") or ""))
        self._rest: list[re.Match[str]] = []
        self.selects({})

    def selects(self, labels: Mapping[str, str]) -> bool:
        if not self._tokens:
            return True
        self._rest = self._tokens[:_MOST_TOKENS]
        holds = self._all(labels)
        self._expect(not self._rest and len(self._tokens) <= _MOST_TOKENS)
        return holds

    def _expect(self, condition: object) -> None:
        if not condition:
            raise self._spec.problem(
                '`filter` is not understood. Compare name or attributes.KEY with = or !=, as in name = "a" OR '
                'attributes.tier = "gold"',
                "filter",
            )

    def _take(self, word: str) -> bool:
        return bool(self._rest and self._rest[0][0].upper() == word and self._rest.pop(0))

    def _all(self, labels: Mapping[str, str]) -> bool:
        """OR binds more tightly than AND."""
        groups = [[self._term(labels)]]
        while (is_or := self._take("OR")) or self._take("AND"):
            groups += [] if is_or else [[]]
            groups[-1].append(self._term(labels))
        return all(map(any, groups))

    def _term(self, labels: Mapping[str, str]) -> bool:
        if self._take("NOT"):
            return not self._term(labels)
        if self._take("("):
            holds = self._all(labels)
            self._expect(self._take(")"))
            return holds
        self._expect(self._rest and re.fullmatch(r"name|attributes\..+", self._rest[0][1] or ""))
        key, sign, *values = self._rest.pop(0).groups()
        pattern = ".*".join(map(re.escape, next(value for value in values if value is not None).split("*")))
        return (key in labels and bool(re.fullmatch(pattern, labels[key]))) == (sign == "=")
