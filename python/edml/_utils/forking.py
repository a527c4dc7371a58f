"""Fork safety for code that uses Polars.

Polars's thread pool does not survive a fork, so a child that uses it deadlocks. In the child of a
process that has used Polars, operations on pandas frames therefore run in a spawned worker process,
and operations that need a Polars frame raise RuntimeError.
"""

import functools
import os
import pickle
import pkgutil
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_PF_FORKNOEXEC = 0x40  # The Linux process flag for "forked, and has not called exec".
_PROBE_TIMEOUT_SECONDS = 3
_THREADS_DIRECTORY = Path("/proc/self/task")
_IMPORT_PID = os.getpid()


class _WorkerProcess:
    """A subprocess that runs functions on request, and exits when its standard input closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function_name: str, arguments: Any, options: Any) -> Any:
        with self._lock:
            process, self._process = self._process or self._start(), None
            assert process.stdin
            assert process.stdout
            try:
                pickle.dump(
                    (function_name, arguments, options), process.stdin, pickle.HIGHEST_PROTOCOL
                )
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except BaseException:
                process.kill()  # Otherwise the next call would read this call's response.
                raise
            self._process = process
        if error is not None:
            raise error
        return result

    @staticmethod
    def _start() -> "subprocess.Popen[bytes]":
        code = (
            f"import sys; sys.path[:] = {sys.path!r}; "
            f"from {__name__} import serve_requests; serve_requests()"
        )
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [sys.executable, "-c", code], stdin=pipe, stdout=pipe, start_new_session=True
        )


def require_polars(operation: str) -> None:
    """Raise RuntimeError, naming `operation`, if Polars would deadlock in this process."""
    if _get_worker(os.getpid()):
        raise RuntimeError(
            f"{operation} needs Polars, which hangs in a process that was forked after it was "
            f'used. Start processes with multiprocessing.get_context("spawn"), or do this in the '
            f"parent"
        )


def check_polars_usable(value: object) -> None:
    """Raise RuntimeError if `value` is a Polars object and using it would deadlock."""
    if type(value).__module__.startswith("polars."):
        require_polars(f"a Polars {type(value).__name__}")


def fork_safe(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function to run in a worker process if Polars would deadlock in this one.

    Its arguments and result must be picklable.
    """

    @functools.wraps(function)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        worker = _get_worker(os.getpid())
        if worker is None:
            return function(*arguments, **options)
        for argument in (*arguments, *options.values()):
            check_polars_usable(argument)  # Pickling a Polars object would deadlock too.
        function_name = f"{function.__module__}:{function.__qualname__}"
        result: Result = worker.call(function_name, arguments, options)
        return result

    return wrapper


def serve_requests() -> None:
    """Run the worker's loop: read pickled calls from stdin, and write results to stdout."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function_name, arguments, options = pickle.load(sys.stdin.buffer)
        response: tuple[Any, Exception | None]
        try:
            response = pkgutil.resolve_name(function_name).__wrapped__(*arguments, **options), None
        except Exception as error:
            response = None, error
        pickle.dump(response, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()


@functools.cache
def _get_worker(pid: int) -> _WorkerProcess | None:
    """Return the worker for the current process, `pid`, or None if it can use Polars itself."""
    if "polars" not in sys.modules:
        return None
    if not _THREADS_DIRECTORY.is_dir():
        return None if pid == _IMPORT_PID else _WorkerProcess()
    # Read the kernel's flags, because the fork may have happened before edml was imported.
    flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    is_usable = not flags & _PF_FORKNOEXEC or (_has_polars_threads() and _can_polars_read())
    return None if is_usable else _WorkerProcess()


def _can_polars_read() -> bool:
    """Return True if a read completes. I/O has separate threads, which a fork also loses."""
    probe = threading.Thread(target=sys.modules["polars"].read_csv, args=[b"a\n1"], daemon=True)
    probe.start()
    probe.join(_PROBE_TIMEOUT_SECONDS)
    return not probe.is_alive()


def _has_polars_threads() -> bool:
    """Return True if Polars's thread pool is running in this process, or can be started."""
    initial_threads = set(_THREADS_DIRECTORY.iterdir())
    sys.modules["polars"].thread_pool_size()  # Starts the pool on first use.
    for thread in _THREADS_DIRECTORY.iterdir():
        with suppress(OSError):  # The thread may have exited since the directory was listed.
            if thread not in initial_threads or re.match(
                rb"polars-[0-9]", (thread / "comm").read_bytes()
            ):
                return True
    return False
