"""Lists of classes, which name the numbers in masks and YOLO files, and which files each list belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

import msgspec
import yaml

from edge.errors import InputError
from edge.files.spreadsheet import read_table
from edge.files.toml import read_text
from edge.labels.contents import Contents
from edge.labels.legend import plain

Classes = dict[str, str]  # names by number, or by a mask's colour as #rrggbb
_LIST_NAME = re.compile(r"(classes|class_names|labels|labelmap)\.txt|_classes\.csv|.+\.(names|labels|ya?ml)")
_NUMBERED_LINE = re.compile(r"([0-9]{1,7})\s*[\s:=,;]\s*(\S.*)")
_CVAT_LINE = re.compile(r"([^:]+):(\d{1,3}),(\d{1,3}),(\d{1,3}):.*")


def is_class_list(path: Path) -> bool:
    return bool(_LIST_NAME.fullmatch(path.name.lower()))


class ClassLists:
    """A list holds for the folder that it lies in. One that lies apart, as in config/, holds for the folder above."""

    def __init__(self, contents: Contents, label_files: Iterable[Path]) -> None:
        self._contents = contents
        self._by_place: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._read: dict[Path, Classes] = {}
        self._above: list[Path] | None = None
        places = {contents.place(path) for path in (*contents.pictures, *label_files)}
        in_use = {place[:depth] for place in places for depth in range(len(place) + 1)}
        for path in filter(is_class_list, contents.files):
            place = contents.place(path)
            while place not in in_use:
                place = place[:-1]
            self._by_place[place].append(path)
            contents.taken.add(path)

    def of(self, labels: Path, picture: Path) -> tuple[Path, Classes] | None:
        """The nearest list to these labels."""
        places = self._contents.place(labels), self._contents.place(picture)
        for depth in range(max(map(len, places)), -1, -1):
            paths = [path for place in places if len(place) >= depth for path in self._by_place.get(place[:depth], ())]
            if found := self._agreed(paths):
                return found
        if self._above is None:  # YOLO's data.yaml lies above the folders train and valid, and names them.
            root = self._contents.root.resolve()
            self._above = [path for path in sorted(root.parent.glob("data*.y*ml")) if _has_split(path, root.name)]
        return self._agreed(self._above)

    def _agreed(self, paths: list[Path]) -> tuple[Path, Classes] | None:
        self._read |= {path: _read_classes(path) for path in paths if path not in self._read}
        lists = [(path, self._read[path]) for path in paths if self._read[path]]
        for path, classes in lists[1:]:
            first, theirs = lists[0]
            if classes == theirs:
                continue
            for key in classes:
                if key in theirs and plain(classes[key]) != plain(theirs[key]):
                    raise InputError(
                        f"{path}: class {key} is {classes[key]} here, but {theirs[key]} in {first}; "
                        "remove the list that does not belong to these labels"
                    )
        return max(lists, key=lambda pair: len(pair[1]), default=None)


def _read_classes(path: Path) -> Classes:
    if path.suffix.lower() in (".yaml", ".yml"):
        return _yaml_classes(path)
    if path.suffix.lower() == ".csv":  # Roboflow's, beside its masks
        return {plain(value): name for _, (value, name) in read_table(path, ("pixel_value", "class"))}
    lines = [line.strip() for line in read_text(path).strip().splitlines()]
    lines = [line for line in lines if line != "__ignore__" and not line.startswith("#")]
    written = list(filter(None, lines))
    if all(map(_NUMBERED_LINE.fullmatch, written)):
        return {plain(line[1]): line[2] for line in map(_NUMBERED_LINE.fullmatch, written) if line}
    if all(map(_CVAT_LINE.fullmatch, written)):
        rows = [line.groups() for line in map(_CVAT_LINE.fullmatch, written) if line]
        colours = {"#" + "".join(f"{int(part):02x}" for part in colour): name for name, *colour in rows}
        return {str(number): row[0] for number, row in enumerate(rows)} | colours
    if "" in lines:
        raise InputError(f"{path}: an empty line between the names may or may not stand for a class; remove it")
    return {str(number): name for number, name in enumerate(lines)}


def _yaml(path: Path) -> dict[str, object]:
    """Nothing, for the settings that training programs leave in such folders."""
    text = read_text(path)
    if not re.search(r"\b(names|nc)[\"']?\s*:", text):
        return {}
    try:
        return msgspec.convert(yaml.load(text, yaml.BaseLoader), dict[str, object])
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def _yaml_classes(path: Path) -> Classes:
    if not {"names", "nc"} & (keys := _yaml(path)).keys():
        return {}
    try:
        names = msgspec.convert(keys.get("names"), list[str] | dict[str, str])
    except msgspec.ValidationError:
        raise InputError(f"{path}: it needs `names:`, a list of the classes from 0 on") from None
    return {plain(str(key)): name for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}


def _has_split(path: Path, folder_name: str) -> bool:
    splits = map(_yaml(path).get, ("train", "val", "test"))
    return any(isinstance(split, str) and folder_name in PureWindowsPath(split).parts for split in splits)
