"""The command as a subprocess: terminals, signals, pipes and full disks."""

import os
import signal
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource", reason="needs POSIX")
pytestmark = pytest.mark.usefixtures("shop")
ARGUMENTS = ["cluster", "shop.csv", "--label", "kind", "--method", "edml", "--no-validate"]

# A limit on file size fails a write part-way, as a full disk does. If its signal is not ignored,
# it kills the process at that moment.
FILE_SIZE_LIMIT_SCRIPT = """
import resource, signal, sys
from edml.cli import main
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize(
    ("option", "name", "handler"),
    [
        ("-o", "out.csv", "SIG_IGN"),
        ("-o", "out.xlsx", "SIG_IGN"),
        ("-o", "out.parquet", "SIG_IGN"),
        ("--report", "out.html", "SIG_IGN"),
        ("--save", "out.edml", "SIG_IGN"),
        ("-o", "out.csv", "SIG_DFL"),
        ("--report", "out.html", "SIG_DFL"),
    ],
)
def test_failed_write_preserves_existing_file(tmp_path, option, name, handler):
    (tmp_path / name).write_text("previous")
    command = [sys.executable, "-c", FILE_SIZE_LIMIT_SCRIPT, handler, *ARGUMENTS, option, name]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (tmp_path / name).read_text() == "previous"
    if handler == "SIG_DFL":
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert result.returncode == 1
        [message] = result.stderr.splitlines()
        assert name in message
        assert "too large" in message
        assert {path.name for path in tmp_path.iterdir()} == {"shop.csv", name}


def test_terminal_shows_progress_and_sigint_exits_without_traceback(tmp_path):
    termios = pytest.importorskip("termios")
    controller_fd, terminal_fd = os.openpty()
    if hasattr(termios, "tcsetwinsize"):
        termios.tcsetwinsize(terminal_fd, (24, 80))
    command = [sys.executable, "-m", "edml", "demo", "--method", "kernel", "-o", "out.csv"]
    output = b""
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=terminal_fd,
    ) as process:
        os.close(terminal_fd)
        while b"%|" not in output:
            output += os.read(controller_fd, 4096)
        process.send_signal(signal.SIGINT)
        while b"interrupted" not in output:
            output += os.read(controller_fd, 4096)
    os.close(controller_fd)
    assert process.returncode == 130
    assert b"Traceback" not in output
    assert not (tmp_path / "out.csv").exists()


def test_broken_pipe_exits_silently(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "edml", *ARGUMENTS]
    result = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_output_to_dev_stdout_appends(tmp_path):
    (tmp_path / "log").write_text("previous\n")
    with (tmp_path / "log").open("a") as log:
        command = [sys.executable, "-m", "edml", *ARGUMENTS, "-o", "/dev/stdout"]
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True)
    lines = (tmp_path / "log").read_text().splitlines()
    assert (lines[0], len(lines)) == ("previous", 152)


SIGNAL_DURING_WRITE_SCRIPT = """
import os, signal, sys
from edml.cli import main
from edml.io import excel_writer

def iter_rows(columns):
    yield tuple(column.cells[0] for column in columns)
    os.kill(os.getpid(), int(sys.argv[1]))
    signal.pause()

signal.signal(signal.SIGHUP, signal.SIG_DFL)
excel_writer._iter_rows = iter_rows
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_removes_temporary_files(tmp_path, signal_number):
    command = [
        sys.executable,
        "-c",
        SIGNAL_DURING_WRITE_SCRIPT,
        str(signal_number.value),
        *ARGUMENTS,
    ]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    result = subprocess.run([*command, "-o", "o.xlsx"], cwd=tmp_path, env=environment, timeout=100)
    assert result.returncode == 128 + signal_number
    assert [path.name for path in tmp_path.iterdir()] == ["shop.csv"]
