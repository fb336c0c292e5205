"""Checks a labelled folder, and divides it into boards to learn from and boards to be judged on."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edge.board import MAX_LENGTH_MM, MAX_VIEW_MM, Scale, Travel
from edge.errors import InputError
from edge.labels.boards import fingerprint, join_near_copies
from edge.labels.labelled import CLEAR, Labelled, LabelledPicture
from edge.turning import upright

MIN_DEFECTS, MIN_BOARDS = 3, 2  # of a kind
_LEAST_MM = 2
_DRAWS = 200  # of random hold-outs, of which the most even is taken
_NONE_LEFT = 100  # the cost of a hold-out that leaves nothing of a kind to learn from
_RUNS = 20  # Neighbours in a large folder are often one board under two names, so they are held out together.
_MARGIN_PX = (44, 110)  # 30 mm of clear wood on every side of a patch: rows, columns

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    """A picture at the working scale."""

    path: Path
    board: str
    labelled: Labelled
    defects: Counter[str]  # separate ones, by kind
    original: tuple[LabelledPicture, Scale, Travel] | None = None  # none for a patch


def read_examples(
    pictures: Sequence[LabelledPicture], placing: Callable[[LabelledPicture, np.ndarray], tuple[Scale, Travel]]
) -> list[Example]:
    examples, fingerprints = [], []
    seen: dict[bytes, tuple[Path, bytes]] = {}
    for picture in tqdm(pictures, desc="reading", unit="picture", delay=1):
        labelled = picture.read()
        pixels, labels = (hashlib.sha256(a.tobytes()).digest() for a in (labelled.bgr, labelled.mask))
        first, first_labels = seen.setdefault(pixels, (picture.path, labels))
        if first_labels != labels:
            raise InputError(f"{picture.path}: the same picture as {first}, with other labels; remove the wrong one")
        if first == picture.path:  # A copy could end up on both sides of the hold-out.
            mm_per_px, travel = placing(picture, labelled.bgr)
            across_mm, along_mm = np.multiply(upright(labelled.mask, travel).shape[::-1], mm_per_px)
            if across_mm > MAX_VIEW_MM or along_mm > MAX_LENGTH_MM or min(across_mm, along_mm) < _LEAST_MM:
                raise InputError(
                    f"{picture.path}: {across_mm:.0f} mm across and {along_mm:.0f} mm long, not from {_LEAST_MM} mm "
                    f"to {MAX_VIEW_MM} by {MAX_LENGTH_MM}; check the scale and the direction of travel"
                )
            fingerprints.append(fingerprint(labelled.bgr))
            labelled = labelled.at_working_scale(mm_per_px, travel)
            defects = {kind: len(extents_px(labelled, kind)) for kind in labelled.kinds}
            original = None if labelled.patch else (picture, mm_per_px, travel)
            examples.append(Example(picture.path, picture.board, labelled, Counter(defects), original))
    if copies := len(pictures) - len(examples):
        log.info("left out %d pictures that are exact copies of others", copies)
    named = [example.board for example in examples]
    boards = join_near_copies(named, fingerprints)
    if joined := [(name, board) for name, board in zip(named, boards, strict=True) if name != board]:
        log.info("near copies count as one board, such as %s and %s", *joined[0])
    return [replace(example, board=board) for example, board in zip(examples, boards, strict=True)]


def extents_px(labelled: Labelled, kind: str) -> np.ndarray:
    """The width and height of each separate defect."""
    return cv2.connectedComponentsWithStats(labelled.where(kind).view(np.uint8))[2][1:, 2:4]


def teachable(
    examples: Sequence[Example], wanted: Collection[str], correctable: Collection[str], folder: Path
) -> list[str]:
    """The kinds with labels enough to be taught afresh. Those `wanted` need them, unless they are `correctable`."""
    defects = sum((example.defects for example in examples), Counter[str]())
    kinds, lacks = [], []
    for kind in sorted(wanted or defects):
        boards = len({example.board for example in examples if example.defects[kind]})
        if defects[kind] >= MIN_DEFECTS and boards >= MIN_BOARDS:
            kinds.append(kind)
        elif kind not in correctable:
            lacks.append(f"{kind} has {defects[kind]} labelled on {boards} board{'s' * (boards != 1)}")
    advice = f"a kind needs at least {MIN_DEFECTS} on {MIN_BOARDS} boards, and 30 on 10 boards is a good start"
    if len({example.board for example in examples}) == 1 < len(examples):
        advice += f"; by their names or their likeness, all these pictures show the one board {examples[0].board}"
    can_correct = correctable and (not lacks or defects.keys() & correctable)
    if not (kinds or can_correct) or (wanted and lacks):
        raise InputError(f"{folder}: {', '.join(lacks) or 'no defect is labelled'}; label more: {advice}")
    if lacks:
        log.warning("not taught: %s; %s", ", ".join(lacks), advice)
    return kinds


def hold_out(
    examples: Sequence[Example], kinds: Sequence[str], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Whole boards to learn from, and whole boards to keep back: about `share` of every kind."""
    if not share or len({example.board for example in examples}) < 2:
        return list(examples), []
    boards = defaultdict(list)
    for example in examples:
        boards[example.board].append(example)
    names = list(boards)
    runs = np.array_split(names, _RUNS if len(names) > 5 * _RUNS else len(names))
    groups = [[example for name in run for example in boards[name]] for run in runs]
    counts = np.array([np.sum([_counts(example, kinds) for example in group], axis=0) for group in groups])
    rng = np.random.default_rng(seed)
    size = min(max(round(share * len(groups)), 1), len(groups) - 1)

    def imbalance(held: np.ndarray) -> float:
        shares = counts[held].sum(0) / np.maximum(counts.sum(0), 1)
        return float(np.abs(shares - share).sum() + (shares == 0).sum() + _NONE_LEFT * (shares == 1).sum())

    held = min((rng.permutation(len(groups))[:size] for _ in range(_DRAWS)), key=imbalance)
    if imbalance(held) >= _NONE_LEFT:
        raise InputError(f"too few boards to hold out {share:.0%} and still learn every kind; lower --hold-out")
    learnt = [example for n, group in enumerate(groups) if n not in held for example in group]
    return learnt, [example for n in sorted(held) for example in groups[n]]


def _counts(example: Example, kinds: Sequence[str]) -> list[int]:
    return [int((example.labelled.mask == CLEAR).any()), *(example.defects[kind] for kind in kinds)]


def paste_on_clear_wood(examples: Sequence[Example], backgrounds: Sequence[Example]) -> list[Example]:
    """Each cut-out patch laid on a clear patch of `backgrounds`, so that it can be inspected as a picture is."""
    clear = [each.labelled.bgr for each in backgrounds if each.labelled.patch and not each.labelled.mask.any()]
    pictures = []
    for n, example in enumerate(examples):
        patch = example.labelled
        if patch.patch:
            rows, columns = _MARGIN_PX
            mask = cv2.copyMakeBorder(patch.mask, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=CLEAR)
            background = clear[n % len(clear)] if patch.mask.any() else patch.bgr
            height, width = mask.shape
            bgr = np.pad(background, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width]
            bgr[rows:-rows, columns:-columns] = patch.bgr
            example = replace(example, labelled=replace(patch, bgr=bgr.copy(), mask=mask, patch=False))
        pictures.append(example)
    return pictures
