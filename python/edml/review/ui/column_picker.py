"""The dialog in which the user chooses a stored column or a gene."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice, zip_longest

from nicegui import ui

from ..._utils.formatting import remove_control_characters
from ..display.column_catalog import Column
from .session import Session
from .widgets import add_choice, add_container, add_name_input, close_and_run, open_dialog

_MAX_CHOICES = 40


def open_column_picker(
    session: Session, heading: str, action: Callable[[Column], Awaitable[None]]
) -> None:
    """Offer the attribute columns, then the marker genes, and any gene that is searched for."""
    catalog = session.catalog
    hints: dict[Column, str] = dict.fromkeys(catalog.attribute_names, "")
    groups = session.query.groups or session.state.nonempty_groups
    for genes in zip_longest(*(session.markers.get(group, []) for group in groups)):
        for group, gene in zip(groups, genes, strict=True):
            if gene is not None:
                hints.setdefault(gene, f"marker of {session.get_group_name(group)}")

    def find_columns(text: str) -> list[Column]:
        text = text.strip().lower()
        columns = [*hints, *range(len(catalog.genes))] if text else hints
        names = {column: catalog.get_name(column).lower() for column in columns}
        matches = (column for column, name in names.items() if text in name)
        return sorted(matches, key=lambda column: names[column] != text)

    async def pick(column: Column) -> None:
        await close_and_run(dialog, partial(action, column))

    async def pick_first_match(text: str) -> None:
        if columns := find_columns(text):
            await pick(columns[0])

    def draw_choices(text: str) -> None:
        with choices.clear():
            columns = find_columns(text)
            for column in islice(columns, _MAX_CHOICES):
                with add_choice(partial(pick, column)):
                    ui.label(remove_control_characters(catalog.get_name(column))).classes(
                        "name grow"
                    )
                    ui.label(hints.get(column, "gene")).classes("muted")
            if not columns:
                ui.label("Nothing has that name.").classes("muted")

    with open_dialog(heading) as dialog:
        placeholder = "Find a column or a gene" if catalog.genes else "Find a column"
        field = add_name_input(
            placeholder, pick_first_match, on_change=lambda e: draw_choices(e.value)
        )
        field.props("autofocus")
        choices = add_container("choices scrolling")
        draw_choices("")
