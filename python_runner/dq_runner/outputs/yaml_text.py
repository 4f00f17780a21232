"""YAML that reads the same under versions 1.1 and 1.2."""

from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """PyYAML leaves 1e3 and 089 bare, which YAML 1.2 reads as numbers."""
        is_quoted = text[:1] in "0123456789+-." or (self.default_flow_style and not text.isprintable())
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_quoted else None)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(document: Any, *, flow: bool = False, width: int = 120) -> str:
    return yaml.dump(
        document, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=width
    )


def one_line(value: Any) -> str:
    return dump([value], flow=True, width=2**31 - 1).strip()[1:-1]
