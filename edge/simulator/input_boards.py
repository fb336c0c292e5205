"""The boards that `sawline simulate` carries: pictures from files, or rendered ones."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.board import MAX_LENGTH_MM, MAX_VIEW_MM, Scale, Travel
from edge.errors import InputError
from edge.files.toml import check
from edge.images import read_image
from edge.record import Record
from edge.scan.settings import CameraSettings
from edge.simulator.line import InputBoard
from edge.simulator.virtual_node import moved
from edge.synthetic.hardwood import render_hardwood
from edge.synthetic.softwood import RenderedBoard, render_board
from edge.turning import box_in_picture, upright

LEAST_WIDTH_PX = 16


class Source(NamedTuple):
    """The picture that the last node is shown, as its owner knows it."""

    name: str
    bgr: np.ndarray
    travel: Travel = "down"

    def own(self, record: Record) -> Record:
        """`record`, with its pixels those of this picture, and no time of day to make two runs differ."""
        size_px = record.size_px
        turned = moved(record, lambda box: box_in_picture(box, size_px, self.travel), self.bgr.shape[1::-1])
        return replace(turned, source=self.name, travel=self.travel, time_s=0)


def rendered(count: int, seed: int, both_faces: bool, hardwood: bool) -> Iterator[InputBoard]:
    def render(seed: int, **size_mm: Any) -> RenderedBoard:
        return render_hardwood(seed, **size_mm)[0] if hardwood else render_board(seed, **size_mm)

    for number in range(1, count + 1):
        board_seed = 2 * (seed * 1_000_003 + number)
        board = render(board_seed)
        faces = [board.bgr]
        if both_faces:
            faces.insert(0, render(board_seed + 1, length_mm=board.length_mm, width_mm=board.width_mm).bgr)
        yield InputBoard(faces, board.mm_per_px, Source(f"rendered-{seed}-{number}", board.bgr))


def from_files(
    boards: Sequence[Sequence[Path]],
    travel: Travel,
    scale_of: Callable[[np.ndarray, Path], Scale],
    complain: Callable[[InputError], None],
) -> Iterator[InputBoard]:
    """Each board is its pictures in the order that nodes see them. A bad one is complained of, and left out."""
    for paths in boards:
        try:
            pictures = [read_image(path) for path in paths]
            mm_per_px = scale_of(pictures[-1], paths[-1])
            faces = [np.ascontiguousarray(upright(picture, travel)) for picture in pictures]
            for face, path in zip(faces, paths, strict=True):
                _check_size(face, mm_per_px, path)
        except InputError as error:
            complain(error)
        else:
            yield InputBoard(faces, mm_per_px, Source(str(paths[-1]), pictures[-1], travel))


def _check_size(face: np.ndarray, mm_per_px: Scale, path: Path) -> None:
    check({"mm_per_px": mm_per_px}, CameraSettings, path)
    if face.shape[1] < LEAST_WIDTH_PX:
        raise InputError(f"{path}: {face.shape[1]} pixels across, and a camera has at least {LEAST_WIDTH_PX}")
    across_mm, along_mm = face.shape[1] * mm_per_px[0], len(face) * mm_per_px[1]
    if across_mm > MAX_VIEW_MM or along_mm > MAX_LENGTH_MM:
        raise InputError(
            f"{path}: {across_mm:.0f} mm across and {along_mm:.0f} mm long at this scale, and the limits are "
            f"{MAX_VIEW_MM} and {MAX_LENGTH_MM} mm; check the scale and the direction of travel"
        )
