"""A line controller that does what docs/reference/protocol.md asks of a PLC, and no more.

It keeps no list of things to retry. Whenever a port is free it looks at what is still undone, and asks for that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from edge.node.boards.key import BoardKey
from edge.simulator.trimmer import Slot, Trimmer
from firmware_io import commands as c
from firmware_io.protocol.base import Caller, Response

HEARTBEAT_S = 0.5
POLL_S = 0.02  # between tries of something that a node was not ready for
START_UP: tuple[c.Command, ...] = (c.Identify(), c.Flush(), c.SetOnline(True))


@dataclass(eq=False)
class Track:
    """One board, as the controller follows it past one node."""

    key: BoardKey
    lead_mm: float  # the belt positions at which its ends reach that node's camera
    tail_mm: float
    slot: Slot
    source: "Track | None" = None  # the same board at the node whose findings this one needs
    announced: bool = False
    face: bytes = b""  # read from this node so far
    face_total: int | None = None
    given_bytes: int = 0  # of the source's face


@dataclass(eq=False)
class Peer:
    """A node, as the controller knows it."""

    address: int
    trimmer: Trimmer
    hands_on: bool
    thickness_mm: int = 0
    boot: int = 0
    start_up: list[c.Command] = field(default_factory=lambda: list(START_UP))
    tracks: list[Track] = field(default_factory=list)
    waiting: int = 0
    poll_at_s: float = 0.0

    def start_again(self, position_mm: float) -> None:
        """After a jam or its restart, a node is told again of the boards that have yet to reach it."""
        self.start_up = list(START_UP)
        self.tracks = [track for track in self.tracks if track.lead_mm > position_mm]
        for track in self.tracks:
            track.announced, track.given_bytes = False, 0


class Poller:
    """Takes turns among the nodes on one cable. `controls` is False on a port that only the trimmer uses."""

    def __init__(
        self, caller: Caller, peers: Sequence[Peer], position_mm: Callable[[], float], *, controls: bool, polls: bool
    ) -> None:
        self._caller, self._peers, self._position_mm = caller, list(peers), position_mm
        self._controls, self._polls = controls, polls
        self._busy = False
        self._owed: dict[Peer, c.Acknowledge] = {}
        self._beat_at_s = dict.fromkeys(peers, 0.0)
        self._beats = 0

    def turn(self, now_s: float) -> None:
        for response in self._caller.turn(now_s):
            self._busy &= response.command is None
            for peer in self._peers:
                if peer.address == response.address:
                    self._hear(peer, response, now_s)
        for peer in () if self._busy else self._peers:
            if (command := self._next(peer, now_s)) is not None:
                self._caller.ask(peer.address, command, now_s)
                self._busy = True
                self._peers.remove(peer)
                self._peers.append(peer)
                return

    def _next(self, peer: Peer, now_s: float) -> c.Command | None:
        position_mm = self._position_mm()
        if peer.start_up:
            return peer.start_up[0] if self._controls else None
        if peer in self._owed:
            return self._owed[peer]
        ready = now_s >= peer.poll_at_s
        tracks = peer.tracks if self._controls else []
        if ready and (track := next((track for track in tracks if not track.announced), None)):
            return c.Announce(peer.boot, *track.key, round(track.lead_mm - position_mm), peer.thickness_mm)
        if now_s >= self._beat_at_s[peer]:
            self._beat_at_s[peer], self._beats = now_s + HEARTBEAT_S, (self._beats + 1) % 0x10000
            return c.Heartbeat(self._beats)
        if not ready:
            return None
        for track in tracks:
            if command := _hand_over(peer, track):
                return command
        due = peer.waiting or any(track.tail_mm < position_mm and not track.slot.result for track in peer.tracks)
        return c.GetResult() if self._polls and due else None

    def _hear(self, peer: Peer, response: Response, now_s: float) -> None:
        command, reply = response.command, response.reply
        key = getattr(command, "board_id", None), getattr(command, "lead_mm", None)
        track = next((track for track in peer.tracks if track.key == key), None)
        if peer.start_up:
            if command == peer.start_up[0] and isinstance(reply, c.Identity | c.Done):
                peer.boot = reply.boot if isinstance(reply, c.Identity) else peer.boot
                del peer.start_up[0]
            return
        if isinstance(command, c.Acknowledge) and reply is not None and self._owed.get(peer) == command:
            del self._owed[peer]
            peer.waiting = 0
            return
        match command, reply:
            case _, c.NodeStatus() if reply.boot == peer.boot and reply.online:
                peer.waiting = reply.waiting
            case _, c.NodeStatus() | c.Refused(c.Error.WRONG_BOOT | c.Error.OFFLINE) if self._controls:
                peer.start_again(self._position_mm())
            case _, c.Result() if reply.boot == peer.boot and peer.trimmer.take(reply):
                self._owed[peer] = c.Acknowledge(reply.boot, reply.number)
            case c.Announce(), c.Done() if track:
                track.announced = True
            case c.ReadFace(), c.FacePage() if track and reply.offset == len(track.face):
                track.face, track.face_total = track.face + reply.data, reply.total
            case c.ReadFace(), c.Refused(c.Error.NO_SUCH_BOARD) if track:
                track.face, track.face_total = b"", 0
            case c.GiveFace(), c.Done() if track:
                track.given_bytes = command.offset + len(command.data)
            case c.GetResult(), c.NoResult() | c.Result():
                peer.waiting, peer.poll_at_s = 0, now_s + POLL_S
            case _, c.Refused():
                peer.poll_at_s = now_s + POLL_S


def _hand_over(peer: Peer, track: Track) -> c.Command | None:
    if peer.hands_on and track.slot.result and len(track.face) != track.face_total:
        return c.ReadFace(*track.key, len(track.face))
    source, offset = track.source, track.given_bytes
    if source and source.face_total and track.announced and not track.slot.result and offset < len(source.face):
        return c.GiveFace(peer.boot, *track.key, offset, source.face_total, source.face[offset:][: c.PAGE_BYTES])
    return None


class KeyCounter:
    """Gives boards their keys, from a counter and a belt count that both wrap."""

    def __init__(self, count_at_zero_mm: float) -> None:
        self.last_id = 0
        self.count_at_zero_mm = count_at_zero_mm

    def next_key(self, position_mm: float) -> BoardKey:
        self.last_id = (self.last_id + 1) % 0x10000
        return BoardKey(self.last_id, (round(self.count_at_zero_mm + position_mm) + 2**31) % 2**32 - 2**31)
