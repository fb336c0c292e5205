"""Which unchecked boards a person's word would teach most."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from edge.board import Face, Scale, Travel
from edge.errors import InputError
from edge.journal.store import read_board
from edge.journal.working_pictures import kept_boards, read_face, read_layouts
from edge.kinds import ANY_DEFECT, HARMLESS, KNOTS
from edge.recipe import Recipe
from edge.vision.evidence import CELL_MM, Evidence
from edge.vision.inspector import Inspector
from edge.vision.weights import EVEN_LEVEL, LOGIT_STEPS

MOST_LOOKED_AT = 100  # boards
_CHANCE = 1 / (1 + np.exp((EVEN_LEVEL - np.arange(256)) / LOGIT_STEPS))
_DOUBT = (4 * _CHANCE * (1 - _CHANCE) * (np.abs(_CHANCE - 0.5) < 0.45) * 255).astype(np.uint8)
_WIDER_THAN_A_RIM = np.ones((2, 3), np.uint8)  # Every defect has a rim of doubtful cells.


class Unchecked(NamedTuple):
    name: str
    read: Callable[[], tuple[np.ndarray, Scale, Travel]]


class Suggestion(NamedTuple):
    name: str
    kind: str  # that is most in doubt there


def unchecked_in_journal(path: Path) -> Iterator[Unchecked]:
    """The faces of the boards that the node was least sure of, and of the latest."""
    boards = [board for board in kept_boards(path) if not board.corrected]
    least_sure = sorted(boards, key=lambda board: (not board.refused, board.doubt))[-MOST_LOOKED_AT // 2 :]
    for number in sorted({board.number for board in (*least_sure, *boards[-MOST_LOOKED_AT // 2 :])}):
        if entry := read_board(path, number):
            name = f"number {number} of the journal"
            name = name if entry.record.board_id is None else f"board {entry.record.board_id} ({name})"
            for face in read_layouts(path, number):
                yield Unchecked(
                    name if face is Face.TOP else f"{name}, {face} face", partial(_face, path, number, face)
                )


def _face(path: Path, number: int, face: Face) -> tuple[np.ndarray, Scale, Travel]:
    if not (stored := read_face(path, number, face)):
        raise InputError(f"{path}: the journal no longer has the picture of number {number}")
    return stored.bgr(), stored.layout.mm_per_px, "down"


def suggest(pictures: Sequence[Unchecked], recipe: Recipe, count: int) -> list[Suggestion]:
    """The best first. Doubt about a kind counts for less once a suggested board shows it, so that the boards differ."""
    doubts, inspector_at = {}, lru_cache(4)(partial(Inspector, recipe=recipe))
    for picture in tqdm(pictures, desc="choosing boards", unit="picture", leave=False, disable=None):
        try:
            bgr, scale, travel = picture.read()
            inspector = inspector_at(scale, travel=travel)
            if inspector.inspect(bgr).length_mm:
                doubts[picture.name] = doubts_mm2(inspector.pipeline.evidence())
        except InputError:  # A node may drop a picture at any time, and a suggestion is not worth stopping for.
            continue
    kinds = sorted({kind for each in doubts.values() for kind in each})
    table = np.reshape([[each.get(kind, 0.0) for kind in kinds] for each in doubts.values()], (len(doubts), len(kinds)))
    names, shown, chosen = list(doubts), np.zeros(len(kinds)), list[Suggestion]()
    while len(chosen) < count and table.any():
        gains = np.sqrt(shown + table) - np.sqrt(shown)
        best = int(gains.sum(axis=1).argmax())
        chosen.append(Suggestion(names[best], kinds[int(table[best].argmax())]))
        shown, table[best] = shown + table[best], 0
    return chosen


def doubts_mm2(evidence: Evidence) -> dict[str, float]:
    """For each output, the area on which the network can say neither yes nor no."""
    found = {}
    for answers in evidence.networks.values():
        for n, output in enumerate(answers.outputs):
            if output not in (ANY_DEFECT, HARMLESS, *KNOTS) and answers.peaks[n] >= _DOUBT.nonzero()[0][0]:
                doubt = cv2.erode(cv2.LUT(answers.values[..., n], _DOUBT) * evidence.face, _WIDER_THAN_A_RIM)
                found[output] = float(doubt.sum()) / 255 * CELL_MM[0] * CELL_MM[1]
    return found
