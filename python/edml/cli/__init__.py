"""The `edml` command. Nothing heavy is imported until the arguments are parsed."""

import atexit
import gc
import importlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._utils.forking import require_polars
from ..text.threads import use_embedding_threads
from .output.terminal import print_stderr
from .parser import parse_arguments

_EXIT_FAILURE = 1
_EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE, as a shell reports it.


class _TerminationSignal(KeyboardInterrupt):
    """SIGTERM or SIGHUP. It unwinds the stack like Ctrl-C, so temporary files are removed."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    # The garbage collection at exit takes a fifth of a small command's run time.
    atexit.register(gc.freeze)
    config = parse_arguments(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings(), _handle_termination_signals():
            warnings.showwarning = lambda message, *_, **__: print_stderr(
                f"edml: warning: {message}"
            )
            require_polars("the command line")
            with use_embedding_threads(config.fit.jobs):
                importlib.import_module(f".commands.{config.command}", __name__).run_command(config)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        print_stderr("edml: interrupted")
        return 128 + int(
            interrupt.args[0] if isinstance(interrupt, _TerminationSignal) else signal.SIGINT
        )
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except BaseException as error:  # A Rust panic in a reader does not derive from Exception.
        if os.environ.get("EDML_DEBUG"):
            raise
        print_stderr(f"edml: error: {_format_error(error)}")
        return _EXIT_FAILURE
    return 0


@contextmanager
def _handle_termination_signals() -> Iterator[None]:
    """Convert SIGTERM and SIGHUP to exceptions, unless they are ignored or already handled."""

    def raise_termination(signal_number: int, _: object) -> None:
        raise _TerminationSignal(signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    termination_signals = [
        signal_number for signal_number in (signal.SIGTERM, signal.SIGHUP) if is_main_thread
    ]
    handled_signals = [
        signal_number
        for signal_number in termination_signals
        if signal.getsignal(signal_number) == signal.SIG_DFL
    ]
    for signal_number in handled_signals:
        signal.signal(signal_number, raise_termination)
    try:
        yield
    finally:
        for signal_number in handled_signals:
            signal.signal(signal_number, signal.SIG_DFL)


def _format_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory; try fewer rows or columns, or a directory of Parquet files"
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error} (set EDML_DEBUG=1 for the traceback)"
