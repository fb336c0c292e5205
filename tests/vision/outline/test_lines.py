"""The outline on lines of many kinds, through the inspector and through the scanner."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.board import Status
from edge.recipe import load_recipe
from edge.vision.evidence import PIXEL_MM
from edge.vision.outline.pictures import board_width_px, face_of, wood_rows
from tests.support.conveyors import DARK, LENGTH_MM, LINES, MARGIN_MM, empty, face, laid_on
from tests.support.scan_rig import Rig

COLD = (1.65, 1.15, 0.9)


@pytest.fixture(scope="module")
def inspector():
    """With no detectors, so that any defect is the outline's."""
    return Inspector(PIXEL_MM, recipe=replace(load_recipe("softwood"), detect={}))


def assert_measured(found, width_mm, within_mm=PIXEL_MM[1]):
    assert found.cut_status is Status.OK
    assert found.length_mm == pytest.approx(LENGTH_MM, abs=within_mm)
    assert found.width_mm == pytest.approx(width_mm, abs=PIXEL_MM[0])


@pytest.mark.parametrize("width_mm", [19, 120])
@pytest.mark.parametrize("line", LINES)
def test_a_board_is_measured_on_any_line(inspector, line, width_mm):
    if line == "sawdust" and width_mm < 50:
        width_mm = 50  # Where a board is buried, no camera can see its edges.
    found = inspector.inspect(laid_on(line, width_mm))
    # A chip that lies against the end of a board no wider than itself can pass for a part of it.
    within_mm = {"sawdust": 5, "chips": 15 if width_mm < 50 else 2}.get(line, PIXEL_MM[1])
    assert_measured(found, width_mm, within_mm)
    assert not found.defects


@pytest.mark.parametrize("line", LINES)
def test_the_scanner_finds_each_board_once(inspector, line):
    rig, picture = Rig(inspector, PIXEL_MM), laid_on(line)
    laid = [rig.conveyor.lay(picture) for _ in range(2)]
    ended = rig.finish()
    assert [each.status for each in ended] == ["ok", "ok"]
    for each, span in zip(ended, laid, strict=True):
        lead_mm = span.top_mm + MARGIN_MM[1]
        assert (each.lead_mm, each.tail_mm) == pytest.approx((lead_mm, lead_mm + LENGTH_MM), abs=5)


@pytest.mark.parametrize("line", LINES)
def test_an_empty_line_shows_no_board(inspector, line):
    assert inspector.inspect(empty(line)).status is Status.NO_BOARD
    assert wood_rows(empty(line), PIXEL_MM).sum() * PIXEL_MM[1] < 20


@pytest.mark.parametrize("line", ["dark", "blue", "rollers"])
@pytest.mark.parametrize("looks", [{"gains": COLD}, {"gains": (0.75, 0.62, 0.85)}, {"hardwood": True}], ids=str)
def test_wood_of_any_colour_is_a_board(inspector, line, looks):
    assert_measured(inspector.inspect(laid_on(line, **looks)), 120)


@pytest.mark.parametrize("slant", [0.05, -0.3, 0.7])
def test_a_slanting_end_is_measured_at_its_middle(inspector, slant):
    found = inspector.inspect(laid_on("dark", slant=slant))
    assert_measured(found, 120)
    assert {defect.kind for defect in found.defects} == ({"wane"} if abs(slant) > 0.2 else set())


def test_edges_and_ends_follow_a_shift_of_less_than_a_pixel(inspector):
    for shift_px in np.arange(0, 4, 0.6):
        inspector.inspect(laid_on("dark", shift_mm=shift_px * np.array(PIXEL_MM)))
        expected = (np.add(MARGIN_MM, [(0, 0), (120, LENGTH_MM)]) / PIXEL_MM + shift_px).ravel()
        assert inspector.pipeline.outline().box == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize(("line", "width_mm", "pixel_mm"), [("dark", 120, 0.6), ("white", 120, 0.3), ("dark", 19, 0.2)])
def test_a_width_at_an_unknown_scale_is_right_at_any_sideways_shift(line, width_mm, pixel_mm):
    for shift_mm in (0, 0.2, 0.5, 0.9, 13):
        picture = laid_on(line, width_mm, shift_mm=(shift_mm, 0))
        size = [round(px * mm / pixel_mm) for px, mm in zip(picture.shape[1::-1], PIXEL_MM, strict=True)]
        true_px = width_mm / PIXEL_MM[0] * size[0] / picture.shape[1]
        found_px = board_width_px(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), width_mm)
        assert found_px == pytest.approx(true_px, rel=0.003)


@pytest.mark.parametrize("hardwood", [False, True])
def test_a_picture_that_is_all_wood_is_all_face(inspector, hardwood):
    picture = np.ascontiguousarray(face(hardwood)[:300, :500])
    found = inspector.inspect(picture)
    assert (found.status, found.cut_status) == (Status.OK, Status.END_NOT_SEEN)
    assert face_of(picture).all()


def test_in_a_picture_that_is_all_wood_a_patch_like_the_belt_is_searched_too():
    picture = face()[:400, :500].copy()
    picture[150:300, 380:] = DARK
    assert face_of(picture).all()


def test_a_dark_belt_with_faint_tracks_starts_no_board():
    tracks = np.random.default_rng(0).normal(0, 1, (1, 600, 1)) + np.linspace(4, -6, 600)[:, None]
    assert not wood_rows((tracks + DARK).astype(np.uint8).repeat(220, axis=0), PIXEL_MM).any()
