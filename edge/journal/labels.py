"""A journal's corrections as labels. Wood is clear only where a person has said so."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.board import BoxPx, Face
from edge.errors import InputError
from edge.journal.corrections import Correction, corrected_boards, read_corrections
from edge.journal.store import journal_file, read_board
from edge.journal.working_pictures import Layout, read_face, read_layouts
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled, LabelledPicture
from edge.labels.legend import Legend
from edge.record import Record

CLEAR_WOOD = "clear"

log = logging.getLogger(__name__)


class LabelBox(NamedTuple):
    label: str  # a kind, or CLEAR_WOOD
    box_px: BoxPx
    confirmed: bool  # If not, it is only the node's word.


class FaceLabels(NamedTuple):
    boxes: list[LabelBox]
    rest_is_clear: bool


@dataclass(frozen=True, kw_only=True)
class JournalPicture(LabelledPicture):
    """Its `path` is only a name, under the journal's own."""

    number: int
    face: Face

    def read(self) -> Labelled:
        if not (stored := read_face(self.path.parent, self.number, self.face)):
            raise InputError(f"{self.path}: the journal no longer has this picture")
        return self.label(stored.bgr())


def read_corrected(path: Path, names: str = "") -> list[LabelledPicture]:
    """Each face that has a correction, oldest board first. `names` is as for a labelled folder."""
    file, legend = journal_file(path), Legend(names)
    pictures: list[LabelledPicture] = []
    for number in corrected_boards(file):
        if not (entry := read_board(file, number)):
            continue
        corrections = read_corrections(file, number)
        for face, layout in read_layouts(file, number).items():
            if any(correction.face is face for correction in corrections):
                labels = labels_of(entry.record, layout, corrections)
                values = [legend.value(box.label, file) if box.confirmed else UNKNOWN for box in labels.boxes]
                name = board_name(number, entry.record)
                label = partial(_painted, labels, values, legend)
                where = file / f"{name}_{face}"
                pictures.append(JournalPicture(where, name, label, layout.mm_per_px, number=number, face=face))
    if not pictures:
        raise InputError(f"{file}: no board has been corrected; correct some on the node's page, or export them")
    log.info("%s: %d pictures, labelled by corrections", file, len(pictures))
    legend.log_use(file)
    return pictures


def board_name(number: int, record: Record) -> str:
    """Ids come again when a controller restarts, so the number in the journal comes first."""
    return f"{number:06d}" + ("" if record.board_id is None else f"-id{record.board_id}")


def labels_of(record: Record, layout: Layout, corrections: Sequence[Correction]) -> FaceLabels:
    """The node's defects on one face, as the corrections leave them."""
    own = [correction for correction in corrections if correction.face is layout.face]
    rest_right = any(correction.says == "rest_right" for correction in own)
    said = {correction.defect: correction.kind or CLEAR_WOOD for correction in own}
    boxes = [
        LabelBox(said.get(index, defect.kind), box, rest_right or index in said)
        for index, defect in enumerate(record.defects)
        if (box := layout.box_of(defect))
    ]
    boxes += (LabelBox(each.kind, layout.within(each.box_px), True) for each in own if each.says == "missed")
    return FaceLabels(boxes, rest_right)


def _painted(labels: FaceLabels, values: Sequence[int], legend: Legend, bgr: np.ndarray) -> Labelled:
    mask = np.full(bgr.shape[:2], CLEAR if labels.rest_is_clear else UNKNOWN, np.uint8)

    def depth(pair: tuple[int, LabelBox]) -> tuple[bool, bool, int]:
        """Clear wood lies under all else, doubt under what is known, and a knot under the crack in it."""
        value, (_, (x0, y0, x1, y1), _) = pair
        return value != CLEAR, value != UNKNOWN, (x0 - x1) * (y1 - y0)

    for value, (_, (x0, y0, x1, y1), _) in sorted(zip(values, labels.boxes, strict=True), key=depth):
        mask[y0:y1, x0:x1] = value
    return Labelled(bgr, mask, legend.kinds, boxed=True, all_kinds=True)
