"""The history of alarms, and clearing them."""

from typing import Any

from edge.journal.events import ALARM_EVENT, read_events
from edge.node.page.messages import Subject
from edge.web.alarm_words import described
from edge.web.calls import Call, route
from edge.web.change_log import ask_node

_MOST_EVENTS = 1000  # An alarm has one for its start, and one for its end.


def _history(call: Call) -> object:
    view = call.site.node.view
    spells: dict[tuple[str, float], dict[str, Any]] = {
        (code, since_s): {"cause": cause, "until_s": None, "on": True} for code, cause, since_s, _ in view.alarms
    }
    for event in read_events(call.site.state, ALARM_EVENT, most=_MOST_EVENTS):
        spells.setdefault((event.details["code"], event.details["since_s"]), event.details | {"on": False})
    return {
        "alarms": [
            described(code, spell["cause"]) | {"since_s": since_s, "until_s": spell["until_s"], "on": spell["on"]}
            for (code, since_s), spell in sorted(spells.items(), key=lambda item: -item[0][1])
        ]
    }


def _clear(call: Call) -> object:
    return ask_node(call, Subject("alarms"), True)


ROUTES = route("GET", "/alarms", _history), route("POST", "/alarms/clear", _clear)
