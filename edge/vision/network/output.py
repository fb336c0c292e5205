"""What one network file says of a board: a logit for each cell and output, and the candidates among them."""

from typing import NamedTuple

import numpy as np
from numpy import uint8

from edge.board import KNOTS, Box
from edge.vision.network.close_up import CloseUp
from edge.vision.network.regions import list_lively, regions
from edge.vision.network.runner import Network
from edge.vision.weights import ANY_KNOT, Weights

_SAY, _KIND_SAY = 0.5, 0.3  # the close-up network's share in whether a defect is there, and in a knot's kind


class Candidate(NamedTuple):
    box: Box
    area: float
    logit: float
    knot_logits: tuple[float, ...]  # of each kind of knot, should it be one


class NetworkOutput:
    def __init__(self, weights: Weights) -> None:
        self.outputs = weights.outputs
        self.network = Network(weights.layers)
        self._close_up = CloseUp(weights.close_up) if weights.close_up else None
        depth = self.network.values.shape[2]
        watched = [0x80 * (name not in KNOTS) for name in self.outputs]
        self._watched = np.array(watched + [0] * (depth - len(watched)), uint8).view(np.uint64)
        self._peaks = np.zeros(depth, uint8)
        self._found: dict[tuple[int, float, int], list[Candidate]] = {}

    def attach(self, features: np.ndarray) -> None:
        self.network.attach(features)
        self._seen = np.zeros(features.shape[:2], uint8)
        self._room = np.empty(self._seen.size, np.uint32)

    def survey(self, pixels: np.ndarray, face: np.ndarray) -> None:
        """Take stock of a board that the network has been through."""
        self._pixels, self._face, self.values = pixels, face, self.network.values[: len(face)]
        self._lively = self._room[: list_lively(self.values, self._watched, face, self._room, self._peaks)]
        self.peaks: list[int] = self._peaks.tolist()  # each output's highest value on the face, if it is not faint
        self._found.clear()

    def candidates(self, output: int, level: float, reach: int) -> list[Candidate]:
        """The regions of cells at `level` or more, as both networks see them. Cells `reach` rows apart are joined."""
        if (output, level, reach) not in self._found:  # The three kinds of knot ask the same.
            found = regions(self.values, self._lively, self._face, self._seen, output, level, reach)
            self._found[output, level, reach] = [self._looked_at(Candidate(*each), output) for each in found]
        return self._found[output, level, reach]

    def _looked_at(self, first: Candidate, output: int) -> Candidate:
        if self._close_up is None:
            return first
        logits, left, right = self._close_up.look(self._pixels, first.box)
        box, knot_logits = first.box, first.knot_logits
        if self.outputs[output] == ANY_KNOT:
            box = (left, box[1], right, box[3]) if right > left + 1 else box
            knot_logits = tuple(a + _KIND_SAY * (b - a) for a, b in zip(knot_logits, logits, strict=False))
        return Candidate(box, first.area, first.logit + _SAY * (logits[output] - first.logit), knot_logits)
