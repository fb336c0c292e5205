"""What detectors are given, and what they give back.

Every picture is resampled to one working scale, with the board running down it, so one set of tables
serves any camera. Cells are blocks of those working pixels.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from edge.board import Box
from edge.vision.memo import NO_MEMO, Memo

PIXEL_MM = (0.2746, 0.6857)  # across, along; cracks run along the grain, so detail across matters most
CELL_PX = 4
CELL_MM = (PIXEL_MM[0] * CELL_PX, PIXEL_MM[1] * CELL_PX)


class Candidate(NamedTuple):
    """A region that a network marks, in working pixels."""

    box: Box
    area: float
    logit: float
    member_logits: Sequence[float]  # of each kind in the group, if the output is a group's


class NetworkAnswers(Protocol):
    """What detectors may ask of a network that has seen the board."""

    outputs: tuple[str, ...]
    values: np.ndarray  # cell rows, cell columns, a level for each output
    peaks: list[int]  # each output's highest level on the face, if it is not faint

    def candidates(self, output: int, level: float, reach: int, close_up_share: float) -> list[Candidate]:
        """The regions of cells at `level` or more. Cells `reach` rows apart are joined."""

    def candidates_outside(
        self, boxes: Sequence[Box], output: int, level: float, reach: int, least_logit: float, least_area: float
    ) -> list[Candidate]:
        """The larger and surer regions that lie in none of `boxes`. Their `member_logits` are those of all outputs."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """One board or frame. The arrays are contiguous uint8, and are lent: the next board overwrites them."""

    pixels: np.ndarray  # rows, columns, BGR
    grey: np.ndarray  # rows, columns
    colour: np.ndarray  # cell rows, cell columns, mean BGR
    face: np.ndarray  # cell rows, cell columns: 1 where the board's face is to be searched
    networks: Mapping[str, NetworkAnswers]  # by the resolved path of the network's file
    memo: Memo = NO_MEMO


class Mark(NamedTuple):
    """A detector's find, in working pixels. The inspector makes a `Defect` of it."""

    kind: str
    box: Box
    area: float
    confidence: float
    trace: tuple[Box, ...] = ()
    why_rejected: str = ""


Finder = Callable[[Evidence], list[Mark]]
