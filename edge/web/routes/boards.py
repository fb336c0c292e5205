"""Boards, the sums over them, and corrections."""

import time
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from edge.board import Face
from edge.journal.corrections import Correction, add_corrections, read_corrections, remove_corrections
from edge.journal.store import Entry, read_board, read_picture
from edge.journal.working_pictures import read_face, read_layouts
from edge.kinds import KINDS
from edge.node.page.messages import Change, NotNow, Subject
from edge.reports.board_summary import summarise
from edge.reports.search import Query, figures, find_boards, neighbours, search_choices
from edge.reports.shifts import shift_at
from edge.reports.viewer import Picture, board_view
from edge.reports.viewer.colours import grade_colour, kind_colour
from edge.reports.words import face_name, spaced
from edge.web import change_log
from edge.web.calls import Call, not_found, picture, route
from edge.web.site import Site


class _Paging(Struct):
    before: int | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class _Moment(Struct):
    at_s: Annotated[float, Meta(ge=0, le=1e11)] | None = None


def _search(call: Call) -> object:
    paging = call.asked(_Paging, Query)
    return find_boards(call.site.state, call.asked(Query, _Paging), paging.before, paging.limit)


def _figures(call: Call) -> object:
    return figures(call.site.state, call.asked(Query))


def _shift(call: Call) -> object:
    site, at_s = call.site, call.asked(_Moment).at_s
    shift = shift_at(site.settings.shifts, site.node.view.time_s if at_s is None else at_s)
    return {"shift": shift, "figures": figures(site.state, Query(since_s=shift.since_s, until_s=shift.until_s))}


def _choices(call: Call) -> object:
    choices, recipes = search_choices(call.site.state), call.site.node.view.recipes
    grades = (*(grade for recipe in recipes for grade in recipe.grades), *choices["grade"])
    colours = {
        "grades": {grade: grade_colour(grade) for grade in grades},
        "kinds": {kind: kind_colour(kind) for kind in (*_kinds(call.site), *choices["defect"])},
    }
    return {**choices, "colours": colours}


def _kinds(site: Site) -> list[str]:
    return [*KINDS, *(kind for recipe in site.node.view.recipes for kind in recipe.detect)]


def _entry(site: Site, number: int) -> Entry:
    if not (entry := read_board(site.state, number)):
        raise not_found("board in the journal")
    return entry


def _board(call: Call) -> object:
    state, (number, record, _) = call.site.state, _entry(call.site, call.path["number"])
    address = f"/api/boards/{number}"
    faces = {face: Picture(f"{address}/{face}.jpg", layout) for face, layout in read_layouts(state, number).items()}
    previous, following = neighbours(state, number)
    return {
        "number": number,
        "summary": summarise(number, record),
        "record": record.to_json(),
        "view": board_view(record, faces, f"{address}/overview.jpg" if read_picture(state, number) else ""),
        "corrections": read_corrections(state, number),
        "kinds": list(dict.fromkeys((*record.looked_for, *_kinds(call.site)))),
        "previous": previous,
        "next": following,
    }


def _picture(call: Call) -> object:
    state, number, name = call.site.state, call.path["number"], call.path["name"]
    if name == "overview":
        return picture(read_picture(state, number))
    if name not in list(Face):
        raise not_found("face")
    return picture(stored.jpeg if (stored := read_face(state, number, Face(name))) else None)


def _correct(call: Call) -> object:
    return _add(call, call.path["number"], replace(call.json(Correction), time_s=time.time()))


def _take_back(call: Call) -> object:
    return _remove(call, call.path["number"], call.path["id"])


def undo_correction(call: Call, change: Change) -> object:
    number, correction_id = map(int, change.subject.name.split("/"))
    if change.after:
        return _remove(call, number, correction_id, change.id)
    return _add(call, number, msgspec.convert(change.before, Correction), change.id)


def _add(call: Call, number: int, correction: Correction, undoes: str = "") -> object:
    entry = _entry(call.site, number)
    (stored,) = add_corrections(call.site.state, number, [correction])
    subject, text = Subject("correction", f"{number}/{stored.id}"), f"Corrected {_in_words(entry, stored)}."
    return change_log.write(call, subject, text, None, msgspec.to_builtins(stored), undoes)


def _remove(call: Call, number: int, correction_id: int, undoes: str = "") -> object:
    entry = _entry(call.site, number)
    if not (removed := remove_corrections(call.site.state, number, [correction_id])):
        raise NotNow("That correction has been taken back already.")
    subject = Subject("correction", f"{number}/{correction_id}")
    text = f"Took back a correction of {_in_words(entry, removed[0])}."
    return change_log.write(call, subject, text, msgspec.to_builtins(removed[0]), None, undoes)


def _in_words(entry: Entry, correction: Correction) -> str:
    record, kind, face = entry.record, spaced(correction.kind), face_name(correction.face)
    found = "" if correction.defect is None else spaced(record.defects[correction.defect].kind)
    said = {
        "no_defect": f"what was called {found} is no defect",
        "kind": f"what was called {found} is {kind}",
        "missed": f"{kind} was missed on the {face}",
        "rest_right": f"all else on the {face} is right",
    }
    return f"{'a board with no id' if record.board_id is None else f'board {record.board_id}'}: {said[correction.says]}"


ROUTES = (
    route("GET", "/boards", _search),
    route("GET", "/figures", _figures),
    route("GET", "/shift", _shift),
    route("GET", "/choices", _choices),
    route("GET", "/boards/{number:int}", _board),
    route("GET", "/boards/{number:int}/{name}.jpg", _picture),
    route("POST", "/boards/{number:int}/corrections", _correct),
    route("DELETE", "/boards/{number:int}/corrections/{id:int}", _take_back),
)
