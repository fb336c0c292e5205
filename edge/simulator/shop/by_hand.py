"""Lets a real person work the virtual saw from the keyboard, to learn the steps."""

import math
import queue
import random
import sys
import threading
from collections.abc import Callable

from edge.machines.instructions import instruction, length_text
from edge.machines.saw_queue import SHOWN_S, Step
from edge.machines.saw_station import SawView
from edge.machines.settings import PusherSettings
from edge.simulator.shop.bench import SawBench
from edge.simulator.shop.saw_table import SawTable
from edge.simulator.shop.sawyer import LOOK_S, PRESS_S, Script
from firmware_io.switches import Controls, Switches

KEYS = "Type a letter and Enter: a arm, c confirm, s skip, p pedal, x cut with the saw, q quit."
_STEP_S, _CONNECTING_S = 0.01, 3.0
_BUTTONS = {"c": "confirm", "s": "skip", "p": "pedal"}


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def work_by_hand(bench: SawBench, page: Callable[[], SawView | None]) -> Script:
    """The wood is laid on the table for them. Raises KeyboardInterrupt when they quit."""
    typed: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_keys, args=(typed,), name="keyboard", daemon=True).start()
    sawyer, said = bench.sawyer, ""
    _say(KEYS)
    while True:
        yield LOOK_S
        if not (view := page()) or not sawyer.pick_up(view):
            continue
        if (text := _describe(view)) != said:
            yield SHOWN_S * (view.step is Step.CONFIRM)
            _say(said := text)
        if view.step is Step.MOVING or typed.empty():
            continue
        if view.step is Step.LOAD_AND_PEDAL:
            bench.table.lay(sawyer.pile[0])
        if (key := typed.get()) == "q":
            raise KeyboardInterrupt
        if key in _BUTTONS:
            yield from sawyer.press(_BUTTONS[key])
        elif key in ("a", "x"):
            yield from sawyer.arm() if key == "a" else sawyer.stroke()
        else:
            _say(KEYS)


class SetUpByHand:
    """The virtual pusher and a tape, for `sawline calibrate pusher --virtual`. Enter is the pedal."""

    def __init__(self, settings: PusherSettings) -> None:
        self.table = SawTable(settings.kind, settings.kerf_mm, random.Random(0))
        self._switches, self._inches = Switches(), settings.show_inches
        self._now_s, self._pedal_at_s = 0.0, -math.inf

    def look(self) -> tuple[float, Controls]:
        self._now_s += _STEP_S
        self.table.levels.update(arm=self._now_s > LOOK_S, pedal=0 <= self._now_s - self._pedal_at_s < PRESS_S)
        self.table.advance(self._now_s, _STEP_S, True, None)
        return self._now_s, self._switches.read(self.table.levels, self._now_s)

    def say(self, text: str) -> None:
        print(text)
        if "press the pedal" in text:
            input("(Enter is the virtual pedal.) ")
            self._pedal_at_s = self._now_s + _CONNECTING_S

    def ask(self, question: str) -> str:
        print(f"(The virtual tape shows {length_text(self.table.machine.carriage.distance_mm, self._inches)}.)")
        return input(question)


def _read_keys(typed: "queue.SimpleQueue[str]") -> None:
    for line in sys.stdin:
        typed.put(line.strip().lower())
    typed.put("q")


def _describe(view: SawView) -> str:
    assert view.record
    board = f"Board {view.record.board_id}, {length_text(view.record.length_mm, view.show_inches)}"
    return f"{board}: {instruction(view)}" + (f" ({view.fault})" if view.fault else "")
