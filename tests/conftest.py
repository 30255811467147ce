import os

import numpy as np
import pytest

import toprank
from toprank._inputs import scores
from toprank._kernel import simd


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, default=150, help="random cases for each property test")
    parser.addoption("--seed", type=int, default=0, help="seed of the random cases")
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def rng(request):
    return np.random.default_rng([request.config.getoption("--seed"), *os.fsencode(request.node.name)])


@pytest.fixture
def cases(request):
    return range(request.config.getoption("--cases"))


@pytest.fixture(params=toprank.build_info()["simd_levels"])
def every_simd_level(request):
    before = simd.level()
    simd.use(request.param)
    yield
    simd.use(before)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes small inputs take the paths of those that are too large to convert at once."""
    monkeypatch.setattr(scores, "BLOCK_BYTES", 256)
