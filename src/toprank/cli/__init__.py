"""The `toprank` command."""

import io
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from toprank.cli.messages import InputError, one_line

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def main() -> NoReturn:
    # A stream that the caller closed is None, and what would go there is not wanted.
    sys.stdout, sys.stderr = (stream or Path(os.devnull).open("w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # files are written before anything is printed
    try:
        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except ModuleNotFoundError as error:
        fail(f'{error}. The command line needs toprank\'s cli extra: in a clone, run pip install ".[cli]"')
    except MemoryError as error:
        fail(f"out of memory: {error}")
    except (InputError, OSError) as error:
        fail(str(error))


def run() -> int:
    import click

    from toprank.cli.commands import commands

    try:
        commands.main(prog_name="toprank", standalone_mode=False)
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.ClickException as error:
        error.show()
        return error.exit_code
    sys.stdout.flush()
    return 0


def stop(number: int, _frame: object) -> NoReturn:
    """Ends by an exception, so that a half-written output is removed. A second signal must not cut that short."""
    for other in _STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def fail(message: str) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        sys.stdout = None  # Python would try again on its way out, and print its own complaint
    sys.exit(f"toprank: {one_line(message)}")
