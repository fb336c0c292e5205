"""Reads a labelled folder: finds the form of its labels, and the labels of each picture."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from edge.board import Face
from edge.errors import InputError
from edge.images.listing import some_names
from edge.labels.boards import boards_by_name
from edge.labels.contents import Contents, Found
from edge.labels.forms import box_table, coco, labelme, masks, patches, voc, yolo
from edge.labels.labelled import LabelledPicture
from edge.labels.legend import Legend


class _Form(NamedTuple):
    title: str
    read: Callable[[Contents, Legend], Iterable[Found]]


FORMS = {
    "masks": _Form("masks", masks.read),
    "labelme": _Form("LabelMe files", labelme.read),
    "coco": _Form("COCO", coco.read),
    "voc": _Form("Pascal VOC", voc.read),
    "yolo": _Form("YOLO files", yolo.read),
    "csv": _Form("a CSV file of boxes", box_table.read),
    "patches": _Form("folders of patches", patches.read),
}
_MAY_HOLD_LABELS = (".json", ".xml", ".csv")

log = logging.getLogger(__name__)


def read_labelled(folder: Path, names: str = "", form: str | None = None) -> list[LabelledPicture]:
    """The labelled pictures under `folder`, in the order of their names. With `form`, other forms are not read."""
    return read_folder(folder, names, form)[0]


def read_folder(folder: Path, names: str, form: str | None) -> tuple[list[LabelledPicture], list[Path]]:
    """As `read_labelled`, and then the pictures that have no labels."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    legend, contents = Legend(names), Contents(folder)
    if not contents.pictures:
        raise InputError(f"{folder}: no pictures")
    boards = boards_by_name(contents)
    labels = _read_forms([form] if form else [name for name in FORMS if name != "patches"], contents, legend)
    if not labels and not form:  # Any folder looks like one of patches, so that is the last resort.
        labels = _read_forms(["patches"], contents, legend)
    unread = [path for path in contents.ending(*_MAY_HOLD_LABELS) if path not in contents.taken]
    if not labels:
        raise InputError(_no_labels(folder, form, [contents.unread.get(path) or _unknown(path) for path in unread]))

    for name, count in Counter(name for name, _ in labels.values()).items():
        log.info("%s: %d pictures, labelled by %s", folder, count, FORMS[name].title)
    if unread and not form:
        log.warning("%s", contents.unread.get(unread[0]) or _unknown(unread[0]))
        if unread[1:]:
            log.warning("not read as labels either: %s", some_names(unread[1:]))
    if unlabelled := [path for path in contents.not_masks if path not in labels]:
        log.warning("left out %d pictures that have no labels, such as %s", len(unlabelled), unlabelled[0])
    legend.log_use(folder)
    pictures = [_picture(path, boards[path], labels[path][1]) for path in sorted(labels)]
    return pictures, [path for path in contents.pictures if path not in labels]


def _picture(path: Path, board: str, found: Found) -> LabelledPicture:
    if not found.mm_per_px:
        return LabelledPicture(path, board, found.label)
    # It was exported. Its faces are one board, which is named as it is in the journal.
    name, _, face = path.stem.rpartition("_")
    return LabelledPicture(path, name if face in list(Face) else board, found.label, (found.mm_per_px,) * 2)


def _read_forms(forms: list[str], contents: Contents, legend: Legend) -> dict[Path, tuple[str, Found]]:
    """Each picture's form and labels. Forms may be mixed, as long as no picture has two."""
    labels: dict[Path, tuple[str, Found]] = {}
    problems, absent = [], []
    for form in forms:
        try:
            all_found = list(FORMS[form].read(contents, legend))
        except InputError as problem:
            problems.append(problem)
            continue
        for found in all_found:
            if isinstance(found.picture, str):
                absent.append(f"{found.picture}, in {found.source}")
            elif found.picture not in labels:
                labels[found.picture] = form, found
            else:
                other_form, other = labels[found.picture]
                advice = "keep one" if other_form == form else f"choose with --labels {other_form} or --labels {form}"
                raise InputError(f"{found.picture}: it has labels in both {other.source} and {found.source}; {advice}")
    if problems:
        sound = next((form for form, _ in labels.values()), None)
        hint = f". To read only the {FORMS[sound].title}, give --labels {sound}" if sound else ""
        raise InputError(f"{problems[0]}{hint}")
    if absent and not labels:
        raise InputError(f"{contents.root}: the labels are for pictures that are not there, such as {absent[0]}")
    if absent:
        log.warning("%d labelled pictures are not there, such as %s", len(absent), absent[0])
    return labels


def _unknown(path: Path) -> str:
    return f"{path}: not a LabelMe, COCO or Pascal VOC file; if it holds labels, export them in one of these forms"


def _no_labels(folder: Path, form: str | None, reasons: list[str]) -> str:
    if form:
        return f"{folder}: no labels in the form that --labels {form} asks for"
    if reasons:
        return f"{folder}: no labels; {reasons[0]}"
    return (
        f"{folder}: no labels; it needs masks, LabelMe, Pascal VOC or YOLO files named as the pictures are, "
        "a COCO file, a CSV of boxes, or a folder of patches for each kind and one named clear"
    )
