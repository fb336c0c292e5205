"""What a backup holds, and under which names."""

from pathlib import Path
from typing import Literal

import msgspec

MANIFEST = "backup.json"
SETTINGS, STATE = "settings", "state"  # its two folders
STATE_SUFFIXES = (".json", ".jsonl", ".sqlite", ".recipe")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    stage: str
    settings: str  # the name of the settings file
    files: tuple[str, ...]


def state_files(folder: Path) -> list[Path]:
    """All but the journals that were set aside as damaged."""
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in found if path.suffix in STATE_SUFFIXES and not path.name.startswith("damaged-")]
