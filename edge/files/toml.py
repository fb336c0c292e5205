"""Reading the TOML files that people edit into checked structs."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from edge.errors import InputError

MAX_TOML_BYTES = 1_000_000
MAX_TOML_LINE = 1000  # The parser takes quadratic time over one long dotted key.

_HINTS = {
    r"=\s*\d+,\d": "write numbers with a decimal point, not a comma",
    r'"[^"]*\\': "write a path with / or between single quotes",
    "[\u201c-\u201e]": 'use plain " quotes',
    "\u00a0": "the line holds a no-break space; type it again",
}

Checked = TypeVar("Checked")


class Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A TOML table. `__post_init__` raises ValueError for values that cannot go together."""


def read_text(path: Path, max_bytes: int = MAX_TOML_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        excel = ', which Excel calls "CSV UTF-8"' if path.suffix.lower() == ".csv" else ""
        raise InputError(f"{path}: not UTF-8 text; save it again with the encoding UTF-8{excel}") from None


def parse_toml(path: Path, version: int = 1) -> dict[str, Any]:
    """The file's tables, without the `format` key that gives its version."""
    text = read_text(path)
    lines = text.split("\n")
    if long := [number for number, line in enumerate(lines, 1) if len(line) > MAX_TOML_LINE]:
        raise InputError(f"{path}: line {long[0]} is over {MAX_TOML_LINE} characters long")
    try:
        tables = tomllib.loads(text)
    except ValueError as error:
        place = re.search(r"line (\d+)", str(error))
        line = lines[int(place[1]) - 1] if place else lines[-1]
        hint = next((f"; {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    found = tables.pop("format", None)
    if found is None:
        raise InputError(f"{path}: needs the line `format = {version}` at its top")
    if found != version:
        raise InputError(f"{path}: has format {found!r}, and this sawline reads format {version}")
    return tables


def check(tables: object, kind: type[Checked], path: Path, where: str = "") -> Checked:
    """Convert `tables`, which stand at the dotted key `where` in the file."""
    try:
        return msgspec.convert(tables, kind)
    except msgspec.ValidationError as error:
        cause, _, inner = str(error).partition(" - at `$")
        key = (where + inner.removesuffix("`")).lstrip(".")
        cause = cause.replace("Object contains unknown field", "unknown key")
        cause = cause.replace("Object missing required field", "missing key")
        raise InputError(f"{path}: {key}: {cause}" if key else f"{path}: {cause}") from None


def read_toml(path: Path, kind: type[Checked], version: int = 1) -> Checked:
    return check(parse_toml(path, version), kind, path)
