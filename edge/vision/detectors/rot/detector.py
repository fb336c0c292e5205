"""The `rot` detector: brown patches, weighed by their measurements, less the false objects (Jabo 4.2.1.2, 4.2.1.3)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np

from edge.errors import InputError
from edge.files.shipped import find_table
from edge.files.toml import read_toml
from edge.vision.detectors.base import Detector, Finder
from edge.vision.detectors.patches import Patch, dense_cells, face_votes, find_patches
from edge.vision.detectors.rot.false_objects import is_ring_wave, sticker_border
from edge.vision.detectors.rot.measures import MEASURES, measure, speckle
from edge.vision.detectors.window import Millimetres, Share
from edge.vision.evidence import Evidence, Mark
from edge.vision.network.regions import FAINTEST
from edge.vision.ops.classifier import Classifier, Stump
from edge.vision.ops.cube import load_cube, look_up
from edge.vision.weights import level_of, logit_of, output_of

RING_WAVES = "growth-ring waves"
WATER_STAIN = "water stain: a sticker's straight border"
UNLIKE_ROT = "its shape and texture are unlike rot"
DOUBTED = "the cell network doubts that it is rot"
_SHOWN_BELOW = 0.05  # A patch that falls further short of the confidence is plain wood, and would only clutter reports.

_Confidence = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Rot(Detector, tag="rot", frozen=True, kw_only=True):
    brown_cube: str = "rot-brown.cube"
    grey_cube: str = "rot-grey.cube"
    rules: str = "rot.rules"
    window_mm: tuple[Millimetres, Millimetres] = (8, 35)
    density: Share = 0.5
    grey_window_mm: tuple[Millimetres, Millimetres] = (1, 11)
    speckle: Annotated[int, msgspec.Meta(ge=0, le=255)] = 0  # if set, cells this speckled vote in place of brown ones
    network: str = ""  # if set, only the cells that this network suspects of rot may vote
    network_confidence: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.9  # what it must give a patch's surest cell
    confidence: _Confidence = 0.5
    sure: _Confidence = 0.53  # Above this no false object overrules the measurements: rot may lie on top of either.
    ring_waves: bool = True
    water_stain: bool = True

    def tables(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.brown_cube, self.grey_cube, self.rules, self.network)))

    def load(self, kind: str, folder: Path) -> Finder:
        brown, grey = (load_cube(find_table(name, folder)) for name in (self.brown_cube, self.grey_cube))
        rules = load_rules(find_table(self.rules, folder))

        remedy = f"remove `network` from [detect.{kind}]"
        output = output_of(find_table(self.network, folder), kind, remedy) if self.network else 0
        convinced = level_of(logit_of(self.network_confidence))

        def find(evidence: Evidence) -> list[Mark]:
            if self.network and evidence.logits[self.network].peaks[output] < FAINTEST:
                return []
            votes = self.votes(evidence, brown)
            if self.network:
                suspicion = evidence.logits[self.network].values[:, :, output]
                votes *= suspicion >= FAINTEST
            marks = []
            for patch, measures in self.candidates(evidence, votes, grey):
                confidence = (float(rules.margin(measures[None])[0]) + 1) / 2
                reason = self._why_not(evidence, patch, confidence)
                if not reason and self.network and suspicion[patch.cells][patch.inside].max() < convinced:
                    reason = DOUBTED
                if reason != UNLIKE_ROT or confidence >= self.confidence - _SHOWN_BELOW:
                    marks.append(Mark(kind, patch.box, patch.area, confidence, why_rejected=reason))
            return marks

        return find

    def votes(self, evidence: Evidence, brown: np.ndarray) -> np.ndarray:
        if not self.speckle:
            return face_votes(evidence, brown)
        # A majority at the set level, and all votes at a quarter above it.
        ramp = np.clip(128 + 512 * (np.arange(256) / self.speckle - 1), 0, 255).astype(np.uint8)
        return cv2.LUT(speckle(evidence.grey), ramp) * evidence.face

    def candidates(self, evidence: Evidence, votes: np.ndarray, grey: np.ndarray) -> Iterator[tuple[Patch, np.ndarray]]:
        """Each patch with its `MEASURES`."""
        for patch in find_patches(votes, self.window_mm, self.density):
            grey_votes = np.empty(patch.inside.shape, np.uint8)
            look_up(evidence.colour[patch.cells], grey, grey_votes)
            yield patch, measure(evidence, patch, votes, dense_cells(grey_votes, self.grey_window_mm, 0.5))

    def _why_not(self, evidence: Evidence, patch: Patch, confidence: float) -> str:
        if confidence > max(self.sure, self.confidence):
            return ""
        if self.water_stain and sticker_border(evidence, patch):
            return WATER_STAIN
        if self.ring_waves and is_ring_wave(evidence, patch):
            return RING_WAVES
        return UNLIKE_ROT if confidence < self.confidence else ""


class _RulesFile(msgspec.Struct, forbid_unknown_fields=True):
    stumps: Annotated[list[tuple[str, float, float]], msgspec.Meta(min_length=1)]


def save_rules(path: Path, rules: Classifier) -> None:
    lines = (f'  ["{MEASURES[stump.feature]}", {stump.threshold:.6g}, {stump.weight:.4g}],\n' for stump in rules.stumps)
    heading = "# Made by teaching. A measure, a threshold, and the vote for rot below it; above it the vote is negated."
    path.write_text(f"{heading}\nformat = 1\nstumps = [\n{''.join(lines)}]\n", "utf-8")


def load_rules(path: Path) -> Classifier:
    stumps = read_toml(path, _RulesFile).stumps
    for name, threshold, weight in stumps:
        if name not in MEASURES or not max(abs(threshold), abs(weight)) < 1e30 or np.isnan(weight):
            raise InputError(f"{path}: {name!r} is no measure of rot, or its numbers are not finite")
    return Classifier(tuple(Stump(MEASURES.index(name), threshold, weight) for name, threshold, weight in stumps))
