"""Where the command's output goes, and how the command ends."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from toprank.cli.messages import InputError
from toprank.cli.outputs import check_outputs, writing

pytest.importorskip("click")

COMMAND = [sys.executable, "-m", "toprank"]
EVAL = "eval scores.npy --labels labels.npy -k 1"
# A command that stops in the middle of its output, until its standard input ends.
HALTING = """
import sys, pathlib, toprank.cli, toprank.cli.outputs
def run():
    with toprank.cli.outputs.writing(pathlib.Path("out")) as stream:
        stream.write(b"new")
        print("writing", flush=True)
        sys.stdin.read()
toprank.cli.run = run
toprank.cli.main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path))
    monkeypatch.chdir(tmp_path)
    np.save("scores.npy", np.eye(4))
    np.save("labels.npy", [0, 1, 2, 0])


def shell(arguments):
    return subprocess.run(["sh", "-c", f'exec "$@" {arguments}', "sh", *COMMAND], capture_output=True, text=True)


def needs(path):
    if not Path(path).exists():
        pytest.skip(f"there is no {path}")


@pytest.mark.parametrize("redirection", [">>", ">"])
def test_json_to_standard_output_by_its_path_keeps_the_log(redirection):
    log = Path("log")
    log.write_text("old\n")
    inode = log.stat().st_ino
    assert shell(f"{EVAL} --json /dev/stdout {redirection} log").returncode == 0
    kept = "old\n" if redirection == ">>" else ""
    assert (log.stat().st_ino, log.read_text()[: len(kept)]) == (inode, kept)
    report, _ = json.JSONDecoder().raw_decode(log.read_text(), len(kept))
    assert report["accuracy"] == 0.75


@pytest.mark.parametrize("folder_name", ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd", "/proc/{}/fd"])
@pytest.mark.parametrize("way", ["direct", "link", "link to a link", "linked folder"])
def test_an_open_file_is_written_where_it_stands(folder_name, way):
    descriptors = Path(folder_name.format(os.getpid()))
    needs(descriptors)
    with Path("log").open("ab", buffering=0) as log:
        direct = descriptors / str(log.fileno())
        Path("link").symlink_to(direct)
        Path("link to a link").symlink_to("link")
        Path("folder").symlink_to(descriptors)
        path = {"direct": direct, "linked folder": Path("folder", direct.name)}.get(way, Path(way))
        log.write(b"before ")
        check_outputs([path], [Path("scores.npy")])
        with writing(path) as stream:
            stream.write(b"ours")
        log.write(b" after")
    assert Path("log").read_text() == "before ours after"


def test_a_descriptor_that_is_not_open_is_an_error():
    with pytest.raises(InputError, match="/dev/fd/987: cannot write it"), writing(Path("/dev/fd/987")):
        pass


def test_a_link_to_a_regular_file_stays_a_link():
    Path("real").write_text("old and longer")
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    with writing(Path("link")) as stream:
        stream.write(b"new")
    assert Path("link").is_symlink()
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == ("new", 0o640)


def test_a_named_pipe_stays_a_pipe():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with writing(Path("pipe")) as stream:
            stream.write(b"new")
        assert (reader.read(), Path("pipe").is_fifo()) == (b"new", True)


def test_a_file_of_an_input_folder_is_an_input():
    Path("parts").mkdir()
    for name in ("0.parquet", "report.json"):
        Path("parts", name).touch()
    check_outputs([Path("parts/report.json")], [Path("parts")])
    with pytest.raises(InputError, match="is an input"):
        check_outputs([Path("parts/0.parquet")], [Path("parts")])


@pytest.mark.parametrize("arguments", ["info", "--help", EVAL, f"{EVAL} --json -", "top scores.npy -k 1"])
def test_a_closed_standard_output_ends_cleanly(arguments):
    done = shell(f"{arguments} >&-")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_files_are_written_whichever_streams_are_closed(closed):
    assert shell(f"{EVAL} --json report.json {closed}").returncode == 0
    assert json.loads(Path("report.json").read_text())["accuracy"] == 0.75


def test_a_full_standard_output_is_one_line_of_error():
    needs("/dev/full")
    done = shell(f"{EVAL} > /dev/full")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr


def signalled(number, inherited):
    """The exit status and standard error of a command that gets a signal while it replaces a file."""
    Path("out").write_text("old")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", HALTING]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, inherited), **pipes) as process:
        assert process.stdout.readline() == b"writing\n"
        process.send_signal(number)
        _, errors = process.communicate()
    assert sorted(path.name for path in Path().iterdir()) == ["labels.npy", "out", "scores.npy"]
    return process.returncode, errors


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_the_old_file_and_no_other(number):
    assert signalled(number, signal.SIG_DFL) == (128 + number, b"")
    assert Path("out").read_text() == "old"


def test_under_nohup_it_runs_on():
    assert signalled(signal.SIGHUP, signal.SIG_IGN) == (0, b"")
    assert Path("out").read_text() == "new"
