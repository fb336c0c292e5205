"""Finds the pictures in a labelled folder, and the labels that belong to each."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from edge.errors import InputError
from edge.files.spreadsheet import read_table
from edge.images import SUFFIXES
from edge.labels import masks, shapes
from edge.labels.labelled import CLEAR, Labelled, LabelledPicture, Legend

NAMES_HELP = "what the labels mean: 1=rot,2=crack for mask values, dry_knot=dead_knot to rename, or vsb for that set's"

Labellers = dict[Path, Callable[[np.ndarray], Labelled]]
_CLASS_FILES = ("data.yaml", "dataset.yaml", "classes.txt", "class_names.txt", "obj.names")
_SORTING_FOLDERS = {"images", "labels", "masks", "annotations"}
_MASK_ENDING = re.compile(r"[_-](mask|segm)$", re.IGNORECASE)
_VIEW_ENDING = re.compile(r"(?<=\d)[_-]\d{1,3}$")  # board12_3 is a view of board12; IMG_0012 is a board of its own.

log = logging.getLogger(__name__)


def read_labelled(folder: Path, names: str = "") -> list[LabelledPicture]:
    """The labelled pictures under `folder`, in the order of their names."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    contents = _LabelledFolder(folder, Legend(names))
    if not contents.pictures:
        raise InputError(f"{folder}: no pictures")
    forms = {
        "masks": contents.masks,
        "LabelMe or YOLO files": contents.drawings,
        "a CSV file of boxes": contents.boxes,
        "folders of patches": contents.patches,
    }
    for form, read in forms.items():
        if labellers := read():
            log.info("%s: %d pictures, labelled by %s", folder, len(labellers), form)
            break
    else:
        raise InputError(
            f"{folder}: no labels; it needs a masks folder, LabelMe or YOLO files named as the pictures are, "
            "a CSV of boxes, or a folder of patches for each kind and one named clear"
        )
    if unlabelled := [path for path in contents.pictures if path not in labellers]:
        log.warning("left out %d pictures that have no labels, such as %s", len(unlabelled), unlabelled[0])
    boards = contents.boards()
    return [
        LabelledPicture(path, boards.get(path.stem.lower(), _VIEW_ENDING.sub("", path.stem)), labellers[path])
        for path in sorted(labellers)
    ]


def _stem(name: str) -> str:
    """A picture's name in a table, with or without its folder and suffix."""
    path = PureWindowsPath(name.lower())
    return path.stem if path.suffix in SUFFIXES else path.name


def _patch(value: int, legend: Legend, bgr: np.ndarray) -> Labelled:
    return Labelled(bgr, np.full(bgr.shape[:2], value, np.uint8), legend.kinds, patch=True)


class _LabelledFolder:
    def __init__(self, folder: Path, legend: Legend) -> None:
        self.folder, self.legend = folder, legend
        self.files = sorted(
            path
            for path in folder.rglob("*")
            if path.is_file() and not any(part.startswith((".", "__macosx")) for part in self._parts(path))
        )
        images = self._ending(*SUFFIXES)
        self.pictures = [p for p in images if "masks" not in self._parts(p) and not _MASK_ENDING.search(p.stem)]
        self.mask_files = sorted(set(images) - set(self.pictures))
        self.by_key: dict[tuple[str, ...], Path] = {}
        for path in self.pictures:
            if (twin := self.by_key.setdefault(self._key(path), path)) != path:
                raise InputError(f"{path}: its labels could as well be those of {twin.name}; rename one")

    def _parts(self, path: Path) -> list[str]:
        return [part.lower() for part in path.parts[len(self.folder.parts) :]]

    def _ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def _key(self, path: Path) -> tuple[str, ...]:
        """The same for a picture and its labels, whether they lie side by side or in folders of their own."""
        folders = [part for part in self._parts(path)[:-1] if part not in _SORTING_FOLDERS]
        return (*folders, _MASK_ENDING.sub("", path.stem.lower()))

    def _paired(self, paths: list[Path]) -> dict[Path, Path]:
        return {self.by_key[key]: path for path in paths if (key := self._key(path)) in self.by_key}

    def _classes(self) -> list[str]:
        found = [path for name in _CLASS_FILES for path in self.files if path.name.lower() == name]
        return shapes.read_classes(found[0]) if found else []

    def masks(self) -> Labellers:
        if paired := self._paired(self.mask_files):
            values = masks.mask_values(self.legend, self._classes(), self.folder)
            return {key: partial(masks.from_mask, mask, values, self.legend) for key, mask in paired.items()}
        layers: dict[Path, dict[Path, int]] = defaultdict(dict)
        for mask in self.mask_files:
            if picture := self.by_key.get(self._key(mask.parent.parent / mask.name)):
                layers[picture][mask] = self.legend.value(mask.parent.name, mask.parent)
        if self.mask_files and not layers:
            raise InputError(f"{self.mask_files[0]}: no picture has this mask's name")
        return {key: partial(masks.from_kind_masks, paths, self.legend) for key, paths in layers.items()}

    def drawings(self) -> Labellers:
        paired = self._paired(self._ending(".json"))
        drawn = {picture: shapes.read_labelme(path, self.legend) for picture, path in paired.items()}
        if not drawn and (paired := self._paired(self._ending(".txt"))):
            classes = self._classes()
            drawn = {picture: shapes.read_yolo(path, classes, self.legend) for picture, path in paired.items()}
        return {picture: partial(shapes.from_drawing, drawing, self.legend) for picture, drawing in drawn.items()}

    def boxes(self) -> Labellers:
        tables = [path for path in self._ending(".csv") if path.name.lower() != "boards.csv"]
        if len(tables) > 1:
            raise InputError(f"{self.folder}: both {tables[0].name} and {tables[1].name} could hold the labels")
        drawn = shapes.read_boxes(tables[0], self.legend) if tables else {}
        by_stem = {_stem(name): drawing for name, drawing in drawn.items()}
        pictures = Counter(path.stem.lower() for path in self.pictures)
        if len(by_stem) < len(drawn) or any(pictures[stem] > 1 for stem in by_stem):
            raise InputError(f"{tables[0]}: pictures are told apart by name alone, and two have the same name")
        if absent := [stem for stem in by_stem if not pictures[stem]]:
            log.warning("%s names %d pictures that are not there, such as %s", tables[0].name, len(absent), absent[0])
        return {
            path: partial(shapes.from_drawing, by_stem[path.stem.lower()], self.legend)
            for path in self.pictures
            if path.stem.lower() in by_stem
        }

    def patches(self) -> Labellers:
        inside = [path for path in self.pictures if len(self._key(path)) > 1]
        values = {path: self.legend.value(path.parent.name, path.parent) for path in inside}
        if CLEAR not in values.values():
            return {}
        return {path: partial(_patch, value, self.legend) for path, value in values.items()}

    def boards(self) -> dict[str, str]:
        """Which board each picture shows, by boards.csv."""
        tables = [path for path in self.files if path.name.lower() == "boards.csv"]
        rows = [row for path in tables for _, row in read_table(path, ("board", "frames"))]
        return {_stem(name): board for board, frames in rows for name in frames.split()}
