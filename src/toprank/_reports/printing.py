"""How a result shows itself in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toprank._display.page import Page


class Printable(ABC):
    @abstractmethod
    def _page(self) -> "Page": ...

    def __repr__(self) -> str:
        return self._page().as_text()

    def _repr_html_(self) -> str:
        return self._page().as_html()
