"""The HTTP server: one per process, on the loopback interface, in a background thread."""

import atexit
import logging
import secrets
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException
from nicegui import ui

from ..storage.store import ReviewStore
from .access_control import AccessControl
from .editor import ReviewEditor
from .session import Session
from .view import View

_HOST = "127.0.0.1"
_FRAME_HEIGHT = 760
_STOP_TIMEOUT_SECONDS, _LAUNCH_TIMEOUT_SECONDS = 10, 120
_server: "Server | None" = None


class Server:
    """A singleton, because NiceGUI keeps its application in a global variable."""

    def __init__(self, port: int) -> None:
        try:
            listener = socket.create_server((_HOST, port))
        except (OSError, OverflowError) as error:
            raise OSError(f"cannot listen on port {port} ({error}); choose another") from error
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self._root = f"http://{_HOST}:{port}/{token}"
        self._reviews: dict[str, tuple[ReviewEditor, ReviewStore]] = {}
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="edml-")
        self._page_requested = threading.Event()

        @ui.page("/{key}", response_timeout=60)
        def build_page(key: str) -> None:
            if key not in self._reviews:
                raise HTTPException(404)
            self._page_requested.set()
            View(Session(*self._reviews[key]), Path(self._temporary_directory.name))

        app = FastAPI(openapi_url=None)
        ui.run_with(
            app,
            mount_path=f"/{token}",
            title="edml",
            language="en-US",
            tailwind=False,
            reconnect_timeout=30,
            binding_refresh_interval=None,
            gzip_middleware_factory=None,
            show_welcome_message=False,
        )
        config = uvicorn.Config(
            AccessControl(app, port, token),
            log_config=None,  # The default calls dictConfig, which closes all the log handlers.
            log_level="error",  # Lower levels log each URL, and so the token.
            proxy_headers=False,
            ws_per_message_deflate=False,
        )
        server = uvicorn.Server(config)
        self._thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        self._thread.start()
        atexit.register(self._stop, server)
        while not server.started:
            if not self._thread.is_alive():
                raise OSError("the page's server did not start")
            time.sleep(0.01)

    def _stop(self, server: uvicorn.Server) -> None:
        """End the event loop, as a daemon thread in native code can crash Python's exit."""
        # Python has shut down the worker threads, so an open page's timers would log errors.
        logging.getLogger("nicegui").disabled = True
        server.should_exit = True
        self._thread.join(_STOP_TIMEOUT_SECONDS)

    def register_review(self, review: ReviewEditor, store: ReviewStore) -> str:
        """Serve `review`, and return its URL."""
        keys = (key for key, (registered, _) in self._reviews.items() if registered is review)
        key = next(keys, None) or secrets.token_hex(8)
        self._reviews[key] = review, store
        return f"{self._root}/{key}"

    def open_browser(self, url: str) -> None:
        """Open `url` through a private redirect file, as other users can read a command line.

        A snap can read neither the temporary directory nor a hidden one, so the file is under the
        home directory until the page loads. If that is read-only, the printed URL remains.
        """
        self._page_requested.clear()
        with (
            suppress(OSError),
            tempfile.TemporaryDirectory(prefix="edml-launch-", dir=Path.home()) as directory,
        ):
            redirect_path = Path(directory, "open.html")
            redirect_path.write_text(
                f'<meta http-equiv="refresh" content="0;url={escape(url)}">'
                f'<a href="{escape(url)}">Open the review</a>'
            )
            if webbrowser.open(redirect_path.as_uri()):
                self._page_requested.wait(_LAUNCH_TIMEOUT_SECONDS)

    def wait(self) -> None:
        """Block until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                time.sleep(0.1)  # Under Polars's signal handler, Ctrl-C would not end a `join`.


def show_review(
    review: ReviewEditor, store: ReviewStore, port: int, browser: bool, wait: bool | None
) -> str:
    """Implement `Review.show`."""
    global _server
    _server = _server or Server(port)
    url = _server.register_review(review, store)
    ipython: Any = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if wait is None:
        wait = not (shell or hasattr(sys, "ps1"))
    message = f"The page is at {url}"
    if browser and hasattr(shell, "kernel"):
        # A kernel cannot tell a notebook from a console, so the client selects the format.
        frame = ipython.display.IFrame(url, "100%", _FRAME_HEIGHT)
        ipython.display.display({"text/html": frame._repr_html_(), "text/plain": message}, raw=True)
    else:
        print(message, file=sys.stderr, flush=True)
        if browser:
            threading.Thread(target=_server.open_browser, args=(url,), daemon=True).start()
    if wait:
        print("Press Ctrl-C when you are done.", file=sys.stderr, flush=True)
        _server.wait()
    return url
