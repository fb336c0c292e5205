"""Where the shipped cubes, weights and recipes are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it alongside.
TABLES = _PACKAGE / "tables" if (_PACKAGE / "tables").is_dir() else _PACKAGE.parent / "tables"


def find_table(name: str, folder: Path) -> Path:
    """The file that a recipe in `folder` names: its own if it has one, else the shipped one."""
    return TABLES / name if not (folder / name).exists() and (TABLES / name).exists() else folder / name
