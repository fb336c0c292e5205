"""The boards that `sawline simulate` carries: pictures from files, or rendered ones."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.board import MAX_LENGTH_MM, MAX_VIEW_MM, BoxPx, Face, Scale, Travel, View
from edge.errors import InputError
from edge.files.toml import check
from edge.images import read_image
from edge.journal.picture import thumbnail, wood_alone
from edge.record import Record
from edge.scan.settings import CameraSettings
from edge.simulator.line import InputBoard, Outcome
from edge.simulator.virtual_node import moved
from edge.synthetic.faces import render_faces
from edge.synthetic.hardwood import render_hardwood
from edge.synthetic.softwood import RenderedBoard, render_board
from edge.turning import box_in_picture, upright

LEAST_WIDTH_PX = 16


class Source(NamedTuple):
    """A picture that the last node is shown, as its owner knows it."""

    name: str
    bgr: np.ndarray
    travel: Travel = "down"

    def own_box(self, box: BoxPx) -> BoxPx:
        height, width = self.bgr.shape[:2]
        return box_in_picture(
            box, (height, width) if self.travel in ("left", "right") else (width, height), self.travel
        )


class Sources(dict[Face, Source]):
    """Those of one board."""

    def own(self, record: Record) -> Record:
        """`record`, with its pixels those of these pictures, and no time of day to make two runs differ."""
        top = self[Face.TOP]
        turned = moved(record, lambda box, face: self[face].own_box(box), top.bgr.shape[1::-1])
        views = tuple(replace(view, source=self[view.face].name) for view in turned.views)
        return replace(turned, source=top.name, travel=top.travel, time_s=0, views=views)

    def drawn(self, own: Record, outcome: Outcome) -> tuple[bytes, Record]:
        """A thumbnail, and the record to draw on it. That has the bottom face too, if the node before saw it."""
        others = {view.face: wood_alone(self[view.face].bgr, view.board_px, own.travel) for view in own.views}
        before = outcome.records[0]
        if len(outcome.records) > 1 and Face.BOTTOM not in others and before.width_mm:
            others[Face.BOTTOM] = wood_alone(outcome.given.faces[0], before.board_px, "down")
            own = replace(own, views=(*own.views, View(Face.BOTTOM, before.status, own.length_mm, before.width_mm)))
        return thumbnail(self[Face.TOP].bgr, own, others=others), own


def rendered(
    count: int, seed: int, opposite: bool, hardwood: bool, others: Collection[Face] = (), thickness_mm: float = 0.0
) -> Iterator[InputBoard]:
    """`opposite` adds a picture for a node before the last, and `others` are the last one's other cameras."""

    def render(seed: int, **size_mm: Any) -> RenderedBoard:
        return render_hardwood(seed, **size_mm)[0] if hardwood else render_board(seed, **size_mm)

    for number in range(1, count + 1):
        board_seed, name = 2 * (seed * 1_000_003 + number), f"rendered-{seed}-{number}"
        boards = render_faces(board_seed, thickness_mm=thickness_mm) if others else {Face.TOP: render(board_seed)}
        top, for_nodes = boards[Face.TOP], [boards[Face.TOP].bgr]
        if opposite:
            behind = boards.get(Face.BOTTOM) or render(board_seed + 1, length_mm=top.length_mm, width_mm=top.width_mm)
            for_nodes.insert(0, behind.bgr)
        sources = Sources({face: Source(name, boards[face].bgr) for face in (Face.TOP, *others)})
        yield InputBoard(for_nodes, top.mm_per_px, sources, {face: boards[face].bgr for face in others})


def from_files(
    boards: Iterable[tuple[Path | None, Mapping[Face, Path]]],
    travel: Travel,
    scale_of: Callable[[np.ndarray, Path], Scale],
    complain: Callable[[InputError], None],
) -> Iterator[InputBoard]:
    """Each board is a picture for the node before the last, if any, and the last one's. A bad board is left out."""

    def turned(bgr: np.ndarray, path: Path) -> np.ndarray:
        face = np.ascontiguousarray(upright(bgr, travel))
        _check_size(face, mm_per_px, path)
        return face

    for opposite, paths in boards:
        try:
            sources = Sources({face: Source(str(path), read_image(path), travel) for face, path in paths.items()})
            mm_per_px = scale_of(sources[Face.TOP].bgr, paths[Face.TOP])
            pictures = {face: turned(sources[face].bgr, path) for face, path in paths.items()}
            for_nodes = [*([turned(read_image(opposite), opposite)] if opposite else []), pictures.pop(Face.TOP)]
        except InputError as error:
            complain(error)
        else:
            yield InputBoard(for_nodes, mm_per_px, sources, pictures)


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
