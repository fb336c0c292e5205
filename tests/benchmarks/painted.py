"""Insect holes and wane, painted on real val wood by the test painters: python -m tests.benchmarks.painted"""

from pathlib import Path

import cv2
import numpy as np

from edge import Inspector
from edge.images import read_image
from edge.vision.evidence import PIXEL_MM
from tests.support.paintings import PAINTERS, wood_face


def painted(shared, kind, every):
    """What the default recipe finds in each frame, and the mask of the paint."""
    inspector, rng = Inspector(PIXEL_MM), np.random.default_rng(0)
    for path in sorted((shared / "data/vsb/val/images").iterdir())[::every]:
        bgr = read_image(path)
        mask = PAINTERS[kind](bgr, wood_face(bgr), rng)
        # The frames are JPEGs, so paint must not stand out by being crisper than they are.
        bgr = cv2.imdecode(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1], cv2.IMREAD_COLOR)
        yield inspector.inspect(bgr).defects, mask


def touching(defects, kind, mask):
    return [d for d in defects if d.kind == kind and mask[d.box_px[1] : d.box_px[3], d.box_px[0] : d.box_px[2]].any()]


def holes(shared, every=3):
    """Each hole's diameter in mm, and whether it was reported as one."""
    rows = []
    for defects, mask in painted(shared, "insect_hole", every):
        count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        diameters_mm = 2 * np.sqrt(stats[:, cv2.CC_STAT_AREA] * np.prod(PIXEL_MM) / np.pi)
        rows += [(diameters_mm[n], bool(touching(defects, "insect_hole", labels == n))) for n in range(1, count)]
    return np.array(rows).T


def wanes(shared, every=3):
    """Each wane's width and length in mm, and then those reported: 0 if it was missed."""
    rows = []
    for defects, mask in painted(shared, "wane", every):
        boxes_mm = np.array([d.box_mm for d in touching(defects, "wane", mask)] or [(0, 0, 0, 0)])
        if mask.any():
            truth_mm = mask.sum(axis=1).max() * PIXEL_MM[0], mask.any(axis=1).sum() * PIXEL_MM[1]
            rows.append((*truth_mm, (boxes_mm[:, 2] - boxes_mm[:, 0]).max(), np.ptp(boxes_mm[:, 1::2])))
    return np.array(rows).T


def holes_in_dirt(shared, every=3):
    """How many frames were dirtied, and how many insect holes were reported on the dirt."""
    frames = list(painted(shared, "dirt", every))
    return len(frames), sum(len(touching(defects, "insect_hole", mask)) for defects, mask in frames)


def main():
    shared = Path(__file__).parents[3] / "shared"
    diameters_mm, found = holes(shared)
    for low, high in ((0, 2), (2, 3), (3, 4), (4, 99), (2, 99)):
        these = found[(diameters_mm >= low) & (diameters_mm < high)]
        print(f"insect holes of {low} to {high} mm: {these.sum():.0f} of {len(these)} found ({these.mean():.1%})")
    print("dirty frames: {}, with {} insect holes reported on the dirt".format(*holes_in_dirt(shared)))
    width_mm, length_mm, found_width_mm, found_length_mm = wanes(shared)
    seen = found_width_mm > 0
    print(f"wane: {seen.sum()} of {len(seen)} found ({seen.mean():.1%})")
    for name, errors in (("width", found_width_mm - width_mm), ("length", found_length_mm - length_mm)):
        middle, most = np.percentile(np.abs(errors[seen]), (50, 90))
        print(f"wane {name}: bias {np.median(errors[seen]):+.1f} mm, median error {middle:.1f}, 90% within {most:.1f}")


if __name__ == "__main__":
    main()
