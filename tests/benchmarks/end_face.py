"""Pith error and time on real and rendered end faces: python -m tests.benchmarks.end_face"""

import time
from pathlib import Path

import cv2
import numpy as np

from edge.vision.end_face.pith import find_pith
from tests.support.end_faces import END_PIXEL_MM, render_end
from tests.support.oak_ends import OAK_MM, boards_beside, error, oak_ends


def summary(errors):
    given = [e for e in errors if np.isfinite(e)]
    return f"{len(given)} of {len(errors)} answered, median {np.median(given):.1f}, worst {max(given):.1f}"


def main():
    cv2.setNumThreads(1)
    ends = list(oak_ends(Path(__file__).parents[3] / "shared"))
    find_pith(ends[0][0], OAK_MM)
    errors = []
    for bgr, pith_px in ends:
        start = time.perf_counter()
        found = find_pith(bgr, OAK_MM)
        errors.append(error(found.pith_px, pith_px))
        print(f"{errors[-1]:5.1f} px  {1000 * (time.perf_counter() - start):5.1f} ms  dot seen: {found.dot_seen}")
    print("oak, whole, px:", summary(errors))
    for gap_px in (20, 40, 80):
        boards = [board for end in ends for board in boards_beside(*end, gap_px)]
        print(
            f"oak, pith {gap_px} px outside, px:", summary([error(find_pith(b, OAK_MM).pith_px, p) for b, p in boards])
        )
    rng = np.random.default_rng(0)
    for name, depths_mm in {"inside": (5, 45), "at the face": (-3, 3), "10-60 mm outside": (-60, -10)}.items():
        piths = [(rng.uniform(30, 120), rng.uniform(*depths_mm)) for _ in range(50)]
        found = [find_pith(render_end(seed, pith), (END_PIXEL_MM,) * 2) for seed, pith in enumerate(piths)]
        errors = [error(end.pith_mm, pith) for end, pith in zip(found, piths, strict=True)]
        print(f"rendered, pith {name}, mm: {summary(errors)}, dot seen {sum(end.dot_seen for end in found)}")


if __name__ == "__main__":
    main()
