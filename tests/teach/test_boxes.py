import numpy as np
import pytest

from edge.files.shipped import TABLES
from edge.kinds import KNOTS
from edge.labels.labelled import CLEAR, Labelled
from edge.synthetic.softwood import render_board
from edge.teach.boxes import shrink_box_labels


@pytest.mark.parametrize("network", [TABLES / "softwood.net", None])
def test_a_loose_box_shrinks_to_its_knot(network):
    board = render_board(2, length_mm=2500, width_mm=150)
    knots = [defect.box_px for defect in board.defects if defect.kind in KNOTS]
    x0, y0, x1, y1 = max(knots, key=lambda box: -abs(box[0] - board.bgr.shape[1] / 2))
    mask = np.zeros(board.bgr.shape[:2], np.uint8)
    mask[y0 - 25 : y1 + 25, x0 - 60 : x1 + 60] = 1
    (tight,) = shrink_box_labels([Labelled(board.bgr, mask, {1: "dead_knot"}, boxed=True)], network)
    kept = tight.where("dead_knot")
    assert kept[y0 - 8 : y1 + 8, x0 - 16 : x1 + 16].sum() > 0.7 * kept.sum() > 0
    assert np.array_equal(tight.mask == CLEAR, mask == 0)
