"""The files in a labelled folder, and which picture each file of labels belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from edge.errors import InputError
from edge.images.listing import JPEG_SUFFIXES, SUFFIXES, pictures_among
from edge.labels.labelled import Labeller

# These may hold masks. They may also hold pictures of wood, each beside its own labels.
LABEL_FOLDER = re.compile(r"(mask|label|annotation|semantic[ _]?map|ground[ _]?truth)s?|gt|ann|segmentationclass(png)?")
_PICTURE_FOLDER = re.compile(r"(image|img|jpegimage)s?")
_BY_PRODUCT_FOLDER = re.compile(r"segmentationobject.*|.+visualization")  # of exports to Pascal VOC
_MASK_ENDING = re.compile(r"[_-](mask|segm)$")
_LIKELY_MASK_ENDING = re.compile(r"[_-](mask|segm?|gt|label)$")


class Found(NamedTuple):
    picture: Path | str  # only its name, if it is not there
    source: Path
    label: Labeller
    mm_per_px: float | None = None  # if the labels state it


def stem_of(name: str) -> str:
    """A picture's name as people and programs write it, without its folder and suffix."""
    stem, dot, suffix = (name := _folded(name).replace("\\", "/").rpartition("/")[2]).rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).lower()  # A Mac stores ä as two characters.


def _files_under(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    seen = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.lower().startswith((".", "__macosx")))
        yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


def _common_start(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = list(zip(ours, theirs, strict=False))
    return next((number for number, (a, b) in enumerate(pairs) if a != b), len(pairs))


class Contents:
    def __init__(self, root: Path) -> None:
        self.root, self.files = root, list(_files_under(root))
        self.taken: set[Path] = set()  # the files that a reader has made use of
        self.unread: dict[Path, str] = {}  # why a reader has left a file
        self._folders = {
            folder: tuple(map(_folded, folder.parts[len(root.parts) :])) for folder in {p.parent for p in self.files}
        }
        self._places = {
            folder: tuple(n for n in names if not LABEL_FOLDER.fullmatch(n) and not _PICTURE_FOLDER.fullmatch(n))
            for folder, names in self._folders.items()
        }
        images = pictures_among(self.files)
        self.masks = self._masks_among([path for path in images if not self._within(path, _BY_PRODUCT_FOLDER)])
        self.not_masks = [path for path in images if path not in self.masks]
        self.pictures = [path for path in self.not_masks if not self._within(path, _BY_PRODUCT_FOLDER)]
        self._by_place: dict[tuple[str, ...], Path] = {}
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_path = {(*self._folders[path.parent], _folded(path.stem)): path for path in self.pictures}
        for path in self.pictures:
            self._by_stem[_folded(path.stem)].append(path)
            if (twin := self._by_place.setdefault((*self.place(path), _folded(path.stem)), path)) != path:
                raise InputError(f"{path}: its labels could as well be those of {twin}; rename one")
        others = set(self.files).difference(self.pictures)
        self._in_place = {path.parent for path in others if self.in_place(path)}

    def _within(self, path: Path, folder_name: re.Pattern[str]) -> bool:
        return any(map(folder_name.fullmatch, self._folders[path.parent]))

    def _masks_among(self, images: list[Path]) -> dict[Path, str]:
        """Each with the stem of its picture."""
        wood = {_folded(path.stem) for path in images if not self._within(path, LABEL_FOLDER)}
        masks = {}
        for path in images:
            stem = stem_of(path.stem)
            bare = _LIKELY_MASK_ENDING.sub("", stem)
            certain = "masks" in self._folders[path.parent] or _MASK_ENDING.search(stem)
            apart = self._within(path, LABEL_FOLDER)
            likely = (apart and stem in wood) or (bare != stem and bare in wood)
            if certain or (likely and path.suffix.lower() not in JPEG_SUFFIXES):
                masks[path] = stem if apart and stem in wood else bare
        return masks

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def place(self, path: Path) -> tuple[str, ...]:
        """Its folders, without those that only keep pictures and labels apart."""
        return self._places[path.parent]

    def _stem(self, labels: Path) -> str:
        return self.masks.get(labels) or stem_of(labels.stem)

    def has_picture(self, name: str) -> bool:
        return stem_of(name) in self._by_stem

    def in_place(self, labels: Path, folders_up: int = 0) -> Path | None:
        """The picture of the same name in the same place."""
        place = self.place(labels)
        return self._by_place.get((*place[: len(place) - folders_up], self._stem(labels)))

    def picture_for(self, labels: Path) -> Path | None:
        """The picture of the same name. It may lie anywhere, if no file in that folder has its picture in place."""
        if labels.parent in self._in_place:
            return self.in_place(labels)
        return self._likeliest(self._folders[labels.parent], self._stem(labels), labels)

    def picture_named(self, name: str, source: Path) -> Path | None:
        """The picture that `source` calls `name`, perhaps by its path on another computer."""
        return self._likeliest(PureWindowsPath(_folded(name)).parts[:-1], stem_of(name), source)

    def _likeliest(self, folders: tuple[str, ...], stem: str, source: Path) -> Path | None:
        here = self._folders[source.parent]
        if exact := self._by_path.get((*here, *folders, stem)):
            return exact
        words = set(re.split(r"[\W_]+", _folded(source.stem)))  # instances_train.json is for the folder train

        def likeness(picture: Path) -> tuple[int, int, int]:
            its = self._folders[picture.parent]
            return _common_start(its[::-1], folders[::-1]), _common_start(its, here), len(words.intersection(its))

        first, second, *_ = *sorted(self._by_stem.get(stem, ()), key=likeness, reverse=True), None, None
        if first and second and likeness(first) == likeness(second):
            raise InputError(f"{source}: it could mean {first} or {second}, which have the same name; rename one")
        return first
