"""A recipe in the making: the one that teaching started from, and changes to it that can each be taken back."""

import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from edge.files.shipped import find_table
from edge.recipe import Recipe, load_recipe
from edge.recipe.detectors import CellsSettings, DetectorSettings, RotSettings
from edge.recipe.surface import Surface
from edge.teach.add_on.layers import AddOn, with_add_on
from edge.vision.weights import load_weights, save_weights

NETWORK = "taught.net"
_NOT_IN_FILE = ("name", "version", "detectors_version", "folder", "files")
_HEADING = (
    "# Made by `sawline teach`, starting from {name} ({version}). docs/reference/recipes.md explains every key.\n"
)
_LIMIT_HINT = """
# No limit counts {kind} yet, so it is reported but changes no cut. For example:
# [limits.{kind}]
# measure = "area_percent"
# max = {{ {grade} = 0 }}
"""


@dataclass
class Draft:
    start: Recipe
    tables: Path  # the folder that holds the new tables
    surface: Surface
    network: str  # as `start` would name the network that an add-on joins
    detectors: dict[str, DetectorSettings] = field(default_factory=dict)  # the new ones
    add_on: AddOn | None = None
    outputs: set[str] = field(default_factory=set)  # those that the add-on may change

    def changed(self) -> set[str]:
        return {*self.detectors, *self.outputs}

    def without(self, names: Collection[str]) -> "Draft":
        detectors = {kind: each for kind, each in self.detectors.items() if kind not in names}
        return replace(self, detectors=detectors, outputs=self.outputs - set(names))

    def write(self, path: Path) -> Recipe:
        """Make the folder of `path` afresh, with the whole recipe and every table that is not a shipped one."""
        start, folder = self.start, path.parent
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        detectors = {**start.detect, **self.detectors}
        old = find_table(self.network, start.folder)
        weights = load_weights(old)
        on_old = moved_to(name := free_network_name(start, but=old), detectors, old, start.folder)
        if self.add_on and self.outputs:
            weights = with_add_on(weights, self.add_on, sorted(self.outputs))
            save_weights(weights, folder / name)
            detectors |= on_old  # One network runs, not two.
        unlearnt = on_old.keys() - {*weights.outputs}  # Their labels lay on no board.
        detectors = {kind: each for kind, each in detectors.items() if kind not in unlearnt}
        for kind, detector in detectors.items():
            for table in detector.tables():
                sources = [self.tables / table] * (kind in self.detectors) + [start.folder / table]
                if not (folder / table).exists() and (source := next(filter(Path.exists, sources), None)):
                    shutil.copyfile(source, folder / table)
        recipe = msgspec.structs.replace(start, detect=detectors, surface=self.surface)
        heading = _HEADING.format(name=ascii(start.name), version=start.version)
        grade = next(iter(start.grades))
        hints = (_LIMIT_HINT.format(kind=kind, grade=grade) for kind in unlimited(self.detectors, start))
        path.write_text(heading + _as_toml(recipe) + "".join(hints), encoding="utf-8")
        return load_recipe(path)


def moved_to(name: str, detectors: dict[str, Any], old: Path, folder: Path) -> dict[str, DetectorSettings]:
    """Those of `detectors` that read the network `old`, set to read `name`."""
    return {
        kind: msgspec.structs.replace(each, network=name)
        for kind, each in detectors.items()
        if isinstance(each, CellsSettings | RotSettings) and each.network and find_table(each.network, folder) == old
    }


def free_network_name(start: Recipe, but: Path | None = None) -> str:
    """One that `start` does not use, unless for the network `but`."""
    taken = {name for name, path in start.networks().items() if path != but}
    return next(name for name in (NETWORK, *(f"taught-{n + 2}.net" for n in range(len(taken)))) if name not in taken)


def unlimited(kinds: Iterable[str], recipe: Recipe) -> list[str]:
    """The kinds that no limit counts."""
    return sorted(set(kinds) - {kind for name in recipe.limits for kind in recipe.kinds_of(name)})


def _as_toml(recipe: Recipe) -> str:
    tables = {key: value for key, value in msgspec.structs.asdict(recipe).items() if key not in _NOT_IN_FILE}
    tables["unchecked"] = [kind for kind in recipe.unchecked if kind not in recipe.detect]
    return tomli_w.dumps({"format": 1} | _without_none(msgspec.to_builtins(tables)))


def _without_none(value: Any) -> Any:
    """TOML has no None, so a key that holds it was left out of the recipe, and is left out again."""
    if isinstance(value, dict):
        return {key: _without_none(each) for key, each in value.items() if each is not None}
    return [_without_none(each) for each in value] if isinstance(value, list | tuple) else value
