"""Comparing whole reports."""

import pytest


def flattened(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in items for name, leaf in flattened(item, f"{path}/{key}").items()}


def assert_same(one, other, but=(), rel=1e-9):
    """`but` names the fields that may differ."""
    ours, theirs = (
        flattened({name: value for name, value in report.to_dict(per_class=True).items() if name not in but})
        for report in (one, other)
    )
    assert ours == {
        name: pytest.approx(leaf, rel=rel, abs=1e-12) if isinstance(leaf, float) else leaf
        for name, leaf in theirs.items()
    }
