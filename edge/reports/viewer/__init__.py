"""The board viewer of the operator's page and of the reports. This is what it is told; `static/` draws it."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from markupsafe import Markup

from edge.board import Box, Defect, Face
from edge.cutting.plan import Piece
from edge.journal.working_pictures import Layout
from edge.record import Record
from edge.reports.verdict import verdict, waste_spans
from edge.reports.viewer.colours import grade_colour, kind_colour
from edge.reports.viewer.unrolled import Band, Unrolled
from edge.reports.words import clock_time, face_name, spaced

STATIC = Path(__file__).with_name("static")
_MODULES = ("dom", "gestures", "drawing", "strip", "stage", "account", "board-viewer")  # each after those it imports

Json = dict[str, Any]


class Picture(NamedTuple):
    """One face at the working scale."""

    url: str
    layout: Layout


def board_view(record: Record, pictures: Mapping[Face, Picture] = MappingProxyType({}), overview: str = "") -> Json:
    """`overview` is the address of the board's `thumbnail`. It may be a data URL, and so may a picture's."""
    board = Unrolled(record, {face: picture.layout for face, picture in pictures.items()})
    said, waste = verdict(record), waste_spans(record)
    blamed = [reason.defects for piece in record.pieces for reason in piece.held_back_by]
    decisive = {index for indices in (*blamed, *(span.defects for span in waste)) for index in indices}
    named = "" if record.board_id is None else f"Board {record.board_id}"
    return {
        "title": named or record.source or "Board with no id",
        "source": record.source if named else "",
        "time": clock_time(record.time_s),
        "verdict": {"tone": said.tone, "label": said.label},
        "notes": [{"tone": tone, "text": text} for tone, text in _notes(record, said.tone, said.text) if text],
        "length_mm": record.length_mm,
        "width_mm": record.width_mm,
        "thickness_mm": record.thickness_mm if record.view == "face" else 0,
        "crook_mm": record.crook_mm,
        "value": record.value if record.pieces else None,
        "made": said.tone != "bad" and record.fate != "skipped",
        "pieces": [_piece(piece) for piece in record.pieces],
        "waste": [span._asdict() for span in waste],
        "cuts_mm": record.cuts_mm,
        "fence_mm": record.fence_mm,
        "defects": [_defect(each, record, board, index in decisive) for index, each in enumerate(record.defects)],
        "rejected": [_defect(each, record, board, False) for each in record.rejected],
        "picture": _picture(record, board, pictures, overview) if board.bands else None,
        "overview": overview,
    }


@functools.cache
def viewer_assets() -> Markup:
    """For a page that is one file. A browser loads no module from a file, so the modules are joined."""
    script = "\n".join((STATIC / f"{name}.js").read_text("utf-8") for name in _MODULES)
    script = re.sub(r"^import [^;]*;\n", "", script, flags=re.MULTILINE)
    return Markup(f'<style>{(STATIC / "viewer.css").read_text("utf-8")}</style><script type="module">{script}</script>')


def _notes(record: Record, tone: str, why: str) -> list[tuple[str, str]]:
    notes = [(tone, why)]
    if record.withheld:
        for view in record.views:
            size = f", {view.length_mm:.0f} \N{MULTIPLICATION SIGN} {view.width_mm:.0f} mm" if view.width_mm else ""
            notes.append(("plain", f"{face_name(view.face).capitalize()}: {spaced(view.status)}{size}"))
    if record.view == "end" and record.status == "ok":
        pith = record.pith_px and f"Pith at {record.pith_px[0]:.0f}, {record.pith_px[1]:.0f} px."
        notes.append(("plain", pith or "The rings show no centre."))
    if record.trimmer_cuts_mm and record.trimmer_cuts_mm != record.cuts_mm:
        notes.append(("bad", f"The trimmer cut at {', '.join(map(str, record.trimmer_cuts_mm))}."))
    return notes


def _piece(piece: Piece) -> Json:
    shown = ("start_mm", "end_mm", "grade", "value", "nominal_length_mm", "volume_m3", "order", "bin")
    reasons = [{"grade": why.grade, "text": str(why), "defects": why.defects} for why in piece.held_back_by]
    return {key: getattr(piece, key) for key in shown} | {"colour": grade_colour(piece.grade), "reasons": reasons}


def _defect(defect: Defect, record: Record, board: Unrolled, decisive: bool) -> Json:
    x0, y0, x1, y1 = defect.box_mm
    where = [f"on the {face_name(defect.face)}"] if record.views or defect.face is not Face.TOP else []
    where += ["seen by an earlier node"] if defect.nodes_back else []
    styles = {"decisive": decisive, "dotted": defect.nodes_back, "dashed": defect.why_rejected}
    return {
        "kind": defect.kind,
        "colour": "#fff" if defect.why_rejected else kind_colour(defect.kind),
        "style": " ".join(style for style, applies in styles.items() if applies),
        "face": defect.face,
        "own": not defect.nodes_back,
        "box": _short(board.place(defect)),
        "at_mm": round(max(float(y0), 0)),
        "along_mm": round(float(y1 - y0), 1),
        "across_mm": round(float(x1 - x0), 1),
        "confidence": round(float(defect.confidence), 2),
        "where": ", ".join(where),
        "note": defect.why_rejected and f"ruled out, {spaced(defect.why_rejected)}",
    }


def _picture(record: Record, board: Unrolled, pictures: Mapping[Face, Picture], overview: str) -> Json:
    def face_of(face: Face, band: Band) -> Json:
        rough = band.rough if overview else None
        own = pictures.get(face)
        return {
            "face": face,
            "name": face_name(face).capitalize() + ("" if rough or own else ", no picture"),
            "box": _short(band.box),
            "board": _short(band.board),
            "rough": rough and {"part": _short(rough[0]), "box": _short(rough[1])},
            "fine": own and {"url": own.url, "box": _short(band.fine), "size_px": own.layout.size_px},
        }

    return {
        "width": round(float(board.width_mm), 2),
        "height": round(float(board.height_mm), 2),
        "lead": round(float(board.lead_mm), 2),
        "overview_size": _short((board.page.width, board.page.height)),
        "faces": [face_of(face, band) for face, band in board.bands.items()],
        "pith": _short(record.pith_px and board.page.point(*record.pith_px)),
    }


def _short(numbers: Box | tuple[float, float] | None) -> list[float] | None:
    return [round(float(number), 2) for number in numbers] if numbers else None
