"""A saw station with its journal, a virtual pusher and a sawyer. The boards are ready-made plans, with no pictures."""

import random
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from edge.cutting.plan import Piece
from edge.cutting.rules import Rules
from edge.cutting.saws import Crosscut
from edge.cutting.sizes import Lengths
from edge.journal.store import read_journal
from edge.journal.writer import Journal
from edge.machines.saw_queue import Step
from edge.machines.saw_station import SawStation
from edge.machines.settings import PusherSettings
from edge.record import Record
from edge.simulator.shop.bench import SawBench, is_wrong, piece_errors_mm
from edge.simulator.shop.saw_table import Wood
from firmware_io.switches import Switches

STEP_S = 0.02
KERF_MM, DEAD_END_MM = 3.2, 100
RULES = Rules(grades={"A": 1}, lengths=Lengths(min_mm=200), saw=Crosscut(kerf_mm=KERF_MM))
KINDS = ("tigerstop", "tigerstop_pro", "grbl")


def pusher_settings(kind, folder):
    return PusherSettings(
        kind=kind, port="127.0.0.1", kerf_mm=KERF_MM, dead_end_mm=DEAD_END_MM, calibration=str(folder / "pusher.json")
    )


def planned(board_id, rng):
    """One board in twenty is refused. The others have pieces, of which some share a cut."""
    length_mm, pieces, start_mm = rng.uniform(900, 2400), [], rng.randint(10, 80)
    while (end_mm := start_mm + rng.randint(200, 700)) < length_mm - DEAD_END_MM - 5:
        pieces.append(Piece(start_mm, end_mm, "A"))
        start_mm = end_mm + rng.choice((4, 4, 5, 60))
    record = Record(status="ok", board_id=board_id, length_mm=length_mm, delivery="queued", pieces_cut=0)
    return replace(record, status="blurred") if board_id % 20 == 0 else replace(record, pieces=tuple(pieces))


class Verdict(NamedTuple):
    unsafe: Counter
    wrong: list  # ids
    uncut: list  # ids of the boards that no fault touched
    fates: Counter
    pieces: int
    untouched: int
    worst_mm: float


class SawRig:
    def __init__(self, kind, folder, faults=(), seed=1, calibrated=True):
        self.folder, self.settings, self.now_s = folder, pusher_settings(kind, folder), 0.0
        self.station, self.view, self.count = None, None, 0
        self.bench = SawBench(self.settings, lambda: self.view, self.stop, self.start, faults, seed)
        self.table, self.sawyer, self._rng = self.bench.table, self.bench.sawyer, random.Random(seed)
        self.carriage = self.table.machine.carriage
        if calibrated:
            self.settings = self.table.calibrated(self.settings, folder)
        self.start()

    def start(self):
        self.journal, self.switches = Journal(self.folder), Switches()
        self.station = SawStation(self.settings, self.table.wire.open, self.journal)

    def stop(self):
        """As in a crash: the pusher is not told."""
        if self.station:
            self.station.close()
            self.journal.close()
        self.station = self.view = None

    def add(self, record=None):
        self.count += 1
        record = record or planned(self.count, self._rng)
        self.station.add(self.journal.add(record, RULES))
        self.sawyer.pile.append(Wood(record.board_id, record.length_mm))
        return self.sawyer.pile[-1]

    def step(self):
        self.now_s += STEP_S
        self.bench.advance(self.now_s, STEP_S)
        if self.station:
            self.station.turn(self.now_s, self.switches.read(self.table.levels, self.now_s))
            self.view = self.station.view()

    def wait(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step()

    def do(self, script):
        for wait_s in script:
            self.wait(wait_s)
        self.wait(0.1)

    def press(self, button):
        self.do(self.sawyer.press(button))

    def work_until(self, step):
        """The sawyer works, and lets go of everything as soon as the page says `step`."""
        for wait_s in self.sawyer.work():
            for _ in range(round(wait_s / STEP_S)):
                self.step()
                assert self.now_s < 1000, self.view
                if self.view.step is Step(step):
                    self.table.levels.update(pedal=False, confirm=False, blade_clear=True)
                    return

    def run(self, boards):
        """It ends early when something unsafe has happened."""
        self.bench.begin(self.sawyer.work())
        while len(self.sawyer.done) < boards and not self.table.unsafe:
            if self.station and self.count < boards and len(self.sawyer.pile) < 3:
                self.add()
            self.step()
            assert self.now_s < 60 * boards, self.view
        return self.verdict()

    def verdict(self):
        self.stop()
        records = {entry.record.board_id: entry.record for entry in read_journal(self.folder)}
        boards = [(wood, records[wood.board_id]) for wood in self.sawyer.done]
        untouched = [record for wood, record in boards if record.pieces and not wood.faults]
        errors_mm = [error_mm for board in boards for error_mm in piece_errors_mm(*board)]
        return Verdict(
            unsafe=+self.table.unsafe,
            wrong=[record.board_id for wood, record in boards if is_wrong(wood, record)],
            uncut=[record.board_id for record in untouched if record.pieces_cut != len(record.pieces)],
            fates=Counter(record.delivery for _, record in boards),
            pieces=len(errors_mm),
            untouched=len(untouched),
            worst_mm=max(errors_mm, default=0),
        )
