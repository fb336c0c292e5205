"""The pusher's queue. Nothing here moves a machine."""

import base64

from msgspec import Struct

from edge.node.page.messages import Subject
from edge.reports.viewer import board_view
from edge.web.calls import Call, route
from edge.web.change_log import ask_node
from edge.web.status import saw_revision


class _Next(Struct):
    board_id: int


def _first_board(call: Call) -> object:
    view = call.site.node.view
    if not view.saw or not view.saw.record:
        return {"revision": "", "view": None}
    overview = f"data:image/jpeg;base64,{base64.b64encode(view.saw.jpeg).decode()}" if view.saw.jpeg else ""
    return {"revision": saw_revision(view), "view": board_view(view.saw.record, overview=overview)}


def _choose_next(call: Call) -> object:
    return ask_node(call, Subject("saw", str(call.json(_Next).board_id)), 0)


ROUTES = route("GET", "/saw/board", _first_board), route("PUT", "/saw/next", _choose_next)
