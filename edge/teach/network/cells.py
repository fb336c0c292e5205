"""Teaches the `cells` detector: a new network, or a taught one carried over to another mill's wood."""

import importlib.util
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.kinds import ANY_DEFECT, ANY_KNOT, KNOTS
from edge.labels.labelled import Labelled
from edge.teach.network.samples import Samples
from edge.teach.network.variation import PAINTED_KINDS
from edge.vision.network.features import pack_cubes
from edge.vision.ops.cube import load_cube
from edge.vision.weights import Weights, load_weights, save_weights

CUBES = ("blue_stain.cube", "knot.cube", "pith.cube", "resin.cube")
CARRY_OVER_STEPS = 1500
_ONE_MILL_VARIETY = 0.5  # A short run for one mill spends most of its steps on that mill's own lamp and camera.


class Schedule(NamedTuple):
    cell_steps: int
    close_up_steps: int
    paint: bool  # whether the painted kinds are taught too
    variety: float  # see `Samples`
    seed: int


def can_teach_cells() -> bool:
    return importlib.util.find_spec("torch") is not None


def teach_cells(
    examples: Sequence[Labelled], kinds: Collection[str], out: Path, *, start: Path | None, steps: int, seed: int = 0
) -> None:
    """Write to `out` a network that knows `kinds` as `examples`, at the working scale, show them.

    It keeps what `start` knew of other kinds. With no `start` it also learns the painted kinds.
    """
    if not can_teach_cells():
        raise InputError("teaching the cell network needs PyTorch: install sawline with its `teach` extra")
    # A grid of labels says outright what is clear of every kind, so the painted kinds can be taught on it too.
    paint = start is None or all(example.gridded for example in examples)
    before, variety = (load_weights(start), _ONE_MILL_VARIETY) if start else (None, 1.0)
    train_networks(examples, kinds, out, before, Schedule(steps, max(steps // 2, 1), paint, variety, seed))


def train_networks(
    examples: Sequence[Labelled], kinds: Collection[str], out: Path, before: Weights | None, schedule: Schedule
) -> None:
    from edge.teach.network.training import train_cells, train_close_up

    taught = {*kinds, *((ANY_KNOT, *KNOTS) if set(kinds) & set(KNOTS) else ())}
    taught |= set((*PAINTED_KINDS, ANY_DEFECT) if schedule.paint else ())
    known = before.outputs if before else (*KNOTS, ANY_KNOT, *PAINTED_KINDS)
    outputs = (*known, *sorted(taught - set(known)))
    cubes = before.cubes if before else pack_cubes([load_cube(TABLES / name) for name in CUBES])
    samples = Samples(examples, outputs, cubes, schedule.paint, schedule.variety)
    first = train_cells(samples, schedule.cell_steps, schedule.seed, before, taught, checkpoint=out)
    save_weights(train_close_up(samples, first, schedule.close_up_steps, schedule.seed, before, taught), out)
