"""One line of `sawline doctor`."""

from typing import Literal, NamedTuple

Level = Literal["ok", "warning", "FAULT"]


class Finding(NamedTuple):
    level: Level
    part: str
    seen: str
    advice: str = ""  # the likely cause and the next step

    def __str__(self) -> str:
        advice = f"\n{'':21}{self.advice}" if self.advice and self.level != "ok" else ""
        return f"{self.level:<8} {self.part:<12}{self.seen}{advice}"


def at_most(value: float, warning: float, fault: float) -> Level:
    return "FAULT" if value > fault else "warning" if value > warning else "ok"


def at_least(value: float, warning: float, fault: float) -> Level:
    return at_most(-value, -warning, -fault)
