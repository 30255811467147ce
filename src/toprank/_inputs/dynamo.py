"""Keeps `torch.compile` out of toprank, so that any call or field is a graph break, and costs nothing otherwise.

Dynamo has a list of the packages that it does not trace. It is usually imported after toprank, which may not
import it, so toprank joins that list when the list is imported.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_RULES = "torch._dynamo.trace_rules"


def stay_untraced() -> None:
    if _RULES in sys.modules:
        _join(sys.modules[_RULES])
    else:
        sys.meta_path.insert(0, _RulesFinder())


def _join(rules: ModuleType) -> None:
    # The list is private to PyTorch, whose import must not fail if it changes.
    if hasattr(rules, "add"):
        rules.add("toprank")


class _RulesFinder:
    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _RULES else None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _RulesLoader(name, spec.loader.path)
        return spec


class _RulesLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _join(module)
