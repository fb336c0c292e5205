"""What a node tells its live page."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edge.board import Face
from edge.machines.saw_station import SawView
from edge.orders.book import Progress


class NodeView(NamedTuple):
    name: str
    state: str
    recipe: str
    alarms: tuple[str, ...]
    counters: Mapping[str, int]
    frames: Mapping[Face, np.ndarray]  # each camera's latest
    orders: Sequence[Progress] = ()
    saw: SawView | None = None  # on a node with a pusher
