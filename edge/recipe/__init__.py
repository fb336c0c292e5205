"""A recipe: one TOML file that says what to look for, how to grade it and how to cut."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace

from edge.board import Scale
from edge.cutting.limits import Limit
from edge.cutting.mistakes import mistakes
from edge.cutting.rules import Rules
from edge.cutting.saws import SAWS
from edge.cutting.sizes import Amount
from edge.errors import InputError
from edge.files.shipped import TABLES, find_table
from edge.files.toml import Table, check, parse_toml
from edge.kinds import BLEMISH, NAME_RULE, is_kind_name, kind_named
from edge.recipe.blemish_limit import fit_blemish_limit
from edge.recipe.detectors import AnyDetector, CellsSettings
from edge.recipe.surface import Surface

SHIPPED = TABLES / "recipes"
MAX_EXTENDS = 8

_Millimetres = Annotated[float, msgspec.Meta(gt=0, le=100)]


class _Ancestry(Table, frozen=True):
    extends: str = ""
    without: tuple[str, ...] = ()


class _RecipeFile(Rules, frozen=True, kw_only=True):
    detect: dict[str, AnyDetector] = {}  # noqa: RUF012 - msgspec copies it
    unchecked: tuple[str, ...] = ()  # kinds with a limit, which the author knows that this node does not look for
    coarsest_mm_per_px: tuple[_Millimetres, _Millimetres] = (0.7, 1.5)
    surface: Surface = msgspec.field(default_factory=Surface)


class Recipe(_RecipeFile, frozen=True, kw_only=True):
    name: str
    version: str  # a digest of every setting and table, but not of comments or layout
    detectors_version: str  # the same, of only what an inspection depends on
    folder: Path
    files: tuple[Path, ...]  # its own, and then all others that it was made from

    def networks(self) -> dict[str, Path]:
        """The network files that its detectors use, by the names that they give them."""
        names = {name for detector in self.detect.values() for name in detector.networks()}
        return {name: find_table(name, self.folder) for name in sorted(names)}

    def traced_kinds(self) -> frozenset[str]:
        """The kinds that are cracks, whatever the mill calls them."""
        return frozenset(
            kind
            for kind, detector in self.detect.items()
            if (detector.applied_to(kind) if isinstance(detector, CellsSettings) else kind_named(kind)).trace
        )

    def is_too_coarse(self, mm_per_px: Scale) -> bool:
        return any(mm > most_mm for mm, most_mm in zip(mm_per_px, self.coarsest_mm_per_px, strict=True))

    def with_saw(self, kind: str, **keys: Any) -> "Recipe":
        """`keys` take the place of those in [saw]."""
        try:
            settings: dict[str, Any] = asdict(self.saw) | keys
            saw = SAWS[kind](**settings)
            changed: dict[str, Any] = {"saw": saw, "version": _digest(self.version.encode(), msgspec.json.encode(saw))}
            return self if saw == self.saw else Recipe(**asdict(self) | changed)
        except ValueError as error:
            raise InputError(f"recipe {self.name}: {error}") from None


def load_recipe(recipe: str | Path | Recipe, folder: Path = Path()) -> Recipe:
    """Load a shipped recipe by its name, or a file by its path from `folder`."""
    if isinstance(recipe, Recipe):
        return recipe
    path = _find(recipe, folder)
    files: list[Path] = []
    tables = _inherit(path, files)
    # msgspec does not say under which key of a dict it met an error, so those are checked one by one first.
    for section, kind in (("limits", Limit), ("detect", AnyDetector), ("grades", Amount)):
        for key, table in check(tables.get(section, {}), dict, path, section).items():
            check(table, kind, path, f"{section}.{key}")  # type: ignore[arg-type]
    tables["saw"] = {"kind": "crosscut"} | check(tables.get("saw", {}), dict, path, "saw")
    file = check(tables, _RecipeFile, path)
    if mistake := next(mistakes(file), None):
        raise InputError(f"{path}: {mistake}")
    _check_kinds(file, path)
    file = replace(file, unchecked=tuple(kind for kind in file.unchecked if kind not in file.detect))
    names = sorted({name for detector in file.detect.values() for name in detector.tables()})
    table_files = [find_table(name, path.parent) for name in names]
    try:
        contents = [table.read_bytes() for table in table_files]
    except OSError as error:
        raise InputError(f"{path}: table {error.filename}: {error.strerror}") from None
    version = _digest(msgspec.json.encode(file), *contents)
    name = path.stem.encode(errors="replace").decode()  # A file's name may hold bytes that no journal can store.
    detectors = _digest(msgspec.json.encode((file.detect, file.surface, file.coarsest_mm_per_px)), *contents)
    made_from: dict[str, Any] = {"folder": path.parent, "files": (*files, *table_files)}
    return Recipe(**asdict(file), name=name, version=version, detectors_version=detectors, **made_from)


def _find(recipe: str | Path, folder: Path, where: str = "") -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    if isinstance(recipe, str) and recipe in shipped:
        return shipped[recipe]
    if (inside := folder / recipe / f"{Path(recipe).name}.toml").is_file():  # as `sawline teach` leaves it
        raise InputError(f"{where}{folder / recipe} is a folder; name the recipe in it, {inside}")
    if not (folder / recipe).is_file():
        raise InputError(f"{where}{folder / recipe}: no such recipe file; the shipped recipes are {', '.join(shipped)}")
    return folder / recipe


def _inherit(path: Path, files: list[Path]) -> dict[str, Any]:
    """The file's tables laid over those of the recipe that it extends. Each file that is read is added to `files`."""
    files.append(path)
    tables = parse_toml(path)
    ancestry = check({key: tables.pop(key) for key in _Ancestry.__struct_fields__ if key in tables}, _Ancestry, path)
    inherited = {}
    if ancestry.extends:
        parent = _find(ancestry.extends, path.parent, f"{path}: extends: ")
        if parent.parent not in (SHIPPED, path.parent):  # Its tables would be looked for in the wrong folder.
            raise InputError(f"{path}: extends: name a shipped recipe, or a file in the same folder")
        if len(files) > MAX_EXTENDS:
            raise InputError(f"{path}: extends: recipes extend one another in a circle, or over {MAX_EXTENDS} deep")
        inherited = _inherit(parent, files)
    for dotted in ancestry.without:
        section, _, key = dotted.rpartition(".")
        table = inherited.get(section) if section else inherited
        if not isinstance(table, dict) or table.pop(key, None) is None:
            raise InputError(f"{path}: without: nothing named {dotted!r} is inherited")
    _check_price_unit(inherited, tables, path)
    merged = _merge(inherited, tables)
    fit_blemish_limit(merged, tables, inherited)
    return merged


