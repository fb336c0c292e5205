"""The alarms as people see them: since when, whether they can be cleared, and a history in the journal.

Clearing hides an alarm from people only. The controller's bit stays until the controller itself clears it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from edge.journal.events import ALARM_EVENT, Event
from edge.node.page.messages import ActiveAlarm
from firmware_io.commands import Alarm

_START_UP_NS = 2_000_000_000  # Alarms that end this soon are only the node's start.
_LEAST_GAP_NS = 1_000_000_000  # One that comes back sooner is the same one, so a flicker cannot flood the journal.


@dataclass(slots=True)
class _Spell:
    cause: str
    since_s: float
    last_s: float
    last_ns: int
    noted: bool = False


class AlarmLog:
    def __init__(self, note: Callable[[Event], None], now_ns: int) -> None:
        self.active: tuple[ActiveAlarm, ...] = ()
        self._note, self._started_ns = note, now_ns
        self._spells: dict[Alarm, _Spell] = {}
        self._losses: Mapping[Alarm, int] = {}
        self._cleared: Mapping[Alarm, int] = {}

    def turn(self, causes: Mapping[Alarm, str], losses: Mapping[Alarm, int], now_ns: int, now_s: float) -> None:
        """`losses` count what has been lost, for each alarm that is on for no other reason."""
        self._losses, active = losses, []
        for alarm, cause in causes.items():
            if alarm in losses and losses[alarm] == self._cleared.get(alarm):
                continue
            spell = self._spells.setdefault(alarm, _Spell(cause, now_s, now_s, now_ns))
            spell.last_s, spell.last_ns = now_s, now_ns
            active.append(ActiveAlarm(_code(alarm), cause, spell.since_s, alarm in losses))
            if not spell.noted and now_ns - self._started_ns >= _START_UP_NS:
                spell.cause, spell.noted = cause, True
                self._write(alarm, spell, None)
        self.active = tuple(active)
        for alarm in [alarm for alarm, spell in self._spells.items() if now_ns - spell.last_ns >= _LEAST_GAP_NS]:
            self._end(alarm)

    def clear(self, cleared: bool) -> None:
        """The next loss brings an alarm back."""
        self._cleared = self._losses if cleared else {}

    def close(self) -> None:
        for alarm in list(self._spells):
            self._end(alarm)

    def _end(self, alarm: Alarm) -> None:
        if (spell := self._spells.pop(alarm)).noted:
            self._write(alarm, spell, spell.last_s)

    def _write(self, alarm: Alarm, spell: _Spell, until_s: float | None) -> None:
        details = {"code": _code(alarm), "cause": spell.cause, "since_s": spell.since_s, "until_s": until_s}
        self._note(Event(ALARM_EVENT, spell.last_s, details))


def _code(alarm: Alarm) -> str:
    return str(alarm.name).lower()
