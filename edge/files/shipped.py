"""Where the shipped cubes, weights and recipes are."""

import os
from pathlib import Path

_ALWAYS_SHIPPED = "shipped:"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it alongside.
TABLES = _PACKAGE / "tables" if (_PACKAGE / "tables").is_dir() else _PACKAGE.parent / "tables"


def find_table(name: str, folder: Path) -> Path:
    """The file that a recipe in `folder` names: its own if it has one, else the shipped one.

    `shipped:NAME` is always the shipped one. The path is resolved, so that it is the same however two recipes spell it.
    """
    is_shipped = name.startswith(_ALWAYS_SHIPPED) or (not (folder / name).exists() and (TABLES / name).exists())
    name = name.removeprefix(_ALWAYS_SHIPPED)
    return Path(os.path.realpath((TABLES if is_shipped else folder) / name))  # `resolve` raises on a loop of links.
