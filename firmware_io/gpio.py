"""Switches and outputs on the Pi's pins, through the kernel's GPIO character device."""

import contextlib
import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import gpiod

REOPEN_S = 1.0


class Inputs(Protocol):
    fault: str

    def read(self, now_s: float) -> Mapping[str, bool] | None:
        """Which contacts are closed, or None while there is a `fault`."""

    def close(self) -> None: ...


class Outputs(Protocol):
    fault: str

    def write(self, on: Collection[int], now_s: float) -> None:
        """Turns these pins on, and all others off."""

    def close(self) -> None: ...


class _Lines:
    """Never raises. While `fault` is set, the lines are asked for again every second."""

    def __init__(self, chip: str, pins: Collection[int], output: bool) -> None:
        self.fault = ""
        self._chip, self._pins, self._output = chip, tuple(pins), output
        self._request: gpiod.LineRequest | None = None
        self._reopen_at_s = -math.inf

    def close(self) -> None:
        request, self._request = self._request, None
        if request:
            request.release()

    def _opened(self, now_s: float) -> "gpiod.LineRequest | None":
        import gpiod  # Only Linux has it.
        from gpiod.line import Bias, Direction, Value

        if self._request is None and now_s >= self._reopen_at_s:
            # A contact joins its pin to ground, so a broken wire reads as open.
            settings = gpiod.LineSettings(direction=Direction.INPUT, bias=Bias.PULL_UP, active_low=True)
            if self._output:
                settings = gpiod.LineSettings(direction=Direction.OUTPUT, output_value=Value.INACTIVE)
            self._request = gpiod.request_lines(self._chip, {self._pins: settings}, consumer="sawline")
            self.fault = ""
        return self._request

    def _fail(self, error: Exception, now_s: float) -> None:
        self.fault = (
            f"{self._chip}, pins {', '.join(map(str, self._pins))}: {getattr(error, 'strerror', None) or error}; "
            "check that nothing else uses them, and the `gpio` group"
        )
        self._reopen_at_s = now_s + REOPEN_S
        _Lines.close(self)


class GpioInputs(_Lines):
    def __init__(self, chip: str, pins: Mapping[str, int]) -> None:
        super().__init__(chip, list(pins.values()), output=False)
        self._names = tuple(pins)

    def read(self, now_s: float) -> Mapping[str, bool] | None:
        try:
            if request := self._opened(now_s):
                return dict(zip(self._names, map(bool, request.get_values(self._pins)), strict=True))
        except (ImportError, OSError, ValueError) as error:
            self._fail(error, now_s)
        return None


class GpioOutputs(_Lines):
    """Off when they are opened and when they are closed. The kernel may leave a killed process's pins as they were."""

    def __init__(self, chip: str, pins: Collection[int]) -> None:
        super().__init__(chip, pins, output=True)
        self._on: frozenset[int] = frozenset()

    def write(self, on: Collection[int], now_s: float) -> None:
        try:
            if (request := self._opened(now_s)) and frozenset(on) != self._on:
                self._set(request, on)
        except (ImportError, OSError, ValueError) as error:
            self._on = frozenset()
            self._fail(error, now_s)

    def close(self) -> None:
        if self._request:
            with contextlib.suppress(OSError):
                self._set(self._request, ())
        super().close()

    def _set(self, request: "gpiod.LineRequest", on: Collection[int]) -> None:
        from gpiod.line import Value

        request.set_values({pin: Value.ACTIVE if pin in on else Value.INACTIVE for pin in self._pins})
        self._on = frozenset(on)