def _check_price_unit(inherited: dict[str, Any], own: dict[str, Any], path: Path) -> None:
    """Some prices in a new unit, beside inherited ones in the old, would shift the wood between the grades."""
    unit = inherited.get("price_per", "m")
    if own.get("price_per", unit) != unit and (given := check(own.get("grades", {}), dict, path, "grades")):
        prices = check(inherited.get("grades", {}), dict, path, "grades")
        if left := [grade for grade, price in prices.items() if price and grade not in given]:
            raise InputError(f"{path}: grades: price_per is new, so give a price for {', '.join(left)} too")


def _merge(old: Any, new: Any) -> Any:
    # One detector's settings mean nothing to another, so naming a detector starts its table afresh.
    if not isinstance(old, dict) or not isinstance(new, dict) or "detector" in new:
        return new
    return old | {key: _merge(old.get(key), value) for key, value in new.items()}


def _check_kinds(file: _RecipeFile, path: Path) -> None:
    for kind in file.detect:
        if not is_kind_name(kind):
            raise InputError(f"{path}: detect: {kind!r} must be {NAME_RULE}")
    for name in file.limits:
        for kind in file.kinds_of(name):
            # A recipe with detectors of its own inherits the limit on blemishes without asking for it.
            if kind not in (*file.detect, *file.unchecked, BLEMISH):
                raise InputError(
                    f"{path}: limits.{name}: nothing looks for {kind!r}, so every board would pass; "
                    f"add [detect.{kind}], or list it in `unchecked`"
                )


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:8]
