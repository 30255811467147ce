"""Figures and users' names as text that is safe to show."""

import math
import unicodedata

MAX_NAME_WIDTH = 18


def printable(name: object) -> str:
    """Spells out whatever a terminal would obey or a reader would not see."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(name))


def width_of(text: str) -> int:
    """In a terminal's cells."""
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def shortened(name: object, width: int = MAX_NAME_WIDTH) -> str:
    text = printable(str(name)[: 4 * width])
    if width_of(text) <= width:
        return text
    while width_of(text) > width - 3:
        text = text[:-1]
    return f"{text}..."


def percent(share: float | None) -> str:
    """Never rounds to 0% or 100% what is not."""
    if share is None or math.isnan(share):
        return "-"
    if 0 < share < 0.00005:
        return "<0.01%"
    return ">99.99%" if 0.99995 <= share < 1 else f"{share:.2%}"


def decimal(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4f}" if abs(value) < 1000 else f"{value:.4g}"


def amount(count: float) -> str:
    """A number of rows, or a weight."""
    if isinstance(count, int):
        return f"{count:,}"
    return f"{count:,.0f}" if 1000 <= count < 1e12 else f"{count:.4g}"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
