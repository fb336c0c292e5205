"""From a board that was seen and named to its cuts, and to the result that carries them."""

from typing import NamedTuple

from edge.board import Defect, Inspection, Status
from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.node.boards import hand_over
from edge.node.boards.matching import BoardKey, TrackedBoard
from edge.node.boards.status_codes import STATUS_CODES, Withheld
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.vision.end_face.pith_hint import reread_cracks
from firmware_io.commands import MAX_CUTS, Result, ResultPiece


class Verdict(NamedTuple):
    status: str
    defects: tuple[Defect, ...] = ()
    plan: Plan = Plan()


def judge(found: Inspection, name: BoardKey, handed: bytes, recipe: Recipe, settings: NodeSettings) -> Verdict:
    defects = found.defects
    if settings.view == "end":
        return Verdict(Status.OK, defects)
    if settings.hand_over != "none":
        face = hand_over.unpack(handed)
        view = "end" if settings.hand_over == "end_face" else "face"
        if not face or (face.board_id, face.lead_mm, face.view) != (*name, view) or not face.goes_with(found):
            return Verdict(Withheld.WRONG_HAND_OVER, defects)
        if view == "end":
            defects = reread_cracks(defects, face.pith_mm, found.length_mm, found.width_mm)
        else:
            defects += face.seen_from_behind(found.length_mm)
    cuts = plan(defects, found.length_mm, found.width_mm, recipe, fence_at_trailing_end=settings.zero == "trailing")
    if max(len(cuts.cuts_mm), len(cuts.pieces)) > MAX_CUTS:
        return Verdict(Withheld.TOO_MANY_CUTS, defects)
    return Verdict(Status.OK, defects, cuts)


def face_of(found: Inspection, name: BoardKey, settings: NodeSettings) -> bytes:
    defects = tuple(map(hand_over.compact, found.defects))
    size_mm = round(found.length_mm), round(found.width_mm)
    return hand_over.pack(hand_over.HandOver(1, *name, settings.view, *size_mm, found.looked_for, defects))


def result_of(
    board: TrackedBoard, name: BoardKey, boot: int, number: int, recipe: Recipe, settings: NodeSettings
) -> Result:
    found = board.sighting.ended.inspection if board.sighting else None
    length_mm, width_mm = (round(found.length_mm), round(found.width_mm)) if found else (0, 0)
    withheld = board.shadow and board.status == Status.OK
    sent = Plan() if withheld else board.plan
    grades = list(recipe.grades)
    cuts_mm = sent.cuts_mm
    pieces = [ResultPiece(piece.start_mm, piece.end_mm, grades.index(piece.grade) + 1) for piece in sent.pieces]
    if settings.zero == "trailing":
        cuts_mm = tuple(length_mm - cut_mm for cut_mm in reversed(cuts_mm))
        pieces = [ResultPiece(length_mm - p.end_mm, length_mm - p.start_mm, p.grade) for p in reversed(pieces)]
    return Result(
        boot,
        number,
        *name,
        status=STATUS_CODES[Withheld.SHADOW if withheld else board.status],
        length_mm=length_mm,
        width_mm=width_mm,
        recipe=board.recipe + 1,
        recipe_version=int(recipe.version[:7], 16),
        fence_mm=sent.fence_mm or 0,
        saw_mask=sent.saw_mask,
        cuts_mm=cuts_mm,
        pieces=tuple(pieces),
    )
