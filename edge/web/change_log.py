"""Making changes, and the log of them. The node logs its own, and the page logs corrections and uploads."""

import logging
from typing import Any

import msgspec

from edge.journal.events import add_event, read_events
from edge.node.page.messages import CHANGE_EVENT, Change, MakeChange, Subject, as_plain_json, new_change
from edge.web.calls import Call
from edge.web.site import Site

MOST_READ = 500
WAIT_S = 120  # A Pi may have to compile kernels for a recipe with other detectors.

log = logging.getLogger(__name__)


def ask_node(call: Call, subject: Subject, value: Any, version: str = "") -> dict[str, Any]:
    return entry(call.site.node.ask(MakeChange(call.who, subject, as_plain_json(value), version), WAIT_S))


def write(call: Call, subject: Subject, text: str, before: Any, after: Any, undoes: str = "") -> dict[str, Any]:
    change = new_change(call.site.node.view.boot, call.who, subject, text, before, after, undoes)
    log.info("changed by %s: %s", call.who, change.text)
    add_event(call.site.state, change.event())
    return entry(change)


def entry(change: Change, undone: bool = False, can_undo: bool = True) -> dict[str, Any]:
    fields = {"id": change.id, "time_s": change.time_s, "who": change.who, "kind": change.subject.kind}
    is_lost = change.subject.kind == "upload" and not change.after
    return fields | {"text": change.text, "undone": undone, "can_undo": can_undo and not undone and not is_lost}


def read(site: Site) -> list[tuple[Change, dict[str, Any]]]:
    """Newest first, each with its entry."""
    latest: dict[Subject, Any] = {}
    undone: set[str] = set()
    changes = []
    for event in read_events(site.state, CHANGE_EVENT, most=MOST_READ):
        change = msgspec.convert(event.details, Change)
        stands = latest.setdefault(change.subject, change.after) == change.after
        outlived = change.ends_with_node and change.boot != site.node.view.boot
        changes.append((change, entry(change, change.id in undone, stands and not outlived)))
        if change.id not in undone:
            undone.add(change.undoes)
    return changes
