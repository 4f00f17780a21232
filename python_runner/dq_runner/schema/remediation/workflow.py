"""A Hop workflow that runs SQL actions one after the other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from xml.etree import ElementTree


@dataclass(frozen=True, slots=True)
class SqlAction:
    name: str
    connection: str
    sql: str


def _add(parent: ElementTree.Element, tag: str, children: dict[str, str]) -> None:
    element = ElementTree.SubElement(parent, tag)
    for name, value in children.items():
        ElementTree.SubElement(element, name).text = value


def workflow_xml(name: str, actions: Sequence[SqlAction]) -> str:
    steps = [{"name": "Start", "type": "SPECIAL", "repeat": "N", "schedulerType": "0"}]
    for action in actions:
        taken = any(step["name"] == action.name for step in steps)
        steps.append(
            {
                "name": f"{action.name} {len(steps)}" if taken else action.name,
                "type": "SQL",
                "sql": action.sql,
                "connection": action.connection,
                "useVariableSubstitution": "N" if re.search(r"\$[{\[]|%%", action.sql) else "Y",
                "sqlfromfile": "N",
                # Hop would otherwise cut a procedure at each semicolon in its body.
                "sendOneStatement": "Y" if "$dq$" in action.sql else "N",
            }
        )
    steps.append({"name": "Success", "type": "SUCCESS"})
    root = ElementTree.Element("workflow")
    ElementTree.SubElement(root, "name").text = name
    ElementTree.SubElement(root, "name_sync_with_filename").text = "Y"
    listed, hops = ElementTree.SubElement(root, "actions"), ElementTree.SubElement(root, "hops")
    for number, step in enumerate(steps):
        place = {"xloc": str(64 + 208 * (number % 6)), "yloc": str(96 + 128 * (number // 6))}
        _add(listed, "action", step | place | {"parallel": "N"})
    for one, other in pairwise(steps):
        flags = {"evaluation": "Y", "unconditional": "Y" if one is steps[0] else "N", "enabled": "Y"}
        _add(hops, "hop", {"from": one["name"], "to": other["name"], **flags})
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
