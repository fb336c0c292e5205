"""The node as its controller meets it: the one place where commands are carried out, whatever the protocol."""

import math
from collections.abc import Callable, Sequence
from importlib.metadata import version

from edge.node.boards.matching import MAX_OPEN, TrackedBoard
from edge.node.boards.status_codes import Withheld
from edge.node.boards.tracker import BoardTracker
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScannerState, ScanWorker
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.events import Unseen
from edge.scan.settings import MAX_SPEED_MM_S, MAX_THICKNESS_MM
from firmware_io import commands as c
from firmware_io.commands import Alarm, Error

STALE_NS = 250_000_000  # An older outlook says too little of where the belt is now.
MAX_WAIT_NS = 50_000_000
MAX_AHEAD_MM = 200_000
JUMP_MM = 500


class CommandHandler:
    def __init__(
        self,
        settings: NodeSettings,
        recipes: Sequence[Recipe],
        memory: StateFile,
        eye: ScanWorker,
        clock_ns: Callable[[], int],
        record: Callable[[TrackedBoard], None],
    ) -> None:
        self.boards = BoardTracker(settings, recipes, memory, eye, record)
        self.boot = memory.kept.boot
        self.outlook = ScannerState(clock_ns(), 0.0, 0.0, None, {"belt": "starting"}, {})
        # Kept up to date by whoever holds the ports and the journal.
        self.bad_messages = self.not_journalled = 0
        self.journal_fault = ""

        self._settings, self._recipes, self._memory, self._eye, self._clock_ns = (
            settings,
            recipes,
            memory,
            eye,
            clock_ns,
        )
        self._version = version("sawline")
        self._last_turn_ns = self._turn_ns = clock_ns()
        self._last_turn_mm: float | None = None
        self._turn_mm: float | None = None
        self._heard_ns = {Alarm.CONTROLLER_SILENT: -math.inf}
        if settings.trimmer:
            self._heard_ns[Alarm.TRIMMER_SILENT] = -math.inf
        self._echo = self._cleared_not_journalled = 0
        self._belt_told: tuple[int, int] | None = None  # time_ns, and the controller's count with its wraps undone
        names = [recipe.name for recipe in recipes]
        self._select(names.index(memory.kept.recipe) if memory.kept.recipe in names else 0)

    def turn(self) -> None:
        """Call before each reading of the ports."""
        self._last_turn_ns, self._turn_ns = self._turn_ns, self._clock_ns()
        for news in self._eye.news():
            if not isinstance(news, ScannerState):
                self.boards.see(news, self.outlook.position_mm)
                continue
            # An encoder that comes back has missed some belt. The controller's count has not.
            if "belt" in news.faults.keys() - self.outlook.faults.keys() and self._settings.belt.source != "controller":
                self.boards.flush(Unseen.BELT_UNKNOWN)
            self.outlook = news
        self._last_turn_mm, self._turn_mm = self._turn_mm, self._position_mm()
        if self._turn_mm is not None:
            self.boards.advance(self._turn_mm, self.outlook)

    def from_controller(self, command: c.Command) -> c.Reply:
        self._heard_ns[Alarm.CONTROLLER_SILENT] = self._turn_ns
        return self.execute(command)

    def from_trimmer(self, command: c.Command) -> c.Reply:
        self._heard_ns[Alarm.TRIMMER_SILENT] = self._turn_ns
        return self.execute(command)

    def execute(self, command: c.Command) -> c.Reply:
        if getattr(command, "boot", self.boot) != self.boot:
            return c.Refused(Error.WRONG_BOOT)
        error = None
        match command:
            case c.GetResult():
                position_mm = self._position_mm() if self.boards.waiting else None
                return (position_mm is not None and self.boards.offer(position_mm)) or c.NoResult()
            case c.GetStatus():
                return self._status()
            case c.Heartbeat():
                self._echo = command.count
                return self._status()
            case c.Identify():
                return c.Identity(c.PROTOCOL_VERSION, self.boot, self._version, self._settings.stage)
            case c.GetCounters():
                return self.counters()
            case c.SelectRecipe():
                return self._recipe_in_use(command.number)
            case c.ReadFace():
                return self._read_face(command)
            case c.GiveFace():
                error = self._take_face(command)
            case c.Announce():
                error = self._admit(command) or self._announce(command)
            case c.Trigger():
                error = self._admit(command) or self._trigger(command)
            case c.BeltAt():
                error = self._move_belt(command.belt_mm)
            case c.Acknowledge():
                self.boards.acknowledge(command.number)
            case c.SetOnline():
                if command.online != self.boards.online:
                    self.boards.flush(Withheld.OFFLINE)
                self.boards.online = command.online
            case c.SetShadow():
                self._memory.keep(shadow=command.shadow)
            case c.Flush():
                self.boards.flush(Unseen.FLUSHED)
            case c.ClearFault():
                self.boards.lost_result, self._cleared_not_journalled = False, self.not_journalled
                self._memory.keep()
        return c.Refused(error) if error else c.Done()

    def alarms(self) -> dict[Alarm, str]:
        """Each with its cause. Safe to call from any thread."""
        now_ns, outlook = self._clock_ns(), self.outlook
        unstored = self.not_journalled - self._cleared_not_journalled
        causes = {
            Alarm.CAMERA: outlook.faults.get("camera"),
            Alarm.BELT: outlook.faults.get("belt"),
            Alarm.JOURNAL: self.journal_fault or self._memory.fault or (unstored and "some boards were not stored"),
            Alarm.DRIFT: "; ".join(outlook.warnings.values()),
            Alarm.OVERLOAD: now_ns - outlook.time_ns > STALE_NS and "inspection is not keeping up",
            Alarm.RESULT_LOST: self.boards.lost_result and "a result was not acknowledged by its deadline",
        }
        for alarm, heard_ns in self._heard_ns.items():
            causes[alarm] = now_ns - heard_ns > self._settings.silence_s * 1e9 and "no command has come lately"
        return {alarm: str(cause) for alarm, cause in causes.items() if cause}

    def counters(self) -> c.Counters:
        return c.Counters(**self.boards.counts, bad_messages=self.bad_messages, not_journalled=self.not_journalled)

    def thickness_at(self, position_mm: float) -> float | None:
        """That of the next announced board from `position_mm` on. Safe to call from any thread."""
        from_mm = position_mm - self._settings.match_mm
        coming = [b for b in list(self.boards.ledger.open) if not b.sighting and not b.status]
        board = min((b for b in coming if not b.expected_mm < from_mm), key=lambda b: b.expected_mm, default=None)
        return board.thickness_mm or None if board else None

    def _position_mm(self) -> float | None:
        age_ns = self._clock_ns() - self.outlook.time_ns
        if "belt" in self.outlook.faults or age_ns > STALE_NS:
            return None
        return self.outlook.position_mm + self.outlook.speed_mm_s * age_ns / 1e9

    def _is_stale(self) -> bool:
        """Whether the command in hand can have lain in the port's buffer for too long."""
        return self._clock_ns() - self._last_turn_ns > MAX_WAIT_NS

    def _status(self) -> c.NodeStatus:
        boards, beat = self.boards, self._clock_ns() // 100_000_000 % 0x10000
        state = boards.online, self._memory.kept.shadow, sum(self.alarms())
        return c.NodeStatus(self.boot, *state, boards.recipe + 1, boards.waiting, beat, self._echo)

    def _select(self, index: int) -> None:
        self.boards.recipe = index
        self._eye.select(index)
        self._memory.keep(recipe=self._recipes[index].name)

    def _recipe_in_use(self, number: int) -> c.Reply:
        if number > len(self._recipes):
            return c.Refused(Error.BAD_VALUE)
        if number:
            self._select(number - 1)
        recipe = self._recipes[self.boards.recipe]
        return c.RecipeInUse(self.boards.recipe + 1, recipe.name, recipe.version)

    def _admit(self, command: c.Announce | c.Trigger) -> Error | None:
        triggered = self._settings.camera.mode == "trigger" and not self._settings.belt.photocell
        if isinstance(command, c.Trigger) != triggered:
            return Error.NOT_SET_UP
        if not self.boards.online:
            return Error.OFFLINE
        if command.thickness_mm > MAX_THICKNESS_MM:
            return Error.BAD_VALUE
        return Error.FULL if sum(bool(board.name) for board in self.boards.ledger.open) >= MAX_OPEN else None

    def _announce(self, command: c.Announce) -> Error | None:
        if abs(command.ahead_mm) > MAX_AHEAD_MM:
            return Error.BAD_VALUE
        position_mm = self._position_mm()
        if position_mm is None or self._last_turn_mm is None:
            return Error.TRY_AGAIN
        # It was true at some moment since the last turn. Taken as true now, it could name the next board.
        if abs(position_mm - self._last_turn_mm) > self._settings.match_mm / 2:
            return Error.TRY_AGAIN
        name, expected_mm = (command.board_id, command.lead_mm), position_mm + command.ahead_mm
        if not self.boards.ledger.is_repeat(name, expected_mm):
            self.boards.ledger.announce(name, expected_mm, command.thickness_mm)
        return None

    def _trigger(self, command: c.Trigger) -> Error | None:
        name, ledger = (command.board_id, command.lead_mm), self.boards.ledger
        if ledger.find(name) or ledger.was_last(name):
            return None
        if self._is_stale() or any(not b.sighting for b in ledger.open):
            return Error.TRY_AGAIN
        board = ledger.add()
        board.name, board.thickness_mm = name, command.thickness_mm
        self._eye.trigger(board, self._clock_ns())
        return None

    def _move_belt(self, belt_mm: int) -> Error | None:
        if self._settings.belt.source != "controller":
            return Error.NOT_SET_UP
        now_ns = self._clock_ns()
        if self._is_stale():
            return Error.TRY_AGAIN
        then_ns, then_mm = self._belt_told or (now_ns, belt_mm)
        moved_mm = (belt_mm - then_mm + 2**31) % 2**32 - 2**31
        if abs(moved_mm) > JUMP_MM + MAX_SPEED_MM_S * (now_ns - then_ns) / 1e9:  # The count was reset.
            self.boards.flush(Unseen.BELT_UNKNOWN)
        self._belt_told = now_ns, then_mm + moved_mm
        self._eye.report_position(then_mm + moved_mm, now_ns)
        return None

    def _read_face(self, command: c.ReadFace) -> c.Reply:
        name = command.board_id, command.lead_mm
        board = self.boards.ledger.find(name)
        if board and not board.status:
            return c.Refused(Error.TRY_AGAIN)
        if name not in self.boards.faces:
            return c.Refused(Error.NO_SUCH_BOARD)
        face = self.boards.faces[name]
        return c.FacePage(command.offset, len(face), face[command.offset : command.offset + c.PAGE_BYTES])

    def _take_face(self, command: c.GiveFace) -> Error | None:
        if self._settings.hand_over == "none":
            return Error.NOT_SET_UP
        board = self.boards.ledger.find((command.board_id, command.lead_mm))
        if not board:
            return Error.NO_SUCH_BOARD
        if command.offset > len(board.handed) or command.offset + len(command.data) > command.total:
            return Error.BAD_VALUE
        if not board.status:
            board.handed[command.offset :], board.handed_total = command.data, command.total
        return None
