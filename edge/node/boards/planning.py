"""From a board that was scanned and announced to its cuts, and to what the next node must know of it."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import NamedTuple

from edge.board import Defect, Inspection, Status
from edge.cutting.plan import GradedBoard, Plan
from edge.cutting.rules import SizeError
from edge.node.boards import hand_over
from edge.node.boards.key import BoardKey
from edge.node.boards.status_codes import Withheld
from edge.node.settings import NodeSettings
from edge.orders.book import Progress
from edge.orders.pricing import Prices
from edge.orders.run import plan_to_order
from edge.recipe import Recipe
from edge.vision.end_face.pith_hint import reread_cracks
from firmware_io.commands import MAX_CUTS


class Verdict(NamedTuple):
    status: str
    defects: tuple[Defect, ...] = ()
    plan: Plan = Plan()


class PlanRequest(NamedTuple):
    serial: int
    key: BoardKey
    found: Inspection
    handed_over: bytes  # from the node before
    recipe: Recipe
    settings: NodeSettings
    thickness_mm: float = 0.0  # 0 if it is not known
    orders: Sequence[Progress] = ()
    prices: Prices = MappingProxyType({})


class Planned(NamedTuple):
    serial: int
    verdict: Verdict
    hand_over: bytes  # for the node after; empty if there is none to give


def plan_board(request: PlanRequest) -> Planned:
    verdict = _judge(request)
    # With a face missing, the next node would grade too high. With no controller, nobody carries anything on.
    if verdict.status == Withheld.WRONG_HAND_OVER or request.settings.alone:
        return Planned(request.serial, verdict, b"")
    known = hand_over.HandOver.of(request.key, request.settings.view, request.found, verdict.defects)
    return Planned(request.serial, verdict, hand_over.pack(known))


def graded_board(
    found: Inspection, defects: Sequence[Defect], thickness_mm: float, settings: NodeSettings
) -> GradedBoard:
    both_faces = found.both_faces or settings.hand_over == "opposite_face"
    return GradedBoard(defects, found.length_mm, found.width_mm, thickness_mm, both_faces, found.middle_line_mm)


def _judge(request: PlanRequest) -> Verdict:
    _, key, found, handed_over, recipe, settings, thickness_mm, progress, prices = request
    defects = found.defects
    if settings.view == "end":
        return Verdict(Status.OK, defects)
    if settings.hand_over != "none":
        other = hand_over.unpack(handed_over)
        view = "end" if settings.hand_over == "end_face" else "face"
        if not other or (other.board_id, other.lead_mm, other.view) != (*key, view) or not other.goes_with(found):
            return Verdict(Withheld.WRONG_HAND_OVER, defects)
        if view == "end":
            defects = reread_cracks(defects, other.pith_mm, found.width_mm)
        else:
            defects += other.seen_from_behind(found.length_mm)
    board = graded_board(found, defects, thickness_mm, settings)
    try:
        cuts = plan_to_order(board, progress, prices, recipe, fence_at_trailing_end=settings.zero == "trailing")
    except SizeError as error:
        return Verdict(error.status, defects)
    if max(len(cuts.cuts_mm), len(cuts.pieces)) > MAX_CUTS:
        return Verdict(Withheld.TOO_MANY_CUTS, defects)
    return Verdict(Status.OK, defects, cuts)
