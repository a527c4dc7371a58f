import http.client
import os
import re
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit

import pytest

from browsing import Page, expect

pytest.importorskip("nicegui")


def test_access_requires_token_host_and_origin(review):
    url = urlsplit(review.show(browser=False, wait=False))
    root = url.path.rpartition("/")[0]

    def get_status(path, **headers):
        with closing(http.client.HTTPConnection(url.hostname, url.port)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    socket = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    assert url.hostname == "127.0.0.1"
    assert get_status(url.path) == get_status(url.path, Host=f"localhost:{url.port}") == 200
    assert get_status(root + socket, Origin=f"http://{url.netloc}", **upgrade) == 101
    assert get_status(root + "/other") == 404
    assert {
        get_status("/"),
        get_status(url.path.replace(root, root[:-1])),
        get_status(url.path, Host=f"other.invalid:{url.port}"),
        get_status(url.path, Origin="http://other.invalid"),
        get_status(url.path, Origin=f"http://127.0.0.1:{url.port + 1}"),
        get_status(socket, **upgrade),
        get_status(root + socket, Origin="null", **upgrade),
    } == {403}


def test_show_keeps_log_handlers_and_logs_no_token(tmp_path):
    script = """if True:
        import logging, urllib.request, numpy as np, edml
        logging.basicConfig(filename="run.log", filemode="w", level=logging.INFO)
        url = edml.Review(np.eye(9)).show(browser=False, wait=False)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
        logging.info("after show")
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "run.log").read_text() == "INFO:root:after show\n"


def test_launch_file_is_private_visible_and_temporary(browser, review, tmp_path, monkeypatch):
    launched = Queue()
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr("webbrowser.open", lambda uri: launched.put(uri) or True)
    url, uri = review.show(wait=False), launched.get(timeout=30)
    [directory] = tmp_path.iterdir()
    assert uri == (directory / "open.html").as_uri()
    assert not directory.name.startswith(".")
    assert os.name == "nt" or stat.S_IMODE(directory.stat().st_mode) == 0o700
    with closing(Page(browser, uri).tab) as tab:
        assert (tab.url, directory.exists()) == (url, False)


def test_notebook_iframes_share_edits_with_kernel(browser, tmp_path):
    pytest.importorskip("ipykernel")
    manager, kernel = pytest.importorskip("jupyter_client.manager").start_new_kernel()

    def run(code):
        outputs = []
        reply = kernel.execute_interactive(code, output_hook=outputs.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]
        return [output["content"]["data"] for output in outputs if "data" in output["content"]]

    try:
        displays = run("""
            import sys, numpy as np, edml
            X = np.random.default_rng(0).normal(size=(50, 2))
            reviews = [edml.Review(X, title=title) for title in ("first", "</title><i>second")]
            for review in reviews:
                review.show()
            assert "sklearn" not in sys.modules
        """)
        frames = "".join(display["text/html"] for display in displays)
        links = [display["text/plain"].removeprefix("The page is at ") for display in displays]
        assert links == re.findall(r'src="(.+)"', frames)
        # As with a notebook, the frames are on another site than the page around them.
        (tmp_path / "notebook.html").write_text(frames)
        tab = browser.new_page()
        tab.goto((tmp_path / "notebook.html").as_uri())
        first, second = (tab.locator("iframe").nth(index).content_frame for index in (0, 1))
        expect(first.locator(".title")).to_have_text("first")
        expect(second.locator(".title")).to_have_text("</title><i>second")
        assert tab.frames[2].title() == "</title><i>second: edml review"
        run("reviews[0].rename('group 1', 'from a cell')")
        first.locator(".groups").get_by_text("from a cell").click()
        first.get_by_role("button", name="Lock").click()
        expect(first.locator(".last")).to_contain_text("Locked")
        run("assert [len(review.history) for review in reviews] == [2, 0]")
        tab.close()
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
