"""The log of changes with its undo, and the batch."""

from typing import Annotated

from msgspec import Meta, Struct

from edge.errors import InputError
from edge.node.page.messages import NotNow, UndoChange
from edge.node.page.saved_edits import BATCH
from edge.web import change_log
from edge.web.calls import Call, not_found, route
from edge.web.routes.boards import undo_correction
from edge.web.routes.taught import undo_upload

_UNDONE_BY_THE_PAGE = {"correction": undo_correction, "upload": undo_upload}


class _Batch(Struct):
    name: Annotated[str, Meta(max_length=60)]


def _changes(call: Call) -> object:
    return {"changes": [entry for _, entry in change_log.read(call.site)]}


def _undo(call: Call) -> object:
    with call.site.changing:
        if not (found := [each for each in change_log.read(call.site) if each[0].id == call.path["id"]]):
            raise not_found("change")
        change, entry = found[0]
        if not entry["can_undo"]:
            why = "it has been undone already" if entry["undone"] else "things have changed again since"
            raise NotNow(f"That change cannot be undone, because {why}.")
        if undo := _UNDONE_BY_THE_PAGE.get(change.subject.kind):
            return undo(call, change)
        return change_log.entry(call.site.node.ask(UndoChange(call.who, change), change_log.WAIT_S))


def _name_batch(call: Call) -> object:
    if not (name := " ".join(call.json(_Batch).name.split())).isprintable():
        raise InputError("a name may have no control characters")
    return change_log.ask_node(call, BATCH, name or None)


ROUTES = (
    route("GET", "/changes", _changes),
    route("POST", "/changes/{id}/undo", _undo),
    route("PUT", "/batch", _name_batch),
)
