"""The node's status as plain values, for the page and the feed."""

import functools
import time
from pathlib import Path
from typing import Any

from edge.cutting.products import Order
from edge.errors import InputError
from edge.machines.instructions import instruction, length_text
from edge.machines.saw_station import SawView
from edge.node.page.messages import NodeView
from edge.node.page.saved_edits import digest
from edge.node.page.state import STOPPED_BY
from edge.orders.book import Progress
from edge.reports.search import last_finished, last_revision
from edge.web.alarm_words import described
from edge.web.node_link import SILENT_S
from edge.web.site import Site

FORMAT = 1
_JOURNAL_FRESH_S = 0.1


def status_of(site: Site) -> dict[str, Any]:
    view, age_s = site.node.view, site.node.age_s
    why_not = "The node does not answer." if age_s >= SILENT_S else view.why_not
    return {
        "format": FORMAT,
        "name": site.settings.stage,
        "boot": view.boot,
        "time_s": view.time_s + age_s,
        "age_s": round(age_s, 2),
        "state": view.state,
        "cutting": not why_not,
        "why_not": why_not,
        "recipe": None if view.recipe is None else recipe_heading(view, view.recipe),
        "batch": view.batch,
        "alarms": [
            described(code, cause) | {"since_s": since_s, "stops_cutting": code in STOPPED_BY, "can_clear": can_clear}
            for code, cause, since_s, can_clear in view.alarms
        ],
        "orders": [progress_row(progress) for progress in view.orders],
        "cameras": list(site.settings.cameras),
        "belt_mm_s": view.belt_mm_s,
        "counters": view.counters,
        "saw": view.saw and _saw(view, view.saw),
        "feed": site.feed_fault(),
        **_journal(site.state, time.monotonic() // _JOURNAL_FRESH_S),
    }


def recipe_heading(view: NodeView, index: int) -> dict[str, Any]:
    recipe = view.recipes[index]
    taught = recipe.files[0].stem if recipe.name in view.taught else ""
    return {"name": recipe.name, "version": recipe.version, "taught": taught}


def order_row(order: Order) -> dict[str, Any]:
    row = {field: getattr(order, field) for field in ("grade", "length_mm", "quantity", "priority", "price", "bin")}
    sizes = {"width_mm": order.width_mm or None, "thickness_mm": order.thickness_mm or None}
    return {"order": order.name, **row, **sizes, "part": order.part}


def progress_row(progress: Progress) -> dict[str, Any]:
    return order_row(progress.order) | {"made": progress.made, "coming": progress.coming, "owed": progress.owed}


def saw_revision(view: NodeView) -> str:
    """It changes when the first board, its cuts made or its picture does."""
    record = view.saw and view.saw.record
    return digest((view.boot, record.board_id, record.cuts_made, bool(view.saw.jpeg))) if view.saw and record else ""


def _saw(view: NodeView, saw: SawView) -> dict[str, Any]:
    queue = [board._asdict() | {"length_text": length_text(board.length_mm, saw.show_inches)} for board in view.queue]
    first = None
    if queue and saw.record:
        first = queue[0] | {"left_mm": saw.left_mm, "left_text": length_text(saw.left_mm, saw.show_inches)}
        first |= {"cuts": saw.cuts, "cuts_made": saw.record.cuts_made, "revision": saw_revision(view)}
    words = {"step": saw.step, "instruction": instruction(saw), "fault": saw.fault}
    return words | {"inches": saw.show_inches, "board": first, "queue": queue}


@functools.lru_cache(1)
def _journal(state: Path, _moment: float) -> dict[str, int | None]:
    """All viewers of one moment share a reading."""
    try:
        return {"last_board": last_finished(state), "revision": last_revision(state)}
    except InputError:  # An alarm says why.
        return {"last_board": None, "revision": 0}
