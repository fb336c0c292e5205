import numpy as np
import pytest

from edge import Inspector
from edge.board import Status
from edge.cutting.optimiser import plan
from edge.images import read_image
from edge.synthetic.hardwood import render_hardwood
from edge.vision.evidence import PIXEL_MM


@pytest.fixture(scope="module")
def inspector():
    return Inspector(PIXEL_MM, recipe="hardwood")


def test_the_hardwood_recipe_cuts_sapwood_out_and_keeps_heartwood(inspector):
    kept_mm = wide_kept_mm = heart_mm = 0
    for seed in range(500, 512):
        board, sapwood = render_hardwood(seed, length_mm=1500)
        found = inspector.inspect(board.bgr)
        assert found.cut_status is Status.OK
        widths_mm = sapwood.sum(axis=1)[board.board_px[1] : board.board_px[3]] * PIXEL_MM[0]
        heart_mm += (widths_mm == 0).sum() * PIXEL_MM[1]
        for piece in plan(found.defects, found.length_mm, found.width_mm, inspector.recipe).pieces:
            kept_mm += piece.end_mm - piece.start_mm
            rows = slice(int(piece.start_mm / PIXEL_MM[1]), int(piece.end_mm / PIXEL_MM[1]))
            wide_kept_mm += (widths_mm[rows] > 10).sum() * PIXEL_MM[1]
    assert kept_mm > 0.6 * heart_mm > 1000
    assert wide_kept_mm < 0.01 * kept_mm


@pytest.mark.parametrize(("width_px", "why_rejected"), [(32, "reaches neither edge, as sapwood would"), (72, "")])
def test_a_pale_band_between_heartwood_is_rejected_unless_it_is_wide(inspector, width_px, why_rejected):
    boards = (render_hardwood(seed, length_mm=400, width_mm=150) for seed in range(500, 540))
    board = next(board for board, sapwood in boards if sapwood[60:-60, 40:112].all() and not sapwood[:, 220:400].any())
    bgr = board.bgr.copy()
    bgr[:, 280 : 280 + width_px] = bgr[:, 40 : 40 + width_px]
    found = inspector.inspect(bgr)
    there = [d for d in found.defects + found.rejected if d.kind == "sapwood" and d.box_px[0] < 296 < d.box_px[2]]
    assert {d.why_rejected for d in there} == {why_rejected}


def test_real_oak_of_a_colour_that_was_never_taught_is_refused(shared):
    bgr = np.ascontiguousarray(read_image(shared / "data/oak/lamellae/0020.jpg")[20:-20, 50:-50])
    assert Inspector(0.1, recipe="hardwood", travel="left").inspect(bgr).status is Status.UNKNOWN_SURFACE


def test_a_missing_edge_is_cut_out_of_hardwood(inspector):
    boards = (render_hardwood(seed, length_mm=1500) for seed in range(500, 540))
    bgr = next(board for board, sapwood in boards if not sapwood.any()).bgr
    bgr[900:1200, :100] = bgr[0, 0]
    found = inspector.inspect(bgr)
    pieces = plan(found.defects, found.length_mm, found.width_mm, inspector.recipe).pieces
    assert pieces and not any(piece.start_mm < 680 < piece.end_mm for piece in pieces)
