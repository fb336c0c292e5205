"""Makes a record of each tracked board, and keeps it up to date in the journal."""

from collections.abc import Callable

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.board import Inspection, Status
from edge.journal.writer import Journal, PendingRecord
from edge.node.boards.tracked_board import Delivery, State, TrackedBoard
from edge.node.loaded_recipes import LoadedRecipes
from edge.record import Record


class Recorder:
    """A `BoardListener`."""

    def __init__(self, journal: Journal, loaded: LoadedRecipes, boot: int, wall_s: Callable[[], float]) -> None:
        self._journal, self._loaded, self._boot, self._wall_s = journal, loaded, boot, wall_s
        self._pending: dict[TrackedBoard, PendingRecord] = {}

    def __call__(self, board: TrackedBoard) -> None:
        if board.state is State.DECIDED and board.decision:
            record = record_of(board, self._loaded, self._boot, self._wall_s())
            picture = board.scan.ended.picture if board.scan else None
            if picture is not None:
                record = _for_picture(record, picture, self._loaded.settings.view)
            if board.result:  # If the power fails now, nobody can tell whether it went out.
                record = replace(record, delivery=str(Delivery.UNCONFIRMED))
            self._pending[board] = self._journal.add(record, self._loaded.recipes[board.decision.recipe], picture)
        elif board.state is State.CLOSED:
            sent = "" if board.delivery is Delivery.DROPPED else msgspec.json.encode(board.result).decode()
            self._journal.update(self._pending.pop(board), delivery=str(board.delivery), sent=sent)


def record_of(board: TrackedBoard, loaded: LoadedRecipes, boot: int, time_s: float) -> Record:
    """That of a decided board. Its `box_px` are in the rows that the scanner inspected."""
    assert board.decision
    ended, decision = board.scan.ended if board.scan else None, board.decision
    uninspected = Inspection(Status.NO_BOARD, length_mm=round(ended.tail_mm - ended.lead_mm) if ended else 0)
    found = (ended and ended.inspection) or uninspected
    return Record.of(
        found,
        loaded.recipes[decision.recipe],
        decision.plan,
        source=loaded.settings.stage,
        status=str(decision.status),
        defects=decision.defects or found.defects,
        mm_per_px=loaded.optics.mm_per_px,
        board_id=board.key.board_id if board.key else None,
        boot=boot,
        time_s=time_s,
        thickness_mm=board.announcement.thickness_mm if board.announcement else 0,
        shadow=decision.shadow,
        fence_at_trailing_end=loaded.settings.zero == "trailing",
        delivery=str(board.delivery),
    )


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
