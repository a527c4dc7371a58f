"""A progress bar on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None] | None]:
    """Yield a callback that takes the completed fraction.

    Yield None instead if there is no terminal or notebook, or if this is not the main thread.
    """
    is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not is_interactive or threading.current_thread() is not threading.main_thread():
        yield None
        return
    from tqdm import tqdm

    bar_format = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}"
    with tqdm(desc=title, total=1.0, bar_format=bar_format, leave=False, miniters=0) as bar:

        def update_progress(fraction: float) -> None:
            bar.update(min(fraction, 1.0) - bar.n)

        yield update_progress
