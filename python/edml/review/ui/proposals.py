"""Creation of a group from its name and description, which propose its rows."""

from functools import partial

from ..._utils.typing import IndexArray
from ..display.queries import RANK_ORDER, Proposal, RowQuery
from ..editing.arguments import check_name_available
from ..fitting.semantic_search import supports_semantic_search
from .session import Session
from .widgets import add_button, add_container, add_name_input, add_text_input, open_dialog


def supports_descriptions(session: Session) -> bool:
    """Return True if a description can be matched with the rows, as text or as marker genes."""
    return supports_semantic_search(session.state) or bool(session.catalog.genes)


def get_description_placeholder(session: Session) -> str:
    """Return what a description consists of."""
    return "Marker genes, separated by commas" if session.catalog.genes else "Description"


def open_proposal_dialog(session: Session) -> None:
    """Ask for a name and a description, and list the rows that they propose."""

    def find_proposed_rows(proposal: Proposal) -> IndexArray:
        check_name_available(session.state, proposal.name, [])
        rows = session.review.propose_rows(proposal.name, proposal.description)
        if not len(rows):
            raise ValueError("no row fits this better than its own group; try another description")
        return rows

    async def propose(name: str, description: str) -> None:
        proposal = Proposal(name.strip(), description.strip())
        if not proposal.name:
            session.notify_error("The group needs a name.")
            return
        rows = await session.run_in_thread(partial(find_proposed_rows, proposal))
        if rows is not None and dialog.value:
            dialog.close()
            caption = f"Proposed for {proposal.name}"
            await session.focus(RowQuery((), rows, caption, proposal, order=RANK_ORDER))

    hint = "This lists the rows that fit. None moves until you accept it."
    with open_dialog("New group", hint) as dialog:
        name = add_name_input("Name", lambda text: propose(text, description.value))
        name.props("autofocus")
        description = add_text_input(
            get_description_placeholder(session), lambda text: propose(name.value, text)
        )
        with add_container("bar end"):
            add_button("Find rows", lambda: propose(name.value, description.value))


async def accept_proposal(session: Session, proposal: Proposal, rows: IndexArray) -> None:
    """Create the group with `rows`, and then save its description as a second edit."""
    review = session.review
    assign = review.add_to_group if session.state.is_multi_label else review.move
    is_created = await session.edit(partial(assign, rows, proposal.name), lists_new_groups=True)
    if is_created and proposal.description:
        await session.edit(partial(review.set_description, proposal.name, proposal.description))
