"""Training samples for the close-up network: what the cell network suspects in a crop, and what is really there."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from edge.board import Box
from edge.labels.labelled import UNKNOWN
from edge.teach.evidence import evidence_of
from edge.teach.network.samples import ANY_KNOT_AT, Samples
from edge.teach.network.variation import seen_again
from edge.vision.evidence import PIXEL_MM
from edge.vision.network.close_up import SIDE_STEP_PX, take_patch
from edge.vision.strip_pipeline import StripPipeline
from edge.vision.weights import PATCH_SHAPE, Weights, level_of

_BATCH = 32  # candidates, each seen twice
_FRESH = 8  # Finding a candidate costs more than learning from it, so each serves in several batches.
_POOL = 20_000
_CROP_PX = (448, 224)
_PRESENT, _ABSENT = 0.12, 0.03  # shares of a box; a slanting crack fills little of its own

_Sample = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class CloseUps:
    def __init__(self, samples: Samples, first: Weights, rng: Generator) -> None:
        self._samples, self._rng = samples, rng
        self._pipeline = StripPipeline(PIXEL_MM, {"": first})
        self._pool: list[tuple[_Sample, _Sample]] = []
        self._made = 0
        self._top_up(20 * _BATCH)

    def batch(self) -> tuple[np.ndarray, ...]:
        """Patches; each output's truth and weight; and the moves that put the sides right, NaN if unknown.

        The second half shows the candidates of the first half again, with other noise and a slightly other box.
        """
        self._top_up(_FRESH)
        drawn = [self._pool[n] for n in self._rng.integers(len(self._pool), size=_BATCH)]
        patches, truth, weight, sides = map(np.stack, zip(*(pair[n] for n in (0, 1) for pair in drawn), strict=True))
        if self._rng.random() < 0.5:
            patches, sides = patches[:, :, ::-1].copy(), -sides[:, ::-1]
        return patches, truth, weight, sides

    def _top_up(self, count: int) -> None:
        goal = self._made + count
        while self._made < goal:
            bgr, mask = self._samples.picture(self._rng, _CROP_PX)
            again = seen_again(bgr, self._rng)
            for output, box in self._suspects(bgr):
                pair = self._sample(bgr, mask, output, box), self._sample(again, mask, output, box)
                self._pool[self._made % _POOL : self._made % _POOL + 1] = [pair]
                self._made += 1

    def _suspects(self, bgr: np.ndarray) -> list[tuple[int, Box]]:
        logits = evidence_of(bgr, all_wood=True, pipeline=self._pipeline).networks[""]
        level = level_of(self._rng.uniform(-1.3, 0.1))
        outputs = range(ANY_KNOT_AT, len(logits.outputs))
        found = [
            (n, each.box) for n in outputs if logits.peaks[n] >= level for each in logits.candidates(n, level, 1, 0)
        ]
        if found:
            return [found[n] for n in self._rng.permutation(len(found))[:6]]
        x, y = (self._rng.uniform(0.1, 0.8, 2) * _CROP_PX).tolist()  # Any place will do, so that a batch always fills.
        return [(int(self._rng.choice(outputs)), (x, y, x + 20, y + 12))] * (self._rng.random() < 0.1)

    def _sample(self, bgr: np.ndarray, mask: np.ndarray, output: int, box: Box) -> _Sample:
        x0, y0, x1, y1 = (np.array(box) + self._rng.normal(0, (1.2, 0.6, 1.2, 0.6))).tolist()
        x1, y1 = max(x1, x0 + 1), max(y1, y0 + 1)
        patch = np.empty(PATCH_SHAPE, np.uint8)
        step_px = SIDE_STEP_PX * take_patch(bgr, (x0, y0, x1, y1), patch)
        window = np.s_[max(int(y0), 0) : max(math.ceil(y1), 1), max(int(x0), 0) : max(math.ceil(x1), 1)]
        shares = np.bincount(mask[window].ravel(), minlength=256) / max(mask[window].size, 1)
        unknown, shares = shares[UNKNOWN], shares[1 : 1 + len(self._samples.outputs)]
        shares = shares @ self._samples.counts_toward
        truth = (shares >= _PRESENT).astype(np.float32)
        truth[:ANY_KNOT_AT] = truth[ANY_KNOT_AT] * shares[:ANY_KNOT_AT] / max(shares[ANY_KNOT_AT], _PRESENT)
        weight = np.where((shares >= _PRESENT) | (shares + unknown < _ABSENT), np.float32(0.2), np.float32(0))
        weight[output] *= 5
        sides = np.full(2, np.nan, np.float32)
        if output == ANY_KNOT_AT and truth[ANY_KNOT_AT] and not unknown:
            _, knots, stats, _ = cv2.connectedComponentsWithStats(cv2.inRange(mask, 1, 1 + ANY_KNOT_AT))
            left, _, width, *_ = stats[1 + np.bincount(knots[window].ravel())[1:].argmax()]
            sides[:] = np.clip(((left - x0) / step_px, (left + width - x1) / step_px), -6, 6)
        return patch, truth, weight, sides
