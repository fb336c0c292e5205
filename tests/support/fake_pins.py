"""Switches and outputs with no kernel behind them."""


class FakeInputs:
    fault = ""

    def __init__(self, **levels):
        self.levels = levels

    def read(self, now_s):
        return self.levels

    def close(self):
        pass


class FakeOutputs:
    """`rises` holds the pin, and what `where` said, each time that one went on."""

    fault = ""

    def __init__(self, where):
        self.on, self.rises, self._where = set(), [], where

    def write(self, on, now_s):
        self.rises += [(pin, self._where()) for pin in set(on) - self.on]
        self.on = set(on)

    def close(self):
        self.on = set()
