"""A review's current state, synchronised with its file by optimistic concurrency control."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..change import Change
from ..history import Step
from ..state import State
from .database import ReviewFile, ReviewFileError


class ReviewStore:
    """Serialises the edits of all threads, and commits each before it becomes visible.

    Attributes:
        state: The last known state. `synchronize` also loads other processes' edits.
    """

    def __init__(self, state: State, file: ReviewFile | None = None) -> None:
        self.state, self._file, self._lock = state, file, threading.RLock()

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Load the review file at `path`."""
        file = ReviewFile(path)
        steps = file.read()
        try:
            if not steps[0].origin or not steps[0].batch:
                raise LookupError("it lacks its first step")
            # Replaying the first step alone checks that it is self-contained.
            return cls(State.replay(steps, State.replay(steps[:1])), file)
        except LookupError as error:
            raise file.make_corruption_error(error) from error

    @property
    def path(self) -> Path | None:
        """The review file, or None if the state is only in memory."""
        return self._file.path if self._file else None

    def save(self, path: str | os.PathLike[str], input_paths: Sequence[Path] = ()) -> None:
        """Write the history to a new file at `path`, and commit later edits to it.

        The file is no more readable than any of `input_paths`, and private if there are none.
        """
        with self._lock:
            # If the file was deleted, damaged or replaced, its edits are still in memory.
            with suppress(FileNotFoundError, ReviewFileError):
                self.synchronize()
                if self._file and self._file.path.samefile(path):
                    return
            self._file = ReviewFile.create(path, self.state.steps, input_paths)

    def synchronize(self) -> State:
        """Return the state, after loading any changes that other processes have committed."""
        with self._lock:
            if self._file and tuple(steps := self._file.read()) != self.state.steps:
                self.state = State.replay(steps, self.state)
            return self.state

    def apply_edit(self, make_step: Callable[[State], Step], propagates: bool = False) -> Change:
        """Compute a step without locking the file and commit it, retrying on a write conflict."""
        with self._lock:
            while True:
                before = self.synchronize()
                step = make_step(before)
                after = State.replay([*before.steps, step], before)
                if self._file is None or self._file.commit(step):
                    self.state = after
                    return Change.between(before, after, step.summary, propagates)

    def undo(self) -> Change:
        """Remove the last step. Raise ValueError if another process has changed the history."""
        with self._lock:
            before = self.state
            if len(self.synchronize().steps) == 1:
                raise ValueError("there is no edit to undo")
            if self.state is not before or (self._file and not self._file.commit(None)):
                raise ValueError(
                    "another program has changed this review; check its last edit, and undo again"
                )
            self.state = State.replay(before.steps[:-1], before)
            return Change.between(before, self.state, f"Undid: {before.steps[-1].summary}")
