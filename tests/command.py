"""Runs the command in this process. Importing `run` gives a test file that fixture."""

import sys
from pathlib import Path

import pytest

from toprank.cli import main


class RefusedError(Exception):
    """The command's one line of error."""


@pytest.fixture
def run(capfd, monkeypatch):
    """What a command prints: its result, or its one line of error if it `fails`."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(arguments, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["toprank", *arguments.split(), *more])
        with pytest.raises(SystemExit) as exit_:
            main()
        printed, code = capfd.readouterr(), exit_.value.code
        if not isinstance(code, str):
            assert (code, printed.err) == (0, "")
            assert not fails, f"it was not refused, and printed {printed.out[:300]}"
            return printed.out
        assert (printed.out, code[:9], code.isprintable()) == ("", "toprank: ", True)
        if not fails:
            raise RefusedError(code)
        return code

    return run


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def lines(text):
    return text.replace(" / ", "\n") + "\n"
