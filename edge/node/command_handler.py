"""The one place where a controller's commands are carried out, whatever the protocol."""

from collections.abc import Callable, Sequence
from importlib.metadata import version

from edge.board import MAX_THICKNESS_MM
from edge.node import messages as m
from edge.node.alarms import STALE_NS, Alarms, Health
from edge.node.boards.key import BoardKey
from edge.node.boards.matching import MAX_OPEN
from edge.node.boards.planning import Planned
from edge.node.boards.status_codes import Withheld
from edge.node.boards.tracked_board import Announcement
from edge.node.boards.tracker import BoardListener, BoardTracker
from edge.node.orders.order_tracker import OrderTracker
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScanWorker
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.events import Ended, Gap, Joined, Unseen
from edge.scan.settings import MAX_SPEED_MM_S
from firmware_io import commands as c
from firmware_io.commands import Alarm, Error

_MAX_WAIT_NS = 50_000_000  # of a command in a port's buffer, if it is about this moment
_MAX_AHEAD_MM = 200_000
_JUMP_MM = 500  # A belt count that moves this much more than the fastest belt has been reset.
_BEAT_NS = 100_000_000
_WORD, _LONG = 2**16, 2**32  # where numbers on the wire wrap


class CommandHandler:
    def __init__(
        self,
        settings: NodeSettings,
        recipes: Sequence[Recipe],
        state_file: StateFile,
        orders: OrderTracker,
        worker: ScanWorker,
        clock_ns: Callable[[], int],
        listeners: Sequence[BoardListener],
    ) -> None:
        self.tracker = BoardTracker(settings, recipes, state_file, orders, worker.send, listeners)
        self.boot = state_file.saved.boot
        self.scanner = m.ScannerState(clock_ns(), 0.0, 0.0, None, {"belt": "starting"}, {}, {}, {})
        self._settings, self._recipes, self._state_file = settings, recipes, state_file
        self._orders, self._worker, self._clock_ns = orders, worker, clock_ns
        self._alarms = Alarms(settings)
        self._version = version("sawline")
        self._last_turn_ns = self._turn_ns = clock_ns()
        self._last_turn_mm: float | None = None
        self._turn_mm: float | None = None
        self._echo = 0
        self.controller_chose_recipe = False
        self._fastest_mm_s = settings.belt.speed_mm_s
        self._belt_told: m.BeltPosition | None = None  # the controller's last count, with its wraps undone
        names = [recipe.name for recipe in recipes]
        name = names[0] if settings.alone else state_file.saved.recipe or names[0]
        if name in names:  # Otherwise nothing is cut until one is chosen.
            self.select(names.index(name))

    def turn(self, health: Health) -> None:
        """Call before each reading of the ports."""
        self._alarms.health = health
        self._last_turn_ns, self._turn_ns = self._turn_ns, self._clock_ns()
        self.tracker.controller_is_silent = self._alarms.is_silent(Alarm.CONTROLLER_SILENT, self._turn_ns)
        for message in self._worker.receive():
            match message:
                case m.ScannerState():
                    self._take_scanner_state(message)
                case m.ScanStart():
                    self.tracker.scan_started(message)
                case Ended():
                    self.tracker.scan_ended(message, self.scanner.position_mm)
                case Joined():
                    self.tracker.faces_joined(message)
                case Gap():
                    self.tracker.belt_unseen(message)
                case Planned():
                    self.tracker.planned(message)
        self._last_turn_mm, self._turn_mm = self._turn_mm, self.position_mm()
        if "belt" not in self.scanner.faults:
            # While the scanner lags, its last position serves. Boards that waited for it would fill the memory.
            self.tracker.advance(self.scanner.position_mm if self._turn_mm is None else self._turn_mm, self.scanner)

    def from_controller(self, command: c.Command) -> c.Reply:
        self._alarms.heard(Alarm.CONTROLLER_SILENT, self._turn_ns)
        return self.execute(command)

    def from_trimmer(self, command: c.Command) -> c.Reply:
        self._alarms.heard(Alarm.TRIMMER_SILENT, self._turn_ns)
        return self.execute(command)

    def execute(self, command: c.Command) -> c.Reply:
        if getattr(command, "boot", self.boot) != self.boot:
            return c.Refused(Error.WRONG_BOOT)
        error = None
        match command:
            case c.GetResult():
                return self._result_in_time() or c.NoResult()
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
            case c.GetSorting():
                return self._orders.sorting(command.number) or c.Refused(Error.NO_SUCH_BOARD)
            case c.GetOrder():
                return self._orders.state_of(command.number)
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
                self.tracker.acknowledge(command.number)
            case c.SetOnline():
                if command.online != self.tracker.online:
                    self.tracker.flush(Withheld.OFFLINE)
                self.tracker.online = command.online
            case c.SetShadow():
                self._state_file.save(shadow=command.shadow)
            case c.Flush():
                self.tracker.flush(Unseen.FLUSHED)
            case c.ClearFault():
                self.tracker.lost_result = False
                self._alarms.clear()
                self._state_file.save()
        return c.Refused(error) if error else c.Done()

    def active_alarms(self) -> dict[Alarm, str]:
        missing_recipe = self._state_file.saved.recipe if self.tracker.recipe is None else ""
        return self._alarms.active(self._clock_ns(), self.scanner, self.tracker.lost_result, missing_recipe)

    def counters(self) -> c.Counters:
        health = self._alarms.health
        return c.Counters(**self.tracker.counts, bad_messages=health.bad_messages, not_journalled=health.not_journalled)

    def position_mm(self) -> float | None:
        """The belt's, if it is known. Any thread may ask."""
        scanner = self.scanner
        age_ns = self._clock_ns() - scanner.time_ns
        if "belt" in scanner.faults or age_ns > STALE_NS:
            return None
        return scanner.position_mm + scanner.speed_mm_s * age_ns / 1e9

    def _take_scanner_state(self, state: m.ScannerState) -> None:
        # While an encoder is out it misses some belt, so every position is void. The controller's count misses none.
        lost_now = "belt" in state.faults and "belt" not in self.scanner.faults
        if lost_now and self._settings.belt.source != "controller":
            self.tracker.flush(Unseen.BELT_UNKNOWN)
        self.scanner = state
        self._fastest_mm_s = min(max(self._fastest_mm_s, state.speed_mm_s), MAX_SPEED_MM_S)

    def _result_in_time(self) -> c.Result | None:
        if not self.tracker.waiting or self.position_mm() is None:
            return None
        age_s = (self._clock_ns() - self.scanner.time_ns) / 1e9  # The belt may have started or sped up since.
        return self.tracker.offer(self.scanner.position_mm + self._fastest_mm_s * age_s)

    def _may_have_waited(self) -> bool:
        return self._clock_ns() - self._last_turn_ns > _MAX_WAIT_NS

    def _status(self) -> c.NodeStatus:
        return c.NodeStatus(
            boot=self.boot,
            online=self.tracker.online,
            shadow=self._state_file.saved.shadow,
            alarms=sum(self.active_alarms()),
            recipe=0 if self.tracker.recipe is None else self.tracker.recipe + 1,
            waiting=self.tracker.waiting,
            beat=self._clock_ns() // _BEAT_NS % _WORD,
            echo=self._echo,
        )

    def select(self, index: int) -> None:
        self.tracker.recipe = index
        self._worker.send(m.UseRecipe(index))
        self._state_file.save(recipe=self._recipes[index].name)

    def _recipe_in_use(self, number: int) -> c.Reply:
        if number > len(self._recipes):
            return c.Refused(Error.BAD_VALUE)
        if number:
            self.controller_chose_recipe = True
            self.select(number - 1)
        if self.tracker.recipe is None:
            return c.RecipeInUse(0, self._state_file.saved.recipe, "0")
        recipe = self._recipes[self.tracker.recipe]
        return c.RecipeInUse(self.tracker.recipe + 1, recipe.name, recipe.version)

    def _admit(self, command: c.Announce | c.Trigger) -> Error | None:
        triggered = self._settings.camera.mode == "trigger" and not self._settings.belt.photocell
        if isinstance(command, c.Trigger) != triggered:
            return Error.NOT_SET_UP
        if not self.tracker.online:
            return Error.OFFLINE
        if command.thickness_mm > MAX_THICKNESS_MM:
            return Error.BAD_VALUE
        return Error.FULL if sum(bool(board.key) for board in self.tracker.matcher.open) >= MAX_OPEN else None

    def _announce(self, command: c.Announce) -> Error | None:
        if abs(command.ahead_mm) > _MAX_AHEAD_MM:
            return Error.BAD_VALUE
        position_mm = self.position_mm()
        if position_mm is None or self._last_turn_mm is None:
            return Error.TRY_AGAIN
        # `ahead_mm` was true at some moment since the last turn. If the belt ran far since, it could fit another board.
        if abs(position_mm - self._last_turn_mm) > self._settings.match_mm / 2:
            return Error.TRY_AGAIN
        self.tracker.announce(Announcement(_key_of(command), position_mm + command.ahead_mm, command.thickness_mm))
        return None

    def _trigger(self, command: c.Trigger) -> Error | None:
        key, matcher = _key_of(command), self.tracker.matcher
        if matcher.find(key) or matcher.was_last(key):
            return None
        if self._may_have_waited() or matcher.awaited():
            return Error.TRY_AGAIN
        self.tracker.trigger(key, command.thickness_mm, self._clock_ns())
        return None

    def _move_belt(self, belt_mm: int) -> Error | None:
        if self._settings.belt.source != "controller":
            return Error.NOT_SET_UP
        now_ns = self._clock_ns()
        if self._may_have_waited():
            return Error.TRY_AGAIN
        last = self._belt_told or m.BeltPosition(belt_mm, now_ns)
        moved_mm = (belt_mm - last.position_mm + _LONG // 2) % _LONG - _LONG // 2
        if abs(moved_mm) > _JUMP_MM + MAX_SPEED_MM_S * (now_ns - last.time_ns) / 1e9:
            self.tracker.flush(Unseen.BELT_UNKNOWN)
        self._belt_told = m.BeltPosition(last.position_mm + moved_mm, now_ns)
        self._worker.send(self._belt_told)
        return None

    def _read_face(self, command: c.ReadFace) -> c.Reply:
        key = _key_of(command)
        board = self.tracker.matcher.find(key)
        if board and not board.decision:
            return c.Refused(Error.TRY_AGAIN)
        if key not in self.tracker.hand_overs:
            return c.Refused(Error.NO_SUCH_BOARD)
        data = self.tracker.hand_overs[key]
        return c.FacePage(command.offset, len(data), data[command.offset : command.offset + c.PAGE_BYTES])

    def _take_face(self, command: c.GiveFace) -> Error | None:
        if self._settings.hand_over == "none":
            return Error.NOT_SET_UP
        board = self.tracker.matcher.find(_key_of(command))
        if not board:
            return Error.NO_SUCH_BOARD
        if command.offset > len(board.handed_over) or command.offset + len(command.data) > command.total:
            return Error.BAD_VALUE
        if not board.decision:
            board.handed_over[command.offset :], board.hand_over_bytes = command.data, command.total
        return None


def _key_of(command: c.Announce | c.Trigger | c.ReadFace | c.GiveFace) -> BoardKey:
    return BoardKey(command.board_id, command.lead_mm)
