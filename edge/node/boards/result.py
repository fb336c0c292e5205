"""A decided board as the message that goes to the controller."""

from edge.board import Status
from edge.cutting.plan import Plan
from edge.node.boards.status_codes import STATUS_CODES, Withheld
from edge.node.boards.tracked_board import TrackedBoard
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from firmware_io.commands import Result, ResultPiece

_VERSION_DIGITS = 7  # hexadecimal ones: the most that fit a signed 32-bit number


def result_of(board: TrackedBoard, boot: int, number: int, recipe: Recipe, settings: NodeSettings) -> Result:
    assert board.key and board.decision
    decision = board.decision
    found = board.scan.inspection if board.scan else None
    length_mm, width_mm = (round(found.length_mm), round(found.width_mm)) if found else (0, 0)
    withheld = decision.shadow and decision.status == Status.OK
    sent = Plan() if withheld else decision.plan
    grades = list(recipe.grades)
    cuts_mm = sent.cuts_mm
    pieces = [ResultPiece(piece.start_mm, piece.end_mm, grades.index(piece.grade) + 1) for piece in sent.pieces]
    if settings.zero == "trailing":
        cuts_mm = tuple(length_mm - cut_mm for cut_mm in reversed(cuts_mm))
        pieces = [ResultPiece(length_mm - p.end_mm, length_mm - p.start_mm, p.grade) for p in reversed(pieces)]
    return Result(
        boot,
        number,
        *board.key,
        status=STATUS_CODES[Withheld.SHADOW if withheld else decision.status],
        length_mm=length_mm,
        width_mm=width_mm,
        recipe=0 if decision.recipe is None else decision.recipe + 1,
        recipe_version=0 if decision.recipe is None else int(recipe.version[:_VERSION_DIGITS], 16),
        fence_mm=sent.fence_mm or 0,
        saw_mask=sent.saw_mask,
        cuts_mm=cuts_mm,
        pieces=tuple(pieces),
    )
