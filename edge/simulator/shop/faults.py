"""What can go wrong at the saw. Each fault is a script."""

import functools
import random
from collections.abc import Callable
from typing import Protocol

from edge.simulator.shop.saw_table import SawTable
from edge.simulator.shop.sawyer import Sawyer, Script

NOTICED_S = 2.5  # A node must have noticed a fault that lasts this long.


class Bench(Protocol):
    rng: random.Random
    table: SawTable
    sawyer: Sawyer
    stop_node: Callable[[], None]
    start_node: Callable[[], None]

    def is_between_cuts(self) -> bool: ...


def _on_wire(cause: str, least_s: float, most_s: float, bench: Bench) -> Script:
    wire = bench.table.wire
    setattr(wire, cause, getattr(wire, cause) + 1)
    yield (lasts_s := bench.rng.uniform(least_s, most_s))
    setattr(wire, cause, getattr(wire, cause) - 1)
    if cause == "unplugged" and lasts_s >= NOTICED_S:
        bench.table.confirmed = None


def _unplug_at_the_pedal(bench: Bench) -> Script:
    """The worst moment: the request to move is on its way."""
    for _ in range(1000):
        if bench.table.levels["pedal"] and bench.table.confirmed:
            break
        yield 0.0
    yield from _on_wire("unplugged", NOTICED_S, 6, bench)


def _emergency_stop(bench: Bench) -> Script:
    bench.table.machine.set_emergency(True)
    yield bench.rng.uniform(NOTICED_S, 6)
    bench.table.machine.set_emergency(False)
    if not bench.table.machine.on_network:  # A TigerStop Pro at rest does not tell of it.
        bench.table.confirmed = None


def _restart(bench: Bench) -> Script:
    bench.stop_node()
    yield bench.rng.uniform(0.5, 4)
    bench.table.confirmed = None
    bench.start_node()


def _disarm(bench: Bench) -> Script:
    bench.table.levels["arm"] = False
    yield 0.0


def _knock(bench: Bench) -> Script:
    """Something pushes the pusher towards the blade while it stands between two cuts."""
    for _ in range(1000):
        if bench.is_between_cuts():
            bench.table.machine.carriage.distance_mm -= bench.rng.uniform(2, 20)
            return
        yield 0.0


def _mistake(name: str, bench: Bench) -> Script:
    bench.sawyer.mistakes.add(name)
    yield 0.0


SAW_FAULTS: dict[str, Callable[[Bench], Script]] = {
    "lost_replies": functools.partial(_on_wire, "losing_replies", 0.2, 2.5),
    "garbled_replies": functools.partial(_on_wire, "garbling_replies", 1, 10),
    "lost_requests": functools.partial(_on_wire, "losing_requests", 0.2, 2.5),
    "unplug": functools.partial(_on_wire, "unplugged", 0.1, 6),
    "unplug_at_the_pedal": _unplug_at_the_pedal,
    "emergency_stop": _emergency_stop,
    "restart": _restart,
    "disarm": _disarm,
    "knock": _knock,
    **{
        name: functools.partial(_mistake, name)
        for name in ("skip", "pedal_held", "pedal_under_blade", "cut_while_moving")
    },
}
