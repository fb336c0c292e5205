"""The default recipe, scored on rendered boards."""

import itertools
from collections import Counter

import cv2

from edge import Inspector
from edge.cutting.optimiser import plan
from edge.kinds import KNOTS
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM

FIRST_SEED = 70_000  # Nothing was tuned on these.
TONES = ((1, 1, 1), (0.8, 0.8, 0.8), (1.12, 1.08, 1.05), (0.85, 0.93, 1), (1.08, 1, 0.96))  # gains of B, G, R


def clear_boards(count):
    """Each board's inspection, and whether it is cut or graded otherwise than a flawless one would be."""
    inspector = Inspector(PIXEL_MM)
    for number, tone in zip(range(count), itertools.cycle(TONES)):
        board = render_board(FIRST_SEED + number, length_mm=2450, clear=True, ring_waves=number % 2 == 0)
        found = inspector.inspect(cv2.multiply(board.bgr, (*tone, 1)))
        cuts, flawless = (plan(each, found.length_mm, found.width_mm, inspector.recipe) for each in (found.defects, ()))
        yield found, cuts.value < flawless.value


def overlap(one, other):
    (x0, y0, x1, y1), (left, top, right, bottom) = one.box_px, other.box_px
    return min(x1, right) > max(x0, left) and min(y1, bottom) > max(y0, top)


def family(defect):
    return "knot" if defect.kind in KNOTS else defect.kind


def usual_boards(count):
    """Counts of statuses, and by kind of the defects drawn, those found, and false reports."""
    inspector, statuses, drawn, hits, false = Inspector(PIXEL_MM), Counter(), Counter(), Counter(), Counter()
    for number in range(count):
        board = render_board(FIRST_SEED + number)
        found = inspector.inspect(board.bgr)
        statuses[str(found.cut_status)] += 1
        pairs = [(t, r) for t in board.defects for r in found.defects if family(t) == family(r) and overlap(t, r)]
        drawn.update(map(family, board.defects))
        hits.update(map(family, {truth for truth, _ in pairs}))
        false.update(map(family, set(found.defects) - {report for _, report in pairs}))
    return statuses, drawn, hits, false
