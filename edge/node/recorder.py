"""Makes a record of each tracked board, and keeps it up to date in the journal."""

from collections.abc import Callable

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.board import Face, Inspection, Status
from edge.journal.writer import Journal, PendingRecord, WorkingPictures
from edge.node.boards.tracked_board import Decision, Delivery, State, TrackedBoard
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.settings import NodeSettings
from edge.record import NO_CUTS, UNFINISHED, WAITING, Record


class Recorder:
    """A `BoardListener`. A board's record is begun when it comes into view, so that a crash cannot lose it."""

    def __init__(self, journal: Journal, loaded: LoadedRecipes, boot: int, wall_s: Callable[[], float]) -> None:
        self._journal, self._loaded, self._boot, self._wall_s = journal, loaded, boot, wall_s
        self._pending: dict[TrackedBoard, PendingRecord] = {}
        self.batch = ""  # for the boards that come into view from now on

    def entry_of(self, board: TrackedBoard) -> PendingRecord:
        return self._pending[board]

    def __call__(self, board: TrackedBoard) -> None:
        pending = self._pending.get(board)
        length_is_new = board.state is State.SCANNED and not board.photocell_length_mm
        if board.state in (State.IN_VIEW, State.DECIDED) or length_is_new:
            record = record_of(board, self._loaded, self._boot, self._wall_s())
            picture = board.scan.picture if board.scan and board.decision else None
            if picture is not None:
                record = _for_picture(record, picture, self._loaded.settings.view)
            batch = pending.record.batch if pending else self.batch
            record = replace(record, batch=batch, delivery=WAITING if board.result else record.delivery)
            rules = board.rules or self._loaded.recipes[_recipe_of(board) or 0]
            others, working = (
                board.scan.other_pictures if board.scan else {},
                _taken_pictures(board, self._loaded.settings),
            )
            if pending:
                self._journal.rewrite(pending, record, rules, picture, others, working)
            else:
                resumes = board.state is State.IN_VIEW and bool(board.scan_start and board.scan_start.is_rest)
                self._pending[board] = self._journal.add(record, rules, picture, others, working, resumes=resumes)
        elif board.state is State.CLOSED and pending:
            was_sent = board.result and board.delivery is not Delivery.DROPPED
            sent = msgspec.json.encode(board.result).decode() if was_sent else ""
            self._journal.update(self._pending.pop(board), delivery=str(board.delivery), sent=sent)


def record_of(board: TrackedBoard, loaded: LoadedRecipes, boot: int, time_s: float) -> Record:
    """Its `box_px` are in the rows that the scanner inspected."""
    scan, recipe, key = board.scan, _recipe_of(board), board.key or board.likely_key
    decision = board.decision or Decision(UNFINISHED, (), NO_CUTS, recipe, shadow=False)
    length_mm = round(scan.tail_mm - scan.lead_mm if scan else board.photocell_length_mm)
    found = (scan.inspection if scan and board.decision else None) or Inspection(Status.NO_BOARD, length_mm=length_mm)
    had_opposite = loaded.settings.hand_over == "opposite_face" and not board.unasked
    rules = board.rules or loaded.recipes[recipe or 0]
    record = Record.of(
        found,
        rules,
        decision.plan,
        source=loaded.settings.stage,
        status=str(decision.status),
        defects=decision.defects or found.defects,
        mm_per_px=loaded.optics[Face.TOP].mm_per_px,
        passed=board.passed,
        board_id=key.board_id if key else None,
        boot=boot,
        detectors_version=rules.detectors_version,
        time_s=time_s,
        thickness_mm=board.thickness_mm(loaded.settings),
        both_faces=found.both_faces or had_opposite,
        shadow=decision.shadow,
        fence_at_trailing_end=loaded.settings.zero == "trailing",
        delivery=str(board.delivery),
        pieces_cut=0 if board.delivery is Delivery.QUEUED else None,
    )
    return replace(record, recipe="") if recipe is None else record


def _taken_pictures(board: TrackedBoard, settings: NodeSettings) -> WorkingPictures:
    """They are large, so a decided board does not go on holding them."""
    if not (board.scan and board.decision):
        return {}
    working, board.scan = board.scan.working, board.scan._replace(working={})
    if not settings.journal.working_pictures:
        return {}
    alone = not settings.other_cameras and (settings.hand_over == "none" or bool(board.unasked))
    return {face: picture._replace(only_view=alone) for face, picture in working.items()}


def _recipe_of(board: TrackedBoard) -> int | None:
    known = board.decision or board.scan_start
    return known.recipe if known else None


def _for_picture(record: Record, picture: np.ndarray, view: str) -> Record:
    """A measured face is drawn from its millimetres. An end, or unmeasured wood, needs the picture's size."""
    if record.width_mm and view == "face":
        return record
    rows, columns = picture.shape[:2]
    mm_per_px = (record.length_mm or rows) / rows
    record = replace(record, size_px=(columns, rows), mm_per_px=(mm_per_px, mm_per_px), board_px=(0, 0, columns, rows))
    if view == "face":
        return record
    pith_px = next(((d.box_mm[0] / mm_per_px, d.box_mm[1] / mm_per_px) for d in record.defects), None)
    return replace(record, view="end", pith_px=pith_px, defects=(), thickness_mm=record.length_mm, length_mm=0)
