"""From the levels of the switches at a machine to what a person has done. It reads no clock and no device."""

from collections.abc import Mapping
from typing import NamedTuple

SETTLE_S = 0.03  # Contacts bounce for less.
UNWATCHED_S = 0.25  # After a longer gap between two looks, nobody knows how old a press is.


class Controls(NamedTuple):
    """A press shows in one turn only. It is never kept for later."""

    armed: bool = False
    blade_clear: bool = False
    stroke: bool = False  # The blade has left its rest, and has now come back.
    pedal: bool = False
    confirm: bool = False
    skip: bool = False


class _Contact:
    def __init__(self) -> None:
        self.closed: bool | None = None  # once it has settled
        self._level: bool | None = None
        self._since_s = 0.0

    def closes(self, level: bool, now_s: float) -> bool:
        """True once for each change from open to closed. A contact that is found closed has not changed."""
        if level != self._level:
            self._level, self._since_s = level, now_s
        was_closed = self.closed
        if now_s - self._since_s >= SETTLE_S:
            self.closed = level
        return was_closed is False and self.closed is True


class Switches:
    NAMES = ("arm", "blade_clear", "pedal", "confirm", "skip")

    def __init__(self) -> None:
        self._contacts = {name: _Contact() for name in self.NAMES}
        self._armed = False
        self._looked_s = 0.0

    def read(self, levels: Mapping[str, bool] | None, now_s: float) -> Controls:
        """`levels` says which contacts are closed, or is None if they cannot be read."""
        if levels is None:
            self._contacts, self._armed = {name: _Contact() for name in self.NAMES}, False
            return Controls()
        if now_s - self._looked_s > UNWATCHED_S:
            self._contacts |= {name: _Contact() for name in ("pedal", "confirm", "skip")}
        self._looked_s = now_s
        closes = {name: contact.closes(levels.get(name, False), now_s) for name, contact in self._contacts.items()}
        self._armed = closes["arm"] or (self._armed and bool(self._contacts["arm"].closed))
        # The blade is no longer clear at the first sign of it, and is clear again only when the contact has settled.
        blade_clear = levels.get("blade_clear", False) and bool(self._contacts["blade_clear"].closed)
        return Controls(
            self._armed, blade_clear, closes["blade_clear"], closes["pedal"], closes["confirm"], closes["skip"]
        )
