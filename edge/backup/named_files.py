"""The files that a node's settings name, and those that they name in turn."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.files.toml import parse_toml, read_text

ELSEWHERE = "elsewhere"  # the folder for files that do not lie beside the settings, or below them
_NOT_FILES = {"stage", "state", "source", "port", "encoder", "photocell", "chip"}  # keys of recordings and devices
_NOT_FILES |= {"password_file", "user", "host", "topic"}  # A password's file may be named after any of these.


def named_files(settings_path: Path, also: Sequence[Path] = ()) -> dict[PurePosixPath, bytes]:
    """Their contents, by their place in a folder that stands alone. A path that would not hold there is changed."""
    waiting = [_plain(path) for path in (settings_path, *also) if path.is_file()]
    folder, files = waiting[0].parent, {}

    def place(path: Path) -> PurePosixPath:
        inside = path.is_relative_to(folder)
        return PurePosixPath(*path.relative_to(folder).parts) if inside else PurePosixPath(ELSEWHERE, *path.parts[1:])

    while waiting:
        path = waiting.pop()
        if place(path) in files:
            continue
        files[place(path)] = path.read_bytes()
        if path.suffix.lower() != ".toml" and path != _plain(settings_path):
            continue
        # A recipe's own table takes the place of a shipped one with its name, though the recipe may not name it.
        tables = (path.parent / table.name for table in TABLES.iterdir() if table.suffix != ".md")
        waiting += filter(Path.is_file, tables)
        text = read_text(path)
        for name in set(_strings(parse_toml(path))):
            if os.path.isfile(named := _plain(path.parent / name)):  # noqa: PTH113 - Path's raises for a long name.
                waiting.append(named)
                moved = Path(os.path.relpath(place(named), place(path).parent))
                if moved != Path(os.path.normpath(name)):
                    text = with_string_changed(text, name, moved.as_posix(), path)
                    files[place(path)] = text.encode()
    return files


def with_string_changed(toml: str, old: str, new: str, path: Path, key: str = "") -> str:
    """Changes the value wherever it stands, or only after `key`, and keeps the comments and the layout."""
    before = rf"^\s*{key}\s*=\s*" if key else ""
    quoted = "|".join(map(re.escape, (json.dumps(old, ensure_ascii=False), f"'{old}'")))
    value = json.dumps(new, ensure_ascii=False)
    changed, count = re.subn(f"({before})(?:{quoted})", lambda found: found[1] + value, toml, flags=re.MULTILINE)
    if not count:
        raise InputError(f"{path}: write the path {old} between plain quotes, with no escapes")
    return changed


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _NOT_FILES])


def _plain(path: Path) -> Path:
    """Absolute, and with no `..`. A link keeps its own name, which is the one that the settings use."""
    return Path(os.path.normpath(path.absolute()))
