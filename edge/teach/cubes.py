"""Teach a colour cube: one boosted classifier per colour space and plane, their vote baked into a table (Jabo 3.5)."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from edge.teach.boost import Learner, cross_validate
from edge.vision.ops.classifier import Classifier

SPACES = {"RGB": cv2.COLOR_BGR2RGB, "HSV": cv2.COLOR_BGR2HSV_FULL, "Lab": cv2.COLOR_BGR2Lab}
CHANNELS = ((0, 1, 2), (0, 1), (0, 2), (1, 2))
SAMPLES_A_CLASS = 15_000
FOLDS = 3
HUE_TURN = 96  # Hue wraps at red, among the browns. This moves the wrap to blue.
BAKED_AT_ONCE = 1 << 20


class Voter(NamedTuple):
    space: str
    channels: tuple[int, ...]
    classifier: Classifier
    error: float


def teach_cube(
    defect_bgr: np.ndarray,
    other_bgr: np.ndarray,
    *,
    ratio: float = 1.0,
    bits: int = 6,
    seed: int = 0,
    learner: Learner = "both",
    rounds: int = 200,
    label: str = "",
) -> np.ndarray:
    """A cube that votes for the colours in `defect_bgr` and against those in `other_bgr`. See `teach_voters`."""
    voters = teach_voters(defect_bgr, other_bgr, ratio=ratio, seed=seed, learner=learner, rounds=rounds, label=label)
    return bake(voters, bits)


def teach_voters(
    defect_bgr: np.ndarray,
    other_bgr: np.ndarray,
    *,
    ratio: float = 1.0,
    seed: int = 0,
    learner: Learner = "both",
    rounds: int = 200,
    label: str = "",
) -> list[Voter]:
    """Teach on two lists of uint8 colours. A `label` shows progress under that name.

    The other colours weigh `ratio` times as much as the defect's, which moves the boundary as that many
    times the samples would (3.2.3.3).
    """
    if min(len(defect_bgr), len(other_bgr)) < FOLDS:
        raise ValueError(f"a cube needs at least {FOLDS} colours of each class")
    rng = np.random.default_rng(seed)
    drawn = [bgr[rng.permutation(len(bgr))[:SAMPLES_A_CLASS]] for bgr in (defect_bgr, other_bgr)]
    is_defect = np.repeat([True, False], [len(bgr) for bgr in drawn])
    weights = np.where(is_defect, 1 / len(drawn[0]), ratio / len(drawn[1]))
    voters = []
    views = [(space, channels) for space in SPACES for channels in CHANNELS]
    for space, channels in tqdm(views, desc=label, unit="classifier", disable=not label):
        features = _convert(np.concatenate(drawn), space)[:, channels]
        rated = cross_validate(features, is_defect, weights, folds=FOLDS, rounds=rounds, learner=learner, rng=rng)
        voters.append(Voter(space, channels, *rated))
    return voters


def vote(voters: Sequence[Voter], bgr: np.ndarray) -> np.ndarray:
    """The error-weighted vote (eq. 16) on a list of colours, 0 to 255."""
    converted = {space: _convert(bgr, space) for space in SPACES}
    votes = np.zeros(len(bgr))
    for voter in voters:
        votes += (1 - voter.error) * (voter.classifier.margin(converted[voter.space][:, voter.channels]) > 0)
    return np.rint(votes * (255 / sum(1 - voter.error for voter in voters))).astype(np.uint8)


def bake(voters: Sequence[Voter], bits: int) -> np.ndarray:
    """A cube of 2**bits levels a side, each entry the vote on the middle colour of those that it stands for."""
    if not 1 <= bits <= 8:
        raise ValueError(f"a cube has 1 to 8 bits a channel, not {bits}")
    step = 256 >> bits
    levels = np.arange(step // 2, 256, step).astype(np.uint8)
    bgr = np.stack(np.meshgrid(levels, levels, levels, indexing="ij", copy=False)[::-1], axis=-1).reshape(-1, 3)
    votes = [vote(voters, bgr[start : start + BAKED_AT_ONCE]) for start in range(0, len(bgr), BAKED_AT_ONCE)]
    return np.concatenate(votes).reshape((len(levels),) * 3)


def _convert(bgr: np.ndarray, space: str) -> np.ndarray:
    converted = cv2.cvtColor(np.ascontiguousarray(bgr)[None], SPACES[space])[0]
    if space == "HSV":
        converted[:, 0] += HUE_TURN
    return converted
