"""The verdict on the labels, which is recomputed whenever the edits pause."""

import asyncio

from nicegui import ui

from ...fitting.cross_validation import HEADLINES
from ..state import State
from .session import Session
from .widgets import add_button, open_dialog

#: A validation takes several fits, so it starts only after the list is unchanged this long.
_IDLE_SECONDS = 3
_ICONS = {"helped": "check_circle", "hurt": "warning", "no_signal": "warning"}


class VerdictButton:
    """Displays the verdict's headline, and on a click its explanation."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._polled_view = session.state, session.query
        self._validated_state: State | None = None
        self._message = (
            "Cross-validation holds out some labels, and tests whether they are predicted."
        )
        self._button = add_button("Checking your examples…", self._explain, "hourglass_empty")
        self._button.props(remove="color").classes("verdict")
        session.listeners.append(self._mark_if_stale)
        ui.timer(_IDLE_SECONDS, self._validate_if_idle, immediate=False)

    def _mark_if_stale(self) -> None:
        self._button.props["data-stale"] = self._session.state is not self._validated_state

    async def _validate_if_idle(self) -> None:
        session, state = self._session, self._session.state
        is_idle = self._polled_view == (state, session.query) and not session.is_busy
        self._polled_view = state, session.query
        is_visible = self._button.client.has_socket_connection
        if not (is_idle and is_visible) or state is self._validated_state:
            return
        try:
            validation = await asyncio.to_thread(session.review.validate)
        except (ValueError, OSError, ImportError) as error:
            verdict, self._message = "not_checked", str(error)
        else:
            verdict = validation.verdict if validation else "unsupervised"
            self._message = (
                validation.message if validation else "Move some rows, or answer some questions."
            )
        self._validated_state = state
        self._button.set_text(
            "No examples to check yet" if verdict == "unsupervised" else HEADLINES[verdict]
        )
        self._button.set_icon(_ICONS.get(verdict, "info"))
        self._button.props["data-verdict"] = verdict
        self._mark_if_stale()

    def _explain(self) -> None:
        with open_dialog("The verdict on your labels and answers"):
            ui.label(self._message)
