"""What goes wrong on a line. Each fault is a script that follows one board, and yields once a simulated step."""

import random
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from edge.board import Face

if TYPE_CHECKING:
    from edge.simulator.conveyor import FrameFault
    from edge.simulator.line import BoardOnLine, Line, Wiring

Script = Iterator[None]
SHARE_STRUCK = 1 / 3


class FaultContext:
    """A board, and the node at which it meets its fault."""

    def __init__(self, line: "Line", board: "BoardOnLine", rng: random.Random) -> None:
        self.line, self.board, self.rng = line, board, rng
        self.place = rng.randrange(len(line.nodes))
        self.node, self.at_node = line.nodes[self.place], board.at_nodes[self.place]
        self.wirings = [wiring for wiring in line.wirings if self.place in wiring.nodes]

    def until(self, position_mm: float) -> Script:
        while self.line.position_mm < position_mm:
            yield

    def until_in_view(self) -> Script:
        return self.until(self.rng.uniform(self.at_node.span.lead_mm, self.at_node.last_tail_mm))

    def until_named(self) -> Script:
        while not self.board.named:
            yield

    def until_about_to_be_named(self) -> Script:
        while any(not other.named for other in self.line.boards if other.at_nodes[0].span.lead_mm < self._lead_mm):
            yield
        yield from self.until(self._lead_mm - self.line.layout.photocell_mm - 50)

    def until_talk(self) -> Generator[None, None, "Wiring"]:
        """Wait until the board's id or its result is about to be sent. Returns the cable that it will take."""
        if self.rng.random() < 0.5:
            yield from self.until_about_to_be_named()
            return self.wirings[0]
        yield from self.until(self.at_node.last_tail_mm + 50)
        return self.wirings[-1]

    def wait(self, seconds: float) -> Script:
        end_ns = self.line.now_ns + seconds * 1e9
        while self.line.now_ns < end_ns:
            yield

    def hold(self, thing: object, counter: str, meanwhile: Iterable[None]) -> Script:
        setattr(thing, counter, getattr(thing, counter) + 1)
        yield from meanwhile
        setattr(thing, counter, getattr(thing, counter) - 1)

    @property
    def _lead_mm(self) -> float:
        return self.board.at_nodes[0].span.lead_mm


def _frames(kinds: Sequence["FrameFault"], fewest: int, most: int, context: FaultContext) -> Script:
    conveyor, spans = context.node.conveyor, context.at_node.spans
    face = context.rng.choice(list(spans)) if conveyor.others else Face.TOP
    yield from context.until(context.rng.uniform(spans[face].lead_mm, spans[face].tail_mm))
    context.board.struck_camera = face
    conveyor.others.get(face, conveyor).strike(context.rng.choice(kinds), context.rng.randint(fewest, most))


def _on_cable(counter: str, seconds: float, context: FaultContext) -> Script:
    wiring = yield from context.until_talk()
    yield from context.hold(wiring.cable, counter, context.wait(seconds))


def _unplug(seconds: float, context: FaultContext) -> Script:
    wiring = yield from context.until_talk()
    end = context.rng.choice([wiring.master, wiring.nodes[context.place]])
    yield from context.hold(end, "unplugged", context.wait(seconds))


def _lost_ack(context: FaultContext) -> Script:
    while not context.at_node.slot.result and not context.at_node.sawn:
        yield
    yield from context.hold(context.wirings[-1].master, "mute", context.wait(0.15))


def _node_restart(context: FaultContext) -> Script:
    yield from context.until(context.rng.uniform(context.at_node.span.lead_mm, context.at_node.last_tail_mm + 300))
    context.node.stop()
    yield from context.wait(0.3)  # far quicker than a real one, so that old and new overlap as much as they can
    context.node.start()


def _plc_restart(context: FaultContext) -> Script:
    yield from context.until(context.rng.uniform(context.at_node.span.lead_mm, context.at_node.last_tail_mm + 300))
    context.line.stop_controller()
    yield from context.wait(0.3)
    context.line.start_controller()


def _id_wrap(context: FaultContext) -> Script:
    """This board takes the highest id, and the next the lowest. The first time, so it is with the belt count."""
    yield from context.until_about_to_be_named()
    counter, position_mm = context.line.key_counter, context.line.position_mm
    counter.last_id = 0xFFFE
    if counter.count_at_zero_mm + position_mm < 2**31 - 200:  # Set back, the count would give two boards one key.
        counter.count_at_zero_mm = 2**31 - 200 - position_mm


