"""The `toprank` command."""

import io
import signal
import sys
from typing import NoReturn

from toprank.cli.messages import InputError, one_line


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # As an exception, so that a half-written output is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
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


def fail(message: str) -> NoReturn:
    sys.exit(f"toprank: {one_line(message)}")
