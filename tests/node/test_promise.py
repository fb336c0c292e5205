"""A state machine does anything to a node, in any order. Cuts must only ever be those of the board that they name."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from edge.board import Status
from edge.node.alarms import Health
from firmware_io import commands as c
from tests.support.node_rig import RECIPES, Rig, Wood

DEADLINE_MM = 600


class Promise(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.rig = Rig(Path(self.folder.name), recipes=RECIPES[1:], deadline_mm=DEADLINE_MM)
        self.named = {}  # the truth: wood by its name
        self.with_cuts, self.heard = {}, []

    def teardown(self):
        self.rig.state_file.close()
        self.folder.cleanup()

    def announcement(self, name, error_mm=0):
        return c.Announce(self.rig.boot, *name, round(self.named[name].lead_mm - self.rig.position_mm) + error_mm)

    @rule(
        board_id=st.integers(0, 2),
        gap_mm=st.sampled_from([60, 100, 500]),
        errors_mm=st.lists(st.integers(-60, 60), max_size=2) | st.just([0]),
        status=st.sampled_from([Status.OK, Status.OK, Status.GLARE]),
    )
    def lay(self, board_id, gap_mm, errors_mm, status):
        """Ids repeat, and each is announced never, once or twice. No two boards are of one length."""
        rig = self.rig
        free_mm = max([rig.position_mm, *(wood.lead_mm + wood.length_mm for wood in self.named.values())])
        wood = Wood(free_mm + gap_mm, 250 + 3 * len(self.named), status=status)
        rig.wood.append(wood)
        name = board_id, round(wood.lead_mm)
        self.named[name] = wood
        for error_mm in errors_mm:
            rig.ask(self.announcement(name, error_mm))

    @rule(distance_mm=st.sampled_from([60, 200, 400, 800]), listen=st.sampled_from([True, True, False]))
    def move(self, distance_mm, listen):
        for _ in range(distance_mm // 20):
            self.rig.move(20)
            if listen:
                self.hear()

    @rule(thread=st.sampled_from(["scan", "poll"]), gap_mm=st.sampled_from([100, 500]))
    def stall(self, thread, gap_mm):
        """An announcement is sent as it begins and read as it ends, when the next board is just where that one was."""
        for _ in range(2):
            self.lay(0, gap_mm, [], Status.OK)
        (name, first), (_, second) = list(self.named.items())[-2:]
        stale, distance_mm = self.announcement(name), second.lead_mm - first.lead_mm
        if thread == "scan":
            self.rig.move(20, scan=False)
            self.rig.ask(stale)
        self.rig.move(distance_mm, **{thread: False})
        self.rig.handler.turn(Health())
        if thread == "poll":
            self.rig.ask(stale)
        self.hear()
        self.rig.move(20)

    @precondition(lambda self: self.named)
    @rule(back=st.integers(1, 4))
    def announce_again(self, back):
        self.rig.ask(self.announcement(list(self.named)[-back:][0]))

    @precondition(lambda self: self.heard)
    @rule(back=st.integers(1, 3))
    def acknowledge(self, back):
        result = self.heard[-back:][0]
        self.rig.ask(c.Acknowledge(result.boot, result.number))

    @precondition(lambda self: self.rig.wood and self.rig.wood[-1].lead_mm > self.rig.position_mm)
    @rule()
    def take_off(self):
        self.rig.wood.pop()

    @rule(upset=st.sampled_from(["flush", "offline", "restart", "encoder", "stop", "reverse"]))
    def upset(self, upset):
        rig = self.rig
        if upset == "restart":
            rig.start()
        elif upset == "encoder":
            rig.scanner.faults = {"belt": "unplugged"}
            rig.move(100)
            rig.scanner.faults = {}
        elif upset == "reverse":
            for _ in range(10):
                rig.step(-20)
            rig.move(200)
        elif upset != "stop":
            rig.ask(c.Flush() if upset == "flush" else c.SetOnline(False))
        rig.ask(c.SetOnline(True))
        rig.wait(0.05)

    def hear(self):
        result = self.rig.ask(c.GetResult())
        if not isinstance(result, c.Result):
            return
        if result not in self.heard:
            assert (result.boot, result.number) not in [(other.boot, other.number) for other in self.heard]
            self.heard.append(result)
        if result.cuts_mm:
            wood = self.named[result.board_id, result.lead_mm]
            assert result.length_mm == wood.length_mm and wood.status is Status.OK, "wrong"
            assert self.rig.position_mm <= wood.lead_mm + wood.length_mm + DEADLINE_MM, "late"
            assert self.with_cuts.setdefault(wood, result) == result, "doubled"

    @invariant()
    def every_board_is_accounted_for(self):
        counts = self.rig.handler.counters()
        decided_and_open = sum(bool(board.decision and board.passed) for board in self.rig.handler.tracker.matcher.open)
        assert counts.boards == counts.ok + counts.refused
        assert counts.boards == counts.acknowledged + counts.unconfirmed + counts.dropped + decided_and_open


TestPromise = Promise.TestCase
TestPromise.settings = settings(max_examples=150, stateful_step_count=40)
