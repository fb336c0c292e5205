"""A journal's boards as pictures in true proportion, each with a file of labels that LabelMe opens."""

from pathlib import Path
from typing import Any

import cv2
import msgspec

from edge.board import gaps_between
from edge.errors import InputError
from edge.files.saving import replacing
from edge.journal.corrections import read_corrections
from edge.journal.labels import CLEAR_WOOD, FaceLabels, LabelBox, board_name, labels_of
from edge.journal.store import Entry
from edge.journal.working_pictures import StoredFace, read_faces
from edge.labels.forms.labelme import CHECKED, SCALE_KEY, scanners_word
from edge.vision.evidence import PIXEL_MM

MM_PER_PX = PIXEL_MM[0]  # both ways
_LABELME_VERSION = "5.5.0"  # whose form the files have
_LONGEST_JPEG_PX = 65_500
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 95


def export_board(journal: Path, entry: Entry, folder: Path) -> list[Path]:
    """Gives the label files that it wrote. One that is there stays as it is, since someone may have worked on it."""
    corrections, written = read_corrections(journal, entry.number), []
    for face, stored in read_faces(journal, entry.number).items():
        path = folder / f"{board_name(entry.number, entry.record)}_{face}.json"
        if not path.exists():
            _write(path, stored, labels_of(entry.record, stored.layout, corrections))
            written.append(path)
    return written


def _write(path: Path, stored: StoredFace, labels: FaceLabels) -> None:
    (width, rows), stretch = stored.layout.size_px, PIXEL_MM[1] / MM_PER_PX
    bgr = cv2.resize(stored.bgr(), None, fx=1, fy=stretch, interpolation=cv2.INTER_CUBIC)
    picture = path.with_suffix(".jpg" if len(bgr) <= _LONGEST_JPEG_PX else ".png")
    done, data = cv2.imencode(picture.suffix, bgr, _JPEG if picture.suffix == ".jpg" else ())
    if not done:
        raise InputError(f"{picture}: a picture of {width}x{rows} pixels could not be made")
    picture.write_bytes(data.tobytes())
    fields = {
        "version": _LABELME_VERSION,
        "flags": {CHECKED: labels.rest_is_clear},
        "shapes": [_shape(box, stretch) for box in labels.boxes if _is_needed(box, labels)],
        "imagePath": picture.name,
        "imageData": None,
        "imageHeight": len(bgr),
        "imageWidth": width,
        SCALE_KEY: MM_PER_PX,
    }
    with replacing(path) as file:  # It comes last, so a board that has it is whole.
        file.write(msgspec.json.format(msgspec.json.encode(fields), indent=2).decode())


def _is_needed(box: LabelBox, labels: FaceLabels) -> bool:
    """A crack that is no crack may lie on a knot, which must not be called clear."""
    if box.label != CLEAR_WOOD:
        return True
    defects = (other for other in labels.boxes if other.label != CLEAR_WOOD)
    return not labels.rest_is_clear and all(max(gaps_between(box.box_px, other.box_px)) >= 0 for other in defects)


def _shape(box: LabelBox, stretch: float) -> dict[str, Any]:
    x0, y0, x1, y1 = box.box_px
    return {
        "label": box.label,
        "points": [[float(x0), round(y0 * stretch, 1)], [float(x1), round(y1 * stretch, 1)]],
        "group_id": None,
        "description": "" if box.confirmed else scanners_word(box.label),
        "shape_type": "rectangle",
        "flags": {},
    }
