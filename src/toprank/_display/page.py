"""What a report shows, and its layout for a terminal and for a browser."""

import base64
import html
import itertools
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from toprank._display.text import printable, shortened, width_of

SCREEN_WIDTH = 80
GAP = " " * 3


@dataclass(frozen=True)
class Name:
    """A user's text. `tag` tells it from another that reads the same."""

    text: str
    tag: str = ""

    def shown(self, width: int) -> str:
        return shortened(self.text, width - len(self.tag)) + self.tag


Cell = str | Name


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    n_labels: int = 1  # the leading columns that hold text, and so are aligned to the left

    def cells(self, name_width: int) -> list[list[str]]:
        rows = (self.header, *self.rows)
        return [[cell if isinstance(cell, str) else cell.shown(name_width) for cell in row] for row in rows]

    def lines(self) -> list[str]:
        rows = self.cells(name_width=20)
        widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]

        def padded(column: int, cell: str) -> str:
            padding = " " * (widths[column] - width_of(cell))
            return cell + padding if column < self.n_labels else padding + cell

        return ["  ".join(itertools.starmap(padded, enumerate(row))) for row in rows]

    def as_html(self) -> str:
        def row_of(cells: list[str], tag: str) -> str:
            kinds = ["label" if column < self.n_labels else "figure" for column in range(len(cells))]
            parts = (f'<{tag} class="{kind}">{escaped(cell)}</{tag}>' for kind, cell in zip(kinds, cells, strict=True))
            return f"<tr>{''.join(parts)}</tr>"

        header, *rows = self.cells(name_width=60)
        body = "".join(row_of(row, "td") for row in rows)
        return f"<div><table><thead>{row_of(header, 'th')}</thead><tbody>{body}</tbody></table></div>"


@dataclass(frozen=True)
class Picture:
    description: str
    width: int  # on the page, in pixels
    png: bytes

    def as_html(self) -> str:
        source = f"data:image/png;base64,{base64.b64encode(self.png).decode()}"
        return f'<img alt="{html.escape(self.description)}" width="{self.width}" src="{source}">'


def escaped(text: str) -> str:
    # A notebook's MathJax would typeset what lies between two dollar signs of one element.
    return html.escape(text).replace("$", "<span>$</span>")


@dataclass(frozen=True)
class Page:
    title: str
    bands: Sequence[Sequence[Table]]  # a band's tables stand side by side where they fit
    notes: Sequence[str]

    def with_notes(self, notes: Iterable[str]) -> "Page":
        """With a caller's own lines after the others."""
        lines = [notes] if isinstance(notes, str) else notes
        return replace(self, notes=[*self.notes, *map(printable, lines)])

    def as_text(self) -> str:
        blocks = [textwrap.fill(self.title, SCREEN_WIDTH)]
        for band in self.bands:
            blocks += ["\n".join(line.rstrip() for line in lines) for lines in side_by_side(band)]
        notes = [textwrap.fill(note, SCREEN_WIDTH, initial_indent="* ", subsequent_indent="  ") for note in self.notes]
        return "\n\n".join([*blocks, "\n".join(notes)]).rstrip()

    def as_html(self, pictures: Sequence[Picture] = ()) -> str:
        first, *others = ("".join(table.as_html() for table in band if table.rows) for band in self.bands)
        images = "".join(picture.as_html() for picture in pictures)
        notes = "".join(f"<li>{escaped(note)}</li>" for note in self.notes)
        sections = "".join(f"<section>{content}</section>" for content in (*others[:1], images, *others[1:]) if content)
        return (
            f'<div class="toprank tex2jax_ignore mathjax_ignore"><style>{STYLE}</style><h3>{escaped(self.title)}</h3>'
            f"<section>{first}</section>{notes and f'<ul>{notes}</ul>'}{sections}</div>"
        )

    def as_document(self, pictures: Sequence[Picture] = ()) -> str:
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1"><title>Evaluation report</title>'
            f"<style>{DOCUMENT_STYLE}</style></head><body>{self.as_html(pictures)}</body></html>\n"
        )


def side_by_side(band: Sequence[Table]) -> list[list[str]]:
    blocks: list[list[str]] = []
    for lines in (table.lines() for table in band if table.rows):
        left = width_of(blocks[-1][0]) if blocks else SCREEN_WIDTH
        if left + len(GAP) + width_of(lines[0]) > SCREEN_WIDTH:
            blocks.append(lines)
        else:
            pairs = itertools.zip_longest(blocks[-1], lines, fillvalue="")
            blocks[-1] = [one + " " * (left - width_of(one)) + GAP + other for one, other in pairs]
    return blocks


# No colour is fixed, so that a notebook's dark theme shows through.
STYLE = (
    ".toprank section{display:flex;flex-wrap:wrap;gap:1.2em 2.5em;align-items:flex-start;margin:1.4em 0}"
    ".toprank section>div{max-width:100%;overflow-x:auto}"
    ".toprank table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:0}"
    ".toprank th,.toprank td{padding:.25em .6em;border-bottom:1px solid #8883}"
    ".toprank th{border-color:#888}"
    ".toprank .label{text-align:left;overflow-wrap:break-word;min-width:3.2em;max-width:16em}"
    ".toprank .figure{text-align:right;white-space:nowrap}"
    ".toprank img{max-width:100%}"
    "@media(max-width:36em){.toprank table{font-size:12px}.toprank th,.toprank td{padding:.25em .3em}"
    ".toprank .figure{white-space:normal}}"
)
DOCUMENT_STYLE = "body{font:15px/1.4 system-ui,sans-serif;color:#222;max-width:66em;margin:2em auto;padding:0 1em}"
