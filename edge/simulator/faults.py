"""What goes wrong on a line. Each fault is a script that follows one board, and yields once a simulated step."""

import random
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from edge.simulator.conveyor import FrameFault
    from edge.simulator.line import BoardOnLine, Line, Wiring

Script = Iterator[None]
SHARE_STRUCK = 1 / 3


class FaultContext:
    """A board, and the node at which it meets its fault."""

    def __init__(self, line: "Line", passage: "BoardOnLine", rng: random.Random) -> None:
        self.line, self.passage, self.rng = line, passage, rng
        self.place = rng.randrange(len(line.posts))
        self.post, self.visit = line.posts[self.place], passage.visits[self.place]
        self.wirings = [wiring for wiring in line.wirings if self.place in wiring.nodes]

    def until(self, position_mm: float) -> Script:
        while self.line.position_mm < position_mm:
            yield

    def until_in_view(self) -> Script:
        return self.until(self.rng.uniform(self.visit.laid.lead_mm, self.visit.laid.tail_mm))

    def until_named(self) -> Script:
        while not self.passage.named:
            yield

    def until_about_to_be_named(self) -> Script:
        while any(not other.named for other in self.line.passages if other.visits[0].laid.lead_mm < self._lead_mm):
            yield
        yield from self.until(self._lead_mm - self.line.layout.photocell_mm - 50)

    def until_talk(self) -> Generator[None, None, "Wiring"]:
        """Wait until the board's id or its result is about to be sent. Returns the cable that it will take."""
        if self.rng.random() < 0.5:
            yield from self.until_about_to_be_named()
            return self.wirings[0]
        yield from self.until(self.visit.laid.tail_mm + 50)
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
        return self.passage.visits[0].laid.lead_mm


def _frames(kinds: Sequence["FrameFault"], fewest: int, most: int, scene: FaultContext) -> Script:
    yield from scene.until_in_view()
    scene.post.conveyor.strike(scene.rng.choice(kinds), scene.rng.randint(fewest, most))


def _on_cable(counter: str, seconds: float, scene: FaultContext) -> Script:
    wiring = yield from scene.until_talk()
    yield from scene.hold(wiring.cable, counter, scene.wait(seconds))


def _unplug(seconds: float, scene: FaultContext) -> Script:
    wiring = yield from scene.until_talk()
    end = scene.rng.choice([wiring.master, wiring.nodes[scene.place]])
    yield from scene.hold(end, "unplugged", scene.wait(seconds))


def _lost_ack(scene: FaultContext) -> Script:
    while not scene.visit.slot.result and not scene.visit.sawn:
        yield
    yield from scene.hold(scene.wirings[-1].master, "mute", scene.wait(0.15))


def _node_restart(scene: FaultContext) -> Script:
    yield from scene.until(scene.rng.uniform(scene.visit.laid.lead_mm, scene.visit.laid.tail_mm + 300))
    scene.post.stop()
    yield from scene.wait(0.3)  # far quicker than a real one, so that old and new overlap as much as they can
    scene.post.start()


def _plc_restart(scene: FaultContext) -> Script:
    yield from scene.until(scene.rng.uniform(scene.visit.laid.lead_mm, scene.visit.laid.tail_mm + 300))
    scene.line.stop_controller()
    yield from scene.wait(0.3)
    scene.line.start_controller()


def _id_wrap(scene: FaultContext) -> Script:
    """This board takes the highest id and belt count, and the next the lowest."""
    yield from scene.until_about_to_be_named()
    scene.line.namer.last_id = 0xFFFE
    scene.line.namer.count_at_zero_mm = 2**31 - 200 - scene.line.position_mm


def _id_twice(scene: FaultContext) -> Script:
    """It gets the id of the board before it, and is announced twice."""
    yield from scene.until_about_to_be_named()
    scene.line.namer.last_id -= 1
    yield from scene.until_named()
    yield from scene.wait(0.2)
    for track in scene.passage.tracks:
        track.announced = False


def _id_missing(scene: FaultContext) -> Script:
    """The controller believes that it has announced the board."""
    yield from scene.until_named()
    for track in scene.passage.tracks:
        track.announced = True


def _take_off(scene: FaultContext) -> None:
    for post, visit in list(zip(scene.line.posts, scene.passage.visits, strict=True))[scene.place :]:
        post.conveyor.take_off(visit.laid)


def _jam(scene: FaultContext) -> Script:
    def clear() -> Script:
        yield from scene.wait(1)
        _take_off(scene)
        yield from scene.wait(0.5)
        for peer in scene.line.peers:
            peer.start_again(scene.line.position_mm)
        yield from scene.wait(0.5 * len(scene.line.posts))

    yield from scene.until_in_view()
    yield from scene.hold(scene.line, "stops", clear())


def _board_removed(scene: FaultContext) -> Script:
    """Someone takes it off before the camera, and the controller never knows."""
    yield from scene.until(scene.visit.laid.lead_mm - 600)
    _take_off(scene)


def _belt_stop(scene: FaultContext) -> Script:
    """For longer than any timeout, with a short run back."""
    yield from scene.until(scene.rng.uniform(scene.visit.laid.lead_mm, scene.visit.laid.tail_mm + 200))
    yield from scene.hold(scene.line, "stops", scene.wait(2.5))
    yield from scene.hold(scene.line, "reversals", scene.wait(0.3))


def _clock_step(scene: FaultContext) -> Script:
    yield from scene.until_in_view()
    step_s = scene.rng.choice([-3600, 365 * 86400])
    scene.line.wall_offset_s += step_s
    yield from scene.until(scene.visit.laid.tail_mm + 1000)
    scene.line.wall_offset_s -= step_s


def _disk_full(scene: FaultContext) -> Script:
    yield from scene.until_in_view()
    scene.post.settle_journal()
    yield from scene.hold(scene.post, "disk_full", scene.until(scene.visit.laid.tail_mm + 1000))
    scene.post.settle_journal()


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

    def __call__(self, line: "Line", passage: "BoardOnLine") -> None:
        self._owed += self._share * self._rng.uniform(0.5, 1.5)
        if self._owed >= 1:
            self._owed -= 1
            self._deck = self._deck or self._rng.sample(self._names, len(self._names))
            passage.fault = self._deck.pop()
            line.scripts.append(
                FAULTS[passage.fault].script(FaultContext(line, passage, random.Random(self._rng.random())))
            )
