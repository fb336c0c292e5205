"""What one network file says of a board: a logit for each cell and output, and the candidates among them."""

from collections.abc import Sequence

import numpy as np
from numpy import uint8

from edge.board import Box
from edge.vision.evidence import CELL_PX, Candidate
from edge.vision.memo import NO_MEMO, Memo, sections
from edge.vision.network.close_up import CloseUp, end_of_patch_px
from edge.vision.network.regions import FAINTEST, active_cells, keep_on_face, regions
from edge.vision.network.runner import Network
from edge.vision.weights import Weights

CLOSE_UP_KIND_WEIGHT = 0.5  # the close-up network's share in which kind of its group a defect is


class NetworkOutput:
    def __init__(self, weights: Weights) -> None:
        self.outputs = weights.outputs
        self.network = Network(weights.layers)
        self._close_up = CloseUp(weights.close_up) if weights.close_up else None
        self._members = [
            np.array([self.outputs.index(kind) for kind in weights.groups.get(name, ())], np.int64)
            for name in self.outputs
        ]
        self._all_outputs = np.arange(len(self.outputs), dtype=np.int64)
        depth = self.network.values.shape[2]
        # An output in a group means nothing where the group's is faint.
        limits = [255 if weights.group_of(name) else FAINTEST - 1 for name in self.outputs]
        self._limits = np.array(limits + [255] * (depth - len(limits)), uint8)
        self._peaks = np.zeros(depth, uint8)
        self._found: dict[tuple[int, float, int, float], list[Candidate]] = {}

    def attach(self, features: np.ndarray) -> None:
        self.network.attach(features)
        self._seen = np.zeros(features.shape[:2], uint8)

    def index_cells(self, pixels: np.ndarray, face: np.ndarray, memo: Memo = NO_MEMO) -> None:
        """List the few cells that show anything, in rows that the network has finished, for `candidates` to search."""
        self._pixels, self._face, self._memo, self.values = pixels, face, memo, self.network.values[: len(face)]
        cells = np.concatenate(
            [
                memo.answer((self, first, end), end * CELL_PX, active_cells, self.values, self._limits, first, end)
                for first, end in sections(0, len(face))
            ]
        )
        self._active = cells[: keep_on_face(cells, face, self.values, self._peaks)]
        self.peaks: list[int] = self._peaks.tolist()
        self._found.clear()

    def candidates(self, output: int, level: float, reach: int, close_up_share: float) -> list[Candidate]:
        """The regions of cells at `level` or more, as both networks see them. Cells `reach` rows apart are joined."""
        if (asked := (output, level, reach, close_up_share)) not in self._found:  # Every kind of a group asks the same.
            members = self._members[output]
            found = regions(self.values, self._active, self._face, self._seen, output, members, level, reach)
            self._found[asked] = [
                self._with_close_up(Candidate((x0, y0, x1, y1), area, logit, member_logits), output, close_up_share)
                for x0, y0, x1, y1, area, logit, *member_logits in found.tolist()
            ]
        return self._found[asked]

    def candidates_outside(
        self, boxes: Sequence[Box], output: int, level: float, reach: int, least_logit: float, least_area: float
    ) -> list[Candidate]:
        """The larger and surer regions that lie in none of `boxes`. Their `member_logits` are those of all outputs."""
        free = self._face.copy()
        for x0, y0, x1, y1 in boxes:  # with a cell to spare on each side
            rows = slice(max(int(y0) // CELL_PX - 1, 0), int(y1) // CELL_PX + 2)
            free[rows, max(int(x0) // CELL_PX - 1, 0) : int(x1) // CELL_PX + 2] = 0
        found = regions(self.values, self._active, free, self._seen, output, self._all_outputs, float(level), reach)
        return [
            Candidate((x0, y0, x1, y1), area, logit, means)
            for x0, y0, x1, y1, area, logit, *means in found.tolist()
            if logit >= least_logit and area >= least_area
        ]

    def _with_close_up(self, first: Candidate, output: int, share: float) -> Candidate:
        if self._close_up is None or not (share or first.member_logits):
            return first
        box, member_logits, look = first.box, first.member_logits, self._close_up.look
        logits, left, right = self._memo.answer((self, box), end_of_patch_px(box), look, self._pixels, box)
        if member_logits:  # Only for a group is the close-up network taught where the sides are.
            box = (left, box[1], right, box[3]) if right > left + 1 else box
            pairs = zip(member_logits, self._members[output].tolist(), strict=True)
            member_logits = [logit + CLOSE_UP_KIND_WEIGHT * (logits[member] - logit) for logit, member in pairs]
        return Candidate(box, first.area, first.logit + share * (logits[output] - first.logit), member_logits)
