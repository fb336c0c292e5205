"""The kinds of saw, one file each. `kind` in a recipe's [saw] chooses one."""

from typing import get_args

from edge.cutting.saws.base import Saw
from edge.cutting.saws.crosscut import Crosscut
from edge.cutting.saws.multisaw import Multisaw
from edge.cutting.saws.none import NoSaw

AnySaw = Crosscut | Multisaw | NoSaw
SAWS: dict[str, type[AnySaw]] = {saw().kind: saw for saw in get_args(AnySaw)}

__all__ = ["SAWS", "AnySaw", "Crosscut", "Multisaw", "NoSaw", "Saw"]
