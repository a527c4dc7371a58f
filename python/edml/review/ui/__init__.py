"""The review page. NiceGUI is slow to import, so only the submodules import it."""

from importlib.util import find_spec

if find_spec("nicegui") is None:
    raise ImportError(
        "the review page needs NiceGUI; install it, or edml's 'review' extra: pip install nicegui"
    )
