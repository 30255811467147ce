"""The README's, the manual's and the docstrings' examples give what they show, and the docstrings are whole."""

import doctest
import inspect
import re
import typing
from pathlib import Path

import pytest

import toprank

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ["torch", "dask.array", "sklearn", "numba", "transformers", "h5py", "pandas", "implicit", "pytrec_eval"]
MODULES = ["toprank", *(f"toprank.integrations.{name}" for name in ("dask", "sklearn", "torch", "transformers"))]
NEVER_BUILT_BY_USERS = {"Report", "MultilabelReport", "RankingReport"}


def skip_without_libraries(code):
    for library in OPTIONAL:
        if re.search(rf"(import |from |to_){library}", code):
            pytest.importorskip(library)


def check(text, name, names):
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False).failed == 0
    names.update(test.globs)


@pytest.mark.parametrize("page", [page for page in PAGES if "```py" in page.read_text()], ids=lambda page: page.name)
def test_a_pages_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in re.findall(r"```(python|pycon)\n(.*?)```", page.read_text(), re.DOTALL):
        skip_without_libraries(code)
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            check(code, page.name, names)


def is_public(name):
    return name == "__call__" or not name.startswith("_")


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("toprank")


def public_interface(module_name):
    """A module's own public functions and classes, and those classes' methods and properties, by name."""
    module = pytest.importorskip(module_name, exc_type=ModuleNotFoundError)
    own = [name for name, thing in vars(module).items() if getattr(thing, "__module__", None) == module_name]
    found = {name: getattr(module, name) for name in getattr(module, "__all__", own) if is_public(name)}
    for owner in [thing for thing in found.values() if inspect.isclass(thing)]:
        for name, member in inspect.getmembers_static(owner):
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            if is_public(name) and inspect.isfunction(function):
                found[f"{owner.__name__}.{name}"] = function
    return {name: thing for name, thing in found.items() if is_ours(thing)}


def parameters_of(thing):
    """What a caller passes. A record's generated constructor has none of its own: its fields are attributes."""
    function = thing.__init__ if inspect.isclass(thing) else thing
    if not inspect.isfunction(function) or function.__code__.co_filename.startswith("<"):
        return []
    return [one for one in inspect.signature(function).parameters.values() if one.name != "self"]


def described_in(docstring):
    """The names under "Parameters" that have a type, and a description below it."""
    section = re.search(r"^Parameters\n-+\n(.*?)(^\w[\w ]*\n-+$|\Z)", docstring or "", re.DOTALL | re.MULTILINE)
    heads = re.findall(r"^(\S.*?) : .+\n    \S", section[1], re.MULTILINE) if section else []
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("module_name", MODULES)
def test_the_docstrings_examples(module_name, tmp_path_factory, monkeypatch):
    interface = public_interface(module_name)
    examples = {name: thing.__doc__ for name, thing in interface.items() if ">>>" in (thing.__doc__ or "")}
    assert examples
    for name, text in examples.items():
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
        skip_without_libraries(text)
        check(text, name, {"toprank": toprank} | vars(toprank) | interface)


@pytest.mark.parametrize("module_name", MODULES)
def test_every_call_spells_out_its_keywords(module_name):
    interface = public_interface(module_name)
    kinds = {name: {one.kind for one in parameters_of(thing)} for name, thing in interface.items()}
    assert [name for name in kinds if inspect.Parameter.VAR_KEYWORD in kinds[name]] == []


@pytest.mark.parametrize("module_name", MODULES)
def test_docstrings_describe_each_parameter_and_no_other(module_name):
    mismatches = {
        name: {one.name for one in parameters_of(thing)} ^ described_in(inspect.getdoc(thing))
        for name, thing in public_interface(module_name).items()
        if parameters_of(thing) and name not in NEVER_BUILT_BY_USERS
    }
    faults = [f"{name}: {', '.join(sorted(wrong))}" for name, wrong in mismatches.items() if wrong]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("function", "method"),
    [
        (toprank.evaluate, "update"),
        (toprank.evaluate_predictions, "update_predictions"),
        (toprank.evaluate_multilabel, "update"),
    ],
)
def test_one_call_takes_what_its_evaluator_and_an_update_take(function, method):
    def defaults(thing):
        return {one.name: one.default for one in parameters_of(thing)}

    evaluator = toprank.MultilabelEvaluator if function is toprank.evaluate_multilabel else toprank.Evaluator
    assert defaults(function) == defaults(evaluator) | defaults(getattr(evaluator, method))


def test_overloads_take_what_the_function_takes():
    overloads = [[one.name for one in parameters_of(each)] for each in typing.get_overloads(toprank.top_k_accuracy)]
    assert overloads == [[one.name for one in parameters_of(toprank.top_k_accuracy)]] * 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [link for link in re.findall(r"\]\(([^)#]+)", page.read_text()) if not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/api.md").read_text()
    assert [name for name in toprank.__all__ if f"`{name}" not in reference] == []
