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
from edge.recipe.detectors import RotSettings
from edge.vision.detectors.patches import Patch, dense_cells, face_votes, find_patches
from edge.vision.detectors.ring_waves import RING_WAVES, is_ring_wave
from edge.vision.detectors.rot.measures import MEASURES, measure, speckle
from edge.vision.detectors.rot.water_stain import sticker_border
from edge.vision.evidence import Evidence, Finder, Mark
from edge.vision.ops.classifier import Classifier, Stump
from edge.vision.ops.cube import load_cube, look_up
from edge.vision.weights import level_of, logit_of, output_of

_SUSPECTED = level_of(-2)  # a chance of 0.12
WATER_STAIN = "water stain: a sticker's straight border"
UNLIKE_ROT = "its shape and texture are unlike rot"
DOUBTED = "the cell network doubts that it is rot"
_SHOWN_BELOW = 0.05  # A patch that falls further short of the confidence is plain wood, and would only clutter reports.


def rot_finder(settings: RotSettings, kind: str, folder: Path) -> Finder:
    brown, grey = (load_cube(find_table(name, folder)) for name in (settings.brown_cube, settings.grey_cube))
    rules = load_rules(find_table(settings.rules, folder))

    remedy = f"remove `network` from [detect.{kind}]"
    network = str(find_table(settings.network, folder)) if settings.network else ""
    output = output_of(Path(network), kind, remedy) if network else 0
    least_level = level_of(logit_of(settings.network_confidence))

    def find(evidence: Evidence) -> list[Mark]:
        if network and evidence.networks[network].peaks[output] < _SUSPECTED:
            return []
        votes = rot_votes(settings, evidence, brown)
        if network:
            suspicion = evidence.networks[network].values[:, :, output]
            votes *= suspicion >= _SUSPECTED
        marks = []
        for patch, measures in rot_candidates(settings, evidence, votes, grey):
            confidence = (float(rules.margin(measures[None])[0]) + 1) / 2
            reason = _why_not(settings, evidence, patch, confidence)
            if not reason and network and suspicion[patch.cells][patch.inside].max() < least_level:
                reason = DOUBTED
            if reason != UNLIKE_ROT or confidence >= settings.confidence - _SHOWN_BELOW:
                marks.append(Mark(kind, patch.box, patch.area, confidence, why_rejected=reason))
        return marks

    return find


def rot_votes(settings: RotSettings, evidence: Evidence, brown: np.ndarray) -> np.ndarray:
    if not settings.speckle:
        return face_votes(evidence, brown)
    # A majority at the set level, and all votes at a quarter above it.
    ramp = np.clip(128 + 512 * (np.arange(256) / settings.speckle - 1), 0, 255).astype(np.uint8)
    return cv2.LUT(speckle(evidence.grey), ramp) * evidence.face


def rot_candidates(
    settings: RotSettings, evidence: Evidence, votes: np.ndarray, grey: np.ndarray
) -> Iterator[tuple[Patch, np.ndarray]]:
    """Each patch with its `MEASURES`."""
    for patch in find_patches(votes, settings.window_mm, settings.density):
        grey_votes = np.empty(patch.inside.shape, np.uint8)
        look_up(evidence.colour[patch.cells], grey, grey_votes)
        yield patch, measure(evidence, patch, votes, dense_cells(grey_votes, settings.grey_window_mm, 0.5))


def _why_not(settings: RotSettings, evidence: Evidence, patch: Patch, confidence: float) -> str:
    if confidence > max(settings.sure, settings.confidence):
        return ""
    if settings.water_stain and sticker_border(evidence, patch):
        return WATER_STAIN
    if settings.ring_waves and is_ring_wave(evidence, patch.cells):
        return RING_WAVES
    return UNLIKE_ROT if confidence < settings.confidence else ""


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
