import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def _isolate_embedding_cache(tmp_path_factory):
    """Point `EDML_CACHE` at a temporary directory, so that tests do not write the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDML_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _enable_sigint():
    """Install the default SIGINT handler: background jobs and their children inherit SIG_IGN."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)
