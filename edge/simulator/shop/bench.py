"""A saw table, its sawyer and its faults, moved on together. It also judges what the saw made."""

import random
from collections.abc import Callable, Sequence

from edge.machines.saw_queue import Step
from edge.machines.saw_station import SawView
from edge.machines.settings import PusherSettings
from edge.record import Record
from edge.simulator.shop.faults import SAW_FAULTS
from edge.simulator.shop.saw_table import SawTable, Wood
from edge.simulator.shop.sawyer import Sawyer, Script

ERROR_MM = 1.0  # that a piece may be off in its length, or at either end
STRUCK_SHARE = 1 / 3
_LATEST_STRIKE_S = 12.0  # after the board is picked up


class SawBench:
    def __init__(
        self,
        settings: PusherSettings,
        page: Callable[[], SawView | None],
        stop_node: Callable[[], None],
        start_node: Callable[[], None],
        faults: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        """`page` gives None while the node is down."""
        self.rng = random.Random(seed)
        self.table = SawTable(settings.kind, settings.kerf_mm, self.rng)
        self.sawyer = Sawyer(self.table, page)
        self.stop_node, self.start_node = stop_node, start_node
        self.struck: list[str] = []
        self._page, self._faults = page, faults
        self._due_s: dict[Script, float] = {}
        self._last_in_hand: Wood | None = None
        self._striking = ""

    def begin(self, script: Script) -> None:
        self._due_s[script] = 0.0

    def advance(self, now_s: float, step_s: float) -> None:
        for script, due_s in list(self._due_s.items()):
            if now_s >= due_s:
                if (wait_s := next(script, None)) is None:
                    del self._due_s[script]
                else:
                    self._due_s[script] = now_s + wait_s
        view, wood = self._page(), self.table.in_hand
        self.table.advance(now_s, step_s, view is not None, view.record.board_id if view and view.record else None)
        if wood and self._striking and self._striking not in wood.faults:
            wood.faults.append(self._striking)
        if wood and wood is not self._last_in_hand:
            self._last_in_hand = wood
            if self._faults and self.rng.random() < STRUCK_SHARE:
                self.begin(self._strike())

    def is_between_cuts(self) -> bool:
        view = self._page()
        return view is not None and view.step is Step.PEDAL_TO_NEXT_CUT and not self.table.levels["pedal"]

    def _strike(self) -> Script:
        yield self.rng.uniform(0, _LATEST_STRIKE_S)
        while self._striking:
            yield 0.0
        self._striking = self._faults[len(self.struck) % len(self._faults)]
        self.struck.append(self._striking)
        yield from SAW_FAULTS[self._striking](self)
        yield 0.1
        self._striking = ""


def piece_errors_mm(wood: Wood, record: Record) -> list[float]:
    """For each piece that the record calls cut, how far the nearest real part is off, at an end or in its length.

    Places count from the trailing end, which lies against the pusher.
    """
    shift_mm, errors_mm = record.length_mm - wood.length_mm, []
    for piece in record.pieces[: record.pieces_cut]:
        offs = ((start + shift_mm - piece.start_mm, end + shift_mm - piece.end_mm) for start, end in wood.parts_mm())
        errors_mm.append(min((max(abs(a), abs(b), abs(a - b)) for a, b in offs), default=wood.length_mm))
    return errors_mm


def is_wrong(wood: Wood, record: Record) -> bool:
    """Whether a counted piece is off, or a kerf lies inside a planned piece though nobody sawed out of turn."""
    shift_mm = record.length_mm - wood.length_mm
    through_a_piece = any(
        start + shift_mm < piece.end_mm - ERROR_MM and end + shift_mm > piece.start_mm + ERROR_MM
        for start, end in wood.kerfs_mm
        for piece in record.pieces
    )
    off = max(piece_errors_mm(wood, record), default=0) > ERROR_MM
    return off or (through_a_piece and "cut_while_moving" not in wood.faults)
