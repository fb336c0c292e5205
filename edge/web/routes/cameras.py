"""The cameras' views, and the aid for focusing."""

import time

from edge.board import Face
from edge.web.calls import Call, not_found, picture, route
from edge.web.cameras import Picture
from edge.web.focus import Focus

_LIVE_S = 2.0


def _latest(call: Call) -> Picture | None:
    if call.path["face"] not in call.site.settings.cameras:
        raise not_found("camera")
    return call.site.cameras.latest(Face(call.path["face"]))


def _reading(call: Call) -> object:
    if not (latest := _latest(call)):
        return dict.fromkeys(("age_s", "width_px", "height_px", *Focus._fields)) | {"live": False}
    age_s, (width_px, height_px) = round(time.monotonic() - latest.taken_s, 2), latest.size_px
    sizes = {"width_px": width_px, "height_px": height_px}
    return {"age_s": age_s, "live": age_s < _LIVE_S, **sizes, **latest.focus._asdict()}


def _whole(call: Call) -> object:
    return picture(latest.whole_jpeg if (latest := _latest(call)) else None)


def _middle(call: Call) -> object:
    return picture(latest.middle_jpeg if (latest := _latest(call)) else None)


ROUTES = (
    route("GET", "/cameras/{face}", _reading),
    route("GET", "/cameras/{face}/view.jpg", _whole),
    route("GET", "/cameras/{face}/focus.jpg", _middle),
)
