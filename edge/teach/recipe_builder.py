"""From checked examples to a recipe: chooses a detector for each kind, has it taught, and writes the files."""

import logging
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from edge.errors import InputError
from edge.labels.scoring import Tally, score_picture
from edge.recipe import Recipe
from edge.recipe.detectors import CellsSettings, DetectorSettings, RotSettings
from edge.teach.boxes import shrink_box_labels
from edge.teach.dataset import Example, paste_on_clear_wood
from edge.teach.network.cells import CARRY_OVER_STEPS, can_teach_cells, teach_cells
from edge.teach.rot import teach_rot
from edge.teach.sapwood import teach_sapwood
from edge.teach.surface import teach_surface
from edge.teach.window import teach_window
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from edge.vision.weights import load_weights

NETWORK = "taught.net"
_CONFIDENCES = (0.8, 0.85, 0.9, 0.95, 0.98)
_BOXED_OUTLINE = 0.75  # The rest of a box is not taught at all, so marks swell into it.
_FALSE_A_PICTURE = 0.05  # of one kind
_TUNED_ON = 300  # pictures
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

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    detector: str | None = None  # for every kind; None chooses for each
    from_scratch: bool = False
    steps: int | None = None
    ratio: float = 2.0
    bits: int = 6
    seed: int = 0


def choose_detectors(kinds: Sequence[str], start: Recipe, patches: bool, method: Method) -> dict[str, str]:
    """A kind keeps the detector that it has. A new one gets the network, unless patches are all that show it."""
    chosen = {}
    for kind in kinds:
        present = start.detect[kind].__struct_config__.tag if kind in start.detect else None
        new = kind if kind in ("rot", "sapwood") else "window" if patches else "cells"
        chosen[kind] = method.detector or (new if present in (None, "line") else str(present))  # `line` has no tables.
    if "cells" in chosen.values() and not can_teach_cells():
        raise InputError(
            "the cell network needs PyTorch: install sawline with its `teach` extra, "
            "or teach by colour alone with --detector window"
        )
    return chosen


def teach_recipe(
    examples: Sequence[Example], chosen: Mapping[str, str], start: Recipe, method: Method, path: Path
) -> None:
    """Write a whole recipe at `path`, and beside it every table that is not a shipped one."""
    folder, detectors = path.parent, dict[str, DetectorSettings](start.detect)
    paths = start.networks()
    uses = Counter(paths[each.network] for each in detectors.values() if isinstance(each, CellsSettings))
    most_used = max(uses, key=uses.__getitem__, default=None)
    network = None if method.from_scratch else most_used
    labels = list(shrink_box_labels([example.labelled for example in examples], network))
    tight = [replace(example, labelled=labelled) for example, labelled in zip(examples, labels, strict=True)]
    pictures = [example.labelled for example in paste_on_clear_wood(tight, tight)]

    if kinds := [kind for kind, name in chosen.items() if name == "cells"]:
        steps = method.steps or CARRY_OVER_STEPS
        teach_cells(labels, kinds, folder / NETWORK, start=network, steps=steps, seed=method.seed)
        outputs = load_weights(folder / NETWORK).outputs
        for kind in outputs:
            present = detectors.get(kind)
            # One network runs, not two.
            if isinstance(present, CellsSettings | RotSettings) and paths.get(present.network, "") == most_used:
                detectors[kind] = msgspec.structs.replace(present, network=NETWORK)
            if kind in kinds:
                cells = present if isinstance(present, CellsSettings) else CellsSettings()
                boxed = any(example.labelled.boxed and example.defects[kind] for example in examples)
                outline = max(cells.outline, _BOXED_OUTLINE) if boxed else cells.outline
                detectors[kind] = msgspec.structs.replace(cells, network=NETWORK, outline=outline)
    for kind, name in chosen.items():
        if name == "window":
            cube = folder / f"taught_{kind}.cube"
            detectors[kind] = teach_window(labels, pictures, kind, cube, method.ratio, method.bits, method.seed)
        elif name == "rot":
            detectors[kind] = teach_rot(pictures, kind, folder, bits=method.bits, seed=method.seed)
        elif name == "sapwood":
            detectors[kind] = teach_sapwood(labels, kind, folder / f"taught_{kind}.sap", method.seed)

    for table in {table for detector in detectors.values() for table in detector.tables()}:
        if (start.folder / table).exists() and not (folder / table).exists():
            shutil.copyfile(start.folder / table, folder / table)
    # A patch of a defect is no sample of the wood's usual looks.
    wood = [picture for picture, each in zip(pictures, labels, strict=True) if not (each.patch and each.mask.any())]
    recipe = msgspec.structs.replace(start, detect=detectors, surface=teach_surface(wood, start.surface), folder=folder)
    if not any(each.patch for each in labels):
        recipe = raise_thresholds(recipe, examples)
    heading = _HEADING.format(name=ascii(start.name), version=start.version)
    hints = (_LIMIT_HINT.format(kind=kind, grade=next(iter(start.grades))) for kind in unlimited(chosen, start))
    path.write_text(heading + _as_toml(recipe) + "".join(hints), encoding="utf-8")


def raise_thresholds(recipe: Recipe, examples: Sequence[Example]) -> Recipe:
    """Ask more confidence of a kind that often alarms on wood labelled clear, as far as no labelled defect is lost.

    A kind that the labels never name is left alone, since it may be there unmarked, unless a grid marks the clear wood.
    """
    labelled_kinds = {kind for example in examples for kind in example.labelled.legend.values()}
    if all(example.labelled.gridded for example in examples):
        labelled_kinds = set(recipe.detect)
    cells = {
        kind: each for kind, each in recipe.detect.items() if isinstance(each, CellsSettings) and kind in labelled_kinds
    }
    tallies = {
        kind: {level: Tally() for level in (each.confidence, *(c for c in _CONFIDENCES if c > each.confidence))}
        for kind, each in cells.items()
    }
    inspector, sample = Inspector(PIXEL_MM, recipe=recipe), examples[:: len(examples) // _TUNED_ON + 1]
    for labelled in (example.labelled for example in sample if cells):
        defects, layers = inspector.inspect(labelled.bgr).defects, labelled.layers()
        for kind, by_level in tallies.items():
            for level in by_level:
                sure = [defect for defect in defects if defect.kind != kind or defect.confidence >= level]
                by_level[level] += next(iter(score_picture(sure, layers, PIXEL_MM, [kind], touch=True).values()))
    detectors = dict(recipe.detect)
    for kind, by_level in tallies.items():
        at_first = by_level[cells[kind].confidence]
        safe = [level for level, tally in by_level.items() if tally.found >= at_first.found]
        bearable = max(by_level[safe[-1]].false, _FALSE_A_PICTURE * len(sample))
        level = next(level for level in safe if by_level[level].false <= bearable)
        if level != cells[kind].confidence:
            fewer = f"{by_level[level].false} false alarms on the taught pictures, not {at_first.false}"
            log.info("%s: confidence raised to %g, for %s", kind, level, fewer)
            detectors[kind] = msgspec.structs.replace(cells[kind], confidence=level)
    return msgspec.structs.replace(recipe, detect=detectors)


def unlimited(kinds: Mapping[str, str], recipe: Recipe) -> list[str]:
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
