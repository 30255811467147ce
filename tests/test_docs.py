"""The README's, the manual's and the docstrings' examples run, and give what they show."""

import doctest
import re
from pathlib import Path

import pytest

import toprank

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ["torch", "dask.array", "sklearn", "numba", "transformers", "h5py"]


def check(text, name, names):
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False).failed == 0
    names.update(test.globs)


@pytest.mark.parametrize("page", [page for page in PAGES if "```py" in page.read_text()], ids=lambda page: page.name)
def test_a_pages_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in re.findall(r"```(python|pycon)\n(.*?)```", page.read_text(), re.DOTALL):
        for library in OPTIONAL:
            if re.search(rf"(import|from) {library}", code):
                pytest.importorskip(library)
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            check(code, page.name, names)


@pytest.mark.parametrize("name", [name for name in toprank.__all__ if ">>>" in (getattr(toprank, name).__doc__ or "")])
def test_a_docstrings_example(name):
    check(getattr(toprank, name).__doc__, name, dict(vars(toprank)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [link for link in re.findall(r"\]\(([^)#]+)", page.read_text()) if not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/api.md").read_text()
    assert [name for name in toprank.__all__ if f"`{name}" not in reference] == []
