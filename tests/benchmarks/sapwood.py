"""Ziadi's table of topologies on rendered hardwood, and a real oak lamella: python -m tests.benchmarks.sapwood"""

import time
from pathlib import Path

import cv2
import numpy as np

from edge.recipe.detectors import SapwoodSettings
from edge.teach.evidence import evidence_of
from edge.teach.sapwood import fit, labelled_tiles
from edge.teach.shipped.hardwood import labelled_hardwood
from edge.vision.detectors.loading import load_finder
from edge.vision.detectors.sapwood.features import Topology
from edge.vision.detectors.sapwood.model import load_model
from edge.vision.evidence import CELL_MM
from tests.support.sapwood_scores import judge, lamella

RINGS = ((0, 0), (3, 3), (3, 4))
# The paper prints rows 7 and 8 alike. Row 8 is given neighbours here, as in the rows above.
TABLE = [
    *(("mlp", Topology(space, *ring)) for space in ("hsv", "rgb") for ring in RINGS),
    *(("mlp", Topology("v", *ring)) for ring in RINGS[:2]),
    *(("lvq", Topology(space, *ring)) for space in ("hsv", "rgb") for ring in RINGS[1:]),
]


def main():
    cv2.setNumThreads(1)
    boards = [labelled_hardwood(seed, 1000) for seed in range(100)]
    taught, held_out = boards[:70], boards[70:]
    print("| # | Network | Space | Radius | Neighbours | Training accuracy | Correct | Partial | Missed | False |")
    for number, (learner, topology) in enumerate(TABLE, 1):
        rng = np.random.default_rng(0)
        own, other = labelled_tiles(taught, "sapwood", topology, rng)
        model = fit(own, other, topology, learner, rng)
        accuracy = ((model.chance(own) > 0.5).mean() + (model.chance(other) <= 0.5).mean()) / 2
        row = number, learner.upper(), topology.space.upper(), topology.radius, topology.neighbours, f"{accuracy:.1%}"
        print("|", " | ".join(map(str, (*row, *judge(model, held_out).values()))), "|", flush=True)

    shipped = load_model(Path(__file__).parents[2] / "tables" / SapwoodSettings().model)
    print("shipped model, all 100 boards:", {name: int(n) for name, n in judge(shipped, boards).items()})
    shared = Path(__file__).parents[3] / "shared"
    for name, options in {"MLP": {}, "LVQ": {"learner": "lvq"}, "shipped model": {"model": shipped}}.items():
        print(
            "lamella 0020, {}: {:.1%} of sapwood and {:.1%} of heartwood marked".format(
                name, *lamella(shared, **options)
            )
        )
    evidence, find = evidence_of(boards[0].bgr), load_finder(SapwoodSettings(), "sapwood", Path())
    width_mm = evidence.face.sum(axis=1).max() * CELL_MM[0]
    start = time.process_time()
    for _ in range(100):
        find(evidence)
    print(f"{10 * (time.process_time() - start):.2f} ms for a board of 1 m by {width_mm:.0f} mm")


if __name__ == "__main__":
    main()
