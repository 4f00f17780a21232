"""A contract's objects and properties as a tree that knows each one's logical and physical name."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dq_runner.formats.entries import Entry, bare_key


@dataclass(slots=True)
class Element:
    entry: Entry
    name: str
    physical_name: str
    path: str
    """As the standard refers to it: schema/<id>/properties/<id>, with names for missing ids."""
    parent: "Element | None" = None
    is_item: bool = False
    """Whether it describes the items of an array, or the keys or values of a map."""
    children: list["Element"] = field(default_factory=list)

    @property
    def lineage(self) -> list["Element"]:
        """From its object down to itself."""
        return [*(self.parent.lineage if self.parent else ()), self]

    @property
    def table(self) -> "Element":
        return self.lineage[0]

    @property
    def field(self) -> str | None:
        """The dotted path of logical names; None for an object."""
        return ".".join(part.name for part in self.lineage[1:] if not part.is_item) or None

    @property
    def column(self) -> str:
        """The path of physical names, as a rule's field: `lines[*].price`."""
        parts, path = self.lineage[1:], ""
        is_quoted = len(parts) > 1 and any(char in part.physical_name for part in parts for char in '. "[')
        for part in parts:
            name = '"' + part.physical_name.replace('"', '""') + '"' if is_quoted else part.physical_name
            path += "[*]" if part.is_item else f".{name}" if path else name
        return path

    @property
    def is_within_items(self) -> bool:
        """Whether a row may have many values of it."""
        return any(part.is_item for part in self.lineage)

    @property
    def obstacle(self) -> str | None:
        """Why no rule can read its values."""
        if any(part.is_item and part.name != "items" for part in self.lineage):
            return "dq does not check the keys or values of a map. Write a SQL rule that unnests them"
        if any(part.is_item for part in self.lineage[1:2]):
            return "`items` describes an array, and this is a table. Move it under a property"
        if bare_key(self.entry.label("semanticType") or "") == "measure":
            return "the property is a measure, not a stored column. Write a SQL rule for it"
        return None

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def primary_key(self) -> list["Element"]:
        """An object's key, in order. Parts without a position come last."""
        single = [one for one in self.walk() if one.parent and not (one.obstacle or one.is_within_items)]
        parts = [one for one in single if one.entry.flag("primaryKey")]
        return sorted(parts, key=lambda one: max(one.entry.number("primaryKeyPosition") or 0, 0) or len(parts) + 1)

    def find(self, dotted: str) -> "Element | None":
        """The property with this path of logical names or, failing that, of physical ones; in any letter case."""
        below = [element for element in self.walk() if element.parent and not element.is_item]
        found = [one for one in below if one.field == dotted]
        found += [one for one in below if dotted.lower() in (str(one.field).lower(), one.column.lower())]
        return next(iter(found), None)

    def column_of(self, dotted: str) -> str:
        return found.column if (found := self.find(dotted)) else dotted


def read_element(entry: Entry, prefix: str = "schema", parent: Element | None = None, role: str = "") -> Element:
    """`role` is items, key or value for what an array or map holds."""
    if not role and entry.text("name", "physicalName") is None:
        raise entry.problem(
            " ".join(["`name` is missing. Add it.", *(text for text, near in entry.strays(["name"]) if near)])
        )
    name = role or entry.need("name", "physicalName")
    path = f"{prefix}/{role or entry.label('id') or name}"
    element = Element(entry, name, entry.text("physicalName") or name, path, parent, bool(role))
    element.children += [read_element(child, f"{path}/properties", element) for child in entry.children("properties")]
    for holder, key in ((entry, "items"), (entry.child("map"), "key"), (entry.child("map"), "value")):
        if isinstance(holder.get(key), dict):
            element.children.append(read_element(holder.child(key), path, element, key))
    return element
