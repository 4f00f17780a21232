"""A report as a list of blocks, written as Markdown or as one self-contained HTML page. Text stays text in both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True, slots=True)
class Banner:
    text: str
    tone: str


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Facts:
    rows: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Items:
    rows: Sequence[str]


@dataclass(frozen=True, slots=True)
class Cell:
    """A table cell with more than text. Markdown shows the text alone."""

    text: str
    tone: str | None = None
    share: float | None = None
    """Drawn as a bar, from 0 to 1."""
    aside: str | None = None
    query: str | None = None
    """The query for the failing rows, folded away."""


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]


Block = Banner | Heading | Paragraph | Code | Facts | Items | Table
_TONES = {"BLOCKING": "bad", "WARNING": "warn"}
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --bad: light-dark(#b3261e, #ff9a90);
  --warn: light-dark(#8a5700, #f0c060); --good: light-dark(#19692c, #7fd693) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem }
h3 { font-size: 1rem; border-top: 1px solid var(--line); padding-top: 1rem }
.banner { font-weight: 600; border-left: 5px solid; padding: .7rem 1rem; background: #8881 }
.bad { color: var(--bad) } .warn { color: var(--warn) } .good { color: var(--good) } td[class] { font-weight: 600 }
dl { display: grid; grid-template-columns: 8rem 1fr; gap: .2rem 1rem } dt { opacity: .75 }
dd { margin: 0 } dd, li, h3 { overflow-wrap: anywhere } .wide, pre { overflow-x: auto }
table { border-collapse: collapse; width: 100% } pre { background: #8881; padding: .7rem 1rem }
th, td { text-align: left; vertical-align: top; padding: .35rem 1rem .35rem 0; border-bottom: 1px solid var(--line) }
.void { color: light-dark(#8030a0, #dca8f5) } .idle, small { color: light-dark(#5f6368, #a8adb3) }
small { display: block; font-weight: 400 } summary { cursor: pointer; font-size: .85rem }
td pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .3rem 0; user-select: all }
td:has(.bar) { width: 13rem; min-width: 9rem; white-space: nowrap }
.bar { display: block; height: .4rem; margin: .2rem 0; background: #8883 }
.bar i { display: block; height: 100%; background: currentColor }
"""


def section(title: str, body: Items | Table) -> list[Block]:
    """A heading and its body, or nothing if that is empty."""
    return [Heading(title), body] if body.rows else []


def _plain(text: str) -> str:
    """An underscore within a word is safe, and stays readable for those who search the file."""
    return re.sub(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def markdown(title: str, blocks: Sequence[Block]) -> str:
    parts = [f"# {_plain(title)}"]
    for block in blocks:
        match block:
            case Banner(text, _):
                parts.append(f"**{_plain(text)}**")
            case Heading(text, level):
                parts.append(f"{'#' * level} {_plain(text)}")
            case Paragraph(text):
                parts.append(_plain(text))
            case Code(text):
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
                parts.append(f"{fence}sql\n{text}\n{fence}")
            case Facts(facts):
                parts.append("\n".join(f"- **{key}:** {_plain(value)}" for key, value in facts.items()))
            case Items(items):
                parts.append("\n".join(f"- {_plain(item)}" for item in items))
            case Table(header, rows):
                lines = (header, ["---"] * len(header), *rows)
                parts.append("\n".join(f"| {' | '.join(_plain(_text(cell)) for cell in line)} |" for line in lines))
    return "\n\n".join(parts) + "\n"


def _text(cell: str | Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


def _cell(given: str | Cell) -> str:
    cell = Cell(given, _TONES.get(given)) if isinstance(given, str) else given
    parts = [f'<td class="{cell.tone}">' if cell.tone else "<td>", escape(cell.text)]
    if cell.share is not None:
        width = max(100 * cell.share, 1 if cell.share else 0)  # one row in a million still shows
        parts.append(f'<span class="bar"><i style="width: {width:.1f}%"></i></span>')
    if cell.aside:
        parts.append(f"<small>{escape(cell.aside)}</small>")
    if cell.query:
        parts.append(f"<details><summary>Query for the failing rows</summary><pre>{escape(cell.query)}</pre></details>")
    return "".join([*parts, "</td>"])


def html(title: str, blocks: Sequence[Block]) -> str:
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body><main><h1>{escape(title)}</h1>",
    ]
    return "\n".join([*parts, *_elements(blocks), "</main></body></html>\n"])


def fragment(blocks: Sequence[Block]) -> str:
    """For a page that is another's, such as a notebook. Its style reaches nothing outside it."""
    style = _STYLE.replace(":root { color-scheme: light dark;", "& {").replace("body {", "& {")
    own = "& { font: inherit; margin: 0; padding: 0 } table { table-layout: auto } tr { background: none !important }"
    return "\n".join(
        [f'<div class="dq-report"><style>.dq-report {{{style}{own}}}</style>', *_elements(blocks), "</div>"]
    )


def _elements(blocks: Sequence[Block]) -> list[str]:
    parts = []
    for block in blocks:
        match block:
            case Banner(text, tone):
                parts.append(f'<p class="banner {tone}">{escape(text)}</p>')
            case Heading(text, level):
                parts.append(f"<h{level}>{escape(text)}</h{level}>")
            case Paragraph(text):
                parts.append(f"<p>{escape(text)}</p>")
            case Code(text):
                parts.append(f"<pre>{escape(text)}</pre>")
            case Facts(facts):
                parts.append(f"<dl>{''.join(f'<dt>{k}</dt><dd>{escape(v)}</dd>' for k, v in facts.items())}</dl>")
            case Items(items):
                parts.append(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>")
            case Table(header, rows):
                head = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
                body = "\n".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
                parts.append(f'<div class="wide"><table><tr>{head}</tr>\n{body}</table></div>')
    return parts
