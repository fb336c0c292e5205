"""Which pictures show one board, so that they are never on both sides of a hold-out."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.errors import InputError
from edge.files.spreadsheet import read_table
from edge.labels.contents import Contents, stem_of

_ROBOFLOW_ENDING = re.compile(r"([_-](jpe?g|png|bmp|tiff?|webp))?[._-]rf[._-][0-9a-z]{16,}", re.IGNORECASE)
_COPY_ENDING = re.compile(
    r"[ _-]+(copy|kopia|kopie|edited|aug(mented)?|[hv]?flip(ped)?|rot(ated)?|crop(ped)?)[ _-]?\d*$| ?\(\d+\)$"
)
_VIEW_ENDING = re.compile(r"(?<=\d)[_-]\d{1,3}$")  # board12_3 is a view of board12; IMG_0012 is a board of its own.
_SIDE = 16  # of a fingerprint
_ALIKE = 0.85  # the least correlation between the fingerprints of near copies
_ROWS_AT_ONCE = 256


def boards_by_name(contents: Contents) -> dict[Path, str]:
    """By boards.csv, or else by the pictures' own names."""
    listed: dict[str, str] = {}
    for path in contents.ending(".csv"):
        if path.name.lower() == "boards.csv":
            contents.taken.add(path)
            for place, (board, frames) in read_table(path, ("board", "frames")):
                for name in [frames] if contents.has_picture(frames) else re.findall(r"[^\s,;]+", frames):
                    if listed.setdefault(stem_of(name), board) != board:
                        raise InputError(f"{place}: {name} is also a frame of board {listed[stem_of(name)]}")
    originals = {stem_of(name): name for name in (_ROBOFLOW_ENDING.sub("", path.stem) for path in contents.pictures)}

    def board_of(path: Path) -> str:
        name = stem_of(_ROBOFLOW_ENDING.sub("", path.stem))
        # Only if the original is there: Windows also numbers quite different files as board (1), board (2).
        while (shorter := _COPY_ENDING.sub("", name)) != name and shorter in originals:
            name = shorter
        return listed.get(stem_of(path.name)) or listed.get(name) or _VIEW_ENDING.sub("", originals[name])

    return {path: board_of(path) for path in contents.pictures}


def fingerprint(bgr: np.ndarray) -> np.ndarray:
    """Much the same for a picture that is saved again, resized, or made lighter or darker."""
    small = cv2.resize(
        cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.float32), (_SIDE + 1,) * 2, None, 0, 0, cv2.INTER_AREA
    )
    # A difference both ways leaves out the board's edges and the lamp's fall, which all pictures from a rig share.
    detail = np.diff(np.diff(small, axis=0), axis=1)
    # The limit keeps a board's corners, or one knot, from outweighing the grain.
    detail = np.tanh(detail / max(float(np.quantile(np.abs(detail), 0.6)), 0.1))
    return detail / max(float(np.linalg.norm(detail)), 1.0)


def join_near_copies(boards: Sequence[str], fingerprints: Sequence[np.ndarray]) -> list[str]:
    """`boards`, with one name for all those that share a picture, even a mirrored or quarter-turned one."""
    joined = {board: board for board in boards}

    def root(board: str) -> str:
        while joined[board] != board:
            joined[board] = board = joined[joined[board]]
        return board

    prints = np.reshape(fingerprints, (-1, _SIDE, _SIDE))
    flat = prints.reshape(-1, _SIDE * _SIDE)
    for start in range(0, len(prints), _ROWS_AT_ONCE):
        some = prints[start : start + _ROWS_AT_ONCE]
        for view in (np.rot90(side, turns, (1, 2)) for side in (some, some.swapaxes(1, 2)) for turns in range(4)):
            likeness = np.abs(view.reshape(len(some), -1) @ flat[: start + len(some)].T)  # A mirror changes the sign.
            for row, other in zip(*np.nonzero(likeness > _ALIKE), strict=True):
                first, second = sorted((root(boards[start + row]), root(boards[other])))
                joined[second] = first
    return list(map(root, boards))
