"""The `rot` detector, scored on paintings, rendered boards and oak."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from edge.board import Defect
from edge.images import read_image
from edge.labels.folders import read_labelled
from edge.labels.scoring import Tally, score_picture
from edge.synthetic.softwood import render_board
from edge.teach.evidence import evidence_of
from edge.teach.rot import teach_rot
from edge.vision.detectors.loading import load_finder
from edge.vision.detectors.ring_waves import ring_waves
from edge.vision.evidence import PIXEL_MM
from tests.support import paintings

EVERYWHERE = slice(0, 1 << 16), slice(0, 1 << 16)
TIP_MM = 15  # A mark finds a wave if it lies this near its tip along the board, and within its sides.


def tally(marks, rot, ignore=None):
    kept = [Defect("rot", (0, 0, 0, 0), 0, 1, mark.box) for mark in marks if not mark.why_rejected]
    layers = {"rot": rot} if ignore is None else {"rot": rot, "ignore": ignore}
    return score_picture(kept, layers, PIXEL_MM, ["rot"])["rot"]


def on_frames(paths, painting, finders, inspector):
    """Per finder: the reports on unpainted frames, or the paintings called rot. Also frames, and times."""
    rng, counts, frames, times_us = np.random.default_rng(0), Counter(), 0, []
    for path in paths:
        bgr = read_image(path)
        mask = paintings.PAINTERS[painting](bgr, paintings.wood_face(bgr), rng) if painting else None
        if painting and not mask.any():
            continue
        inspector.inspect(bgr)
        evidence, frames = inspector.pipeline.evidence(), frames + 1
        for name, find in finders.items():
            start = time.thread_time()
            marks = [mark for mark in find(evidence) if not mark.why_rejected]
            if name == "shipped":
                times_us.append(1e6 * (time.thread_time() - start))
            if not painting:
                counts[name] += len(marks)
            elif marks:
                found = tally(marks, mask)
                counts[name] += found.found > 0 if painting == "rot" else found.false < len(marks)
    return counts, frames, times_us


def waves_found(seeds):
    """For each way up: wave tips on rendered boards, those marked, and the marks on none."""
    counts = np.zeros((2, 3), int)
    for seed in seeds:
        board = render_board(seed, ring_waves=True, clear=True, length_mm=900)
        tips = [(x0, x1, y0) for x0, y0, x1, _ in board.ring_waves]
        tips += [(x0, x1, y1) for x0, _, x1, y1 in board.ring_waves[-1:]]
        for turned in (0, 1):
            waves = ring_waves(evidence_of(board.bgr[:: 1 - 2 * turned]), *EVERYWHERE)
            marks = [(wave.x, len(board.bgr) - wave.y if turned else wave.y) for wave in waves]
            near = [[x0 <= x <= x1 and abs(y - tip) * PIXEL_MM[1] < TIP_MM for x, y in marks] for x0, x1, tip in tips]
            near = np.array(near, bool)
            counts[turned] += len(tips), near.any(axis=1).sum(), (~near.any(axis=0)).sum()
    return counts


def oak_left_out(folder, mm_per_px):
    """Each scan judged by tables taught on the others. Patches under 100 of the scan's pixels are not counted."""
    labelled = read_labelled(folder, "1=rot,2=sound_knot,3=stain,255=ignore")
    scans = [scan.read().at_working_scale(mm_per_px, "right") for scan in labelled]
    least_px, total = 100 * np.prod(mm_per_px) / np.prod(PIXEL_MM), Tally()
    with tempfile.TemporaryDirectory() as tables:
        for n, scan in enumerate(scans):
            find = load_finder(teach_rot(scans[:n] + scans[n + 1 :], "rot", Path(tables)), "rot", Path(tables))
            rot = scan.where("rot")
            _, ids, stats, _ = cv2.connectedComponentsWithStats(rot.view(np.uint8))
            small = rot & (stats[:, cv2.CC_STAT_AREA] < least_px)[ids]
            total += tally(find(evidence_of(scan.bgr)), rot & ~small, small | scan.unsure("rot"))
    return total