def _id_twice(context: FaultContext) -> Script:
    """It gets the id of the board before it, and is announced twice."""
    yield from context.until_about_to_be_named()
    context.line.key_counter.last_id -= 1
    yield from context.until_named()
    yield from context.wait(0.2)
    for track in context.board.tracks:
        track.announced = False


def _id_missing(context: FaultContext) -> Script:
    """The controller believes that it has announced the board."""
    yield from context.until_named()
    for track in context.board.tracks:
        track.announced = True


def _take_off(context: FaultContext) -> None:
    for node, at_node in list(zip(context.line.nodes, context.board.at_nodes, strict=True))[context.place :]:
        node.conveyor.take_board_off(at_node.spans)
        at_node.passed = at_node.span.lead_mm <= context.line.position_mm + node.conveyor.belt.photocell_mm


def _jam(context: FaultContext) -> Script:
    def clear() -> Script:
        yield from context.wait(1)
        _take_off(context)
        yield from context.wait(0.5)
        for peer in context.line.peers:
            peer.start_again(context.line.position_mm)
        yield from context.wait(0.5 * len(context.line.nodes))

    yield from context.until_in_view()
    yield from context.hold(context.line, "stops", clear())


def _board_removed(context: FaultContext) -> Script:
    """Someone takes it off before the camera, and the controller never knows."""
    yield from context.until(context.at_node.span.lead_mm - context.node.conveyor.first_camera_mm - 600)
    _take_off(context)


def _belt_stop(context: FaultContext) -> Script:
    """For longer than any timeout, with a short run back."""
    yield from context.until(context.rng.uniform(context.at_node.span.lead_mm, context.at_node.last_tail_mm + 200))
    yield from context.hold(context.line, "stops", context.wait(2.5))
    yield from context.hold(context.line, "reversals", context.wait(0.3))


def _clock_step(context: FaultContext) -> Script:
    yield from context.until_in_view()
    step_s = context.rng.choice([-3600, 365 * 86400])
    context.line.wall_offset_s += step_s
    yield from context.until(context.at_node.last_tail_mm + 1000)
    context.line.wall_offset_s -= step_s


def _disk_full(context: FaultContext) -> Script:
    yield from context.until_in_view()
    context.node.settle_journal()
    yield from context.hold(context.node, "disk_full", context.until(context.at_node.last_tail_mm + 1000))
    context.node.settle_journal()


class Fault(NamedTuple):
    script: Callable[[FaultContext], Script]
    mendable: bool  # It should cost no board.


FAULTS = {
    "lost_frames": Fault(partial(_frames, ["lost"], 1, 2), True),
    "late_frames": Fault(partial(_frames, ["late"], 3, 8), True),
    "frozen_frames": Fault(partial(_frames, ["frozen", "frozen_pixels"], 1, 2), True),
    "frame_gap": Fault(partial(_frames, ["lost", "frozen", "frozen_pixels"], 4, 6), False),
    "camera_unplugged": Fault(partial(_frames, ["unplugged"], 8, 16), False),
    "noise": Fault(partial(_on_cable, "noise", 0.3), True),
    "echo": Fault(partial(_on_cable, "echo", 1.5), True),
    "lost_ack": Fault(_lost_ack, True),
    "unplug": Fault(partial(_unplug, 0.2), True),
    "long_unplug": Fault(partial(_unplug, 1.2), False),
    "node_restart": Fault(_node_restart, False),
    "plc_restart": Fault(_plc_restart, False),
    "id_wrap": Fault(_id_wrap, True),
    "id_twice": Fault(_id_twice, True),
    "id_missing": Fault(_id_missing, False),
    "jam": Fault(_jam, False),
    "board_removed": Fault(_board_removed, False),
    "belt_stop": Fault(_belt_stop, True),
    "clock_step": Fault(_clock_step, True),
    "disk_full": Fault(_disk_full, True),
}


class FaultInjector:
    """Gives about one board in three a fault. Each kind comes once before any comes again."""

    def __init__(self, names: Sequence[str], seed: int, share: float = SHARE_STRUCK) -> None:
        self._names, self._rng, self._share = names, random.Random(seed), share
        self._deck: list[str] = []
        self._owed = 1 - share * self._rng.uniform(0, 2)

    def __call__(self, line: "Line", board: "BoardOnLine") -> None:
        self._owed += self._share * self._rng.uniform(0.5, 1.5)
        if self._owed >= 1:
            self._owed -= 1
            self._deck = self._deck or self._rng.sample(self._names, len(self._names))
            board.fault = self._deck.pop()
            line.scripts.append(
                FAULTS[board.fault].script(FaultContext(line, board, random.Random(self._rng.random())))
            )
