import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.board import Status
from edge.cutting.optimiser import plan
from edge.errors import InputError
from edge.kinds import KNOTS
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from edge.vision.network.close_up import CloseUp
from edge.vision.outline.pictures import face_of

# The belt of the real boards is darker than this, and their wood lighter.
RED_OF_WOOD = 90


@pytest.fixture(scope="module")
def inspector():
    return Inspector(PIXEL_MM)


@pytest.fixture(scope="module")
def rendered():
    return render_board(3, length_mm=1500).bgr


@pytest.fixture(scope="module")
def real(shared):
    return cv2.imread(str(shared / "data/vsb/whole-boards/board-03060.jpg"))


def large_knots(found):
    return [d.box_mm for d in found.defects if d.kind in KNOTS and d.box_mm[2] - d.box_mm[0] > 12]


def share_found_again(knots, found, within_mm=3):
    again = np.array([d.box_mm for d in found.defects if d.kind in KNOTS])
    return np.mean([np.abs(again - knot).max(1).min() <= within_mm for knot in knots])


@pytest.mark.parametrize(("scale", "rows", "threads"), [(PIXEL_MM, 1, 1), (PIXEL_MM, 333, 2), ((0.4, 0.4), 57, 2)])
def test_strips_give_the_same_as_one_tall_picture(rendered, scale, rows, threads):
    bgr = cv2.resize(rendered, None, fx=PIXEL_MM[0] / scale[0], fy=PIXEL_MM[1] / scale[1])
    whole, inspector = Inspector(scale).inspect(bgr), Inspector(scale, threads=threads)
    inspector.inspect(255 - bgr[:900, :400])  # What came before must leave no trace.
    inspector.begin(bgr.shape[1])
    for y in range(0, len(bgr), rows):
        inspector.feed(bgr[y : y + rows])
    assert inspector.finish() == whole
    assert whole.cut_status is Status.OK and whole.defects


@pytest.mark.parametrize("flaw", ["none", "joint", "blur"])
def test_most_of_a_real_board_is_examined_while_it_passes_and_nothing_changes(inspector, real, flaw, monkeypatch):
    bgr = real.copy()
    if flaw == "joint":
        bgr[2000:2004] //= 4
    elif flaw == "blur":
        bgr[2000:2500] = cv2.blur(bgr[2000:2500], (15, 15))
    whole = inspector.inspect(bgr)
    assert (whole.cut_status is Status.OK) == (flaw == "none")
    inspector.begin(bgr.shape[1])
    for y in range(0, len(bgr), 48):
        inspector.feed(bgr[y : y + 48])
    late_looks, look = [], CloseUp.look
    monkeypatch.setattr(CloseUp, "look", lambda *given: late_looks.append(given) or look(*given))
    assert inspector.finish() == whole
    assert len(late_looks) < len(whole.defects) / 3


@pytest.mark.parametrize(("travel", "turns"), [("right", 1), ("up", 2), ("left", 3)])
def test_any_direction_of_travel_gives_the_same_board(inspector, rendered, travel, turns):
    down, turned = inspector.inspect(rendered), Inspector(PIXEL_MM, travel=travel).inspect(np.rot90(rendered, turns))
    assert [d.box_mm for d in turned.defects] == [d.box_mm for d in down.defects]


@pytest.mark.parametrize("width_mm", [75, 150, 225])
def test_boards_of_any_width_are_measured(inspector, width_mm):
    found = inspector.inspect(render_board(1, length_mm=900, width_mm=width_mm).bgr)
    assert (found.cut_status, found.width_mm) == (Status.OK, pytest.approx(width_mm, abs=1.5))
    assert found.length_mm == pytest.approx(900, abs=1)


def test_real_boards_measure_as_a_plain_threshold_does(inspector, shared):
    for path in sorted((shared / "data/vsb/whole-boards").iterdir()):
        bgr = cv2.imread(str(path))
        wood, found = bgr[..., 2] > RED_OF_WOOD, inspector.inspect(bgr)
        rows = np.flatnonzero(wood[:, 290:320].mean(1) > 0.5)
        assert found.cut_status is Status.OK
        assert found.length_mm == pytest.approx((np.ptp(rows) + 1) * PIXEL_MM[1], abs=3)
        assert found.width_mm == pytest.approx(np.median(wood.sum(1)) * PIXEL_MM[0], abs=2)


def skewed(bgr):
    wide = cv2.copyMakeBorder(bgr, 0, 0, 0, 150, cv2.BORDER_REPLICATE)
    shear = np.array([[1, 140 / len(bgr), 0], [0, 1, 0]])
    return cv2.warpAffine(wide, shear, wide.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def on_belt(shade):
    return lambda bgr: np.where(
        ((bgr[..., 2] < 60) & ~cv2.erode(face_of(bgr).view("u1"), np.ones((9, 9))).view(bool))[..., None],
        np.uint8(shade),
        bgr,
    )


CHANGES = {
    "warm lamp": lambda bgr: cv2.multiply(bgr, (0.82, 1.0, 1.18, 0)),
    "cold lamp": lambda bgr: cv2.multiply(bgr, (1.18, 1.0, 0.82, 0)),
    "dim lamp": lambda bgr: cv2.multiply(bgr, (0.7, 0.7, 0.7, 0)),
    "skew": skewed,
    "grey belt": on_belt((120, 120, 115)),
    "white belt": on_belt((225, 225, 225)),
    "blue belt": on_belt((170, 110, 40)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_answer_is_steady(inspector, real, change):
    before, after = inspector.inspect(real), inspector.inspect(CHANGES[change](real))
    assert after.cut_status is Status.OK
    assert (after.length_mm, after.width_mm) == pytest.approx((before.length_mm, before.width_mm), abs=3)
    assert share_found_again(large_knots(before), after) >= 0.85
    assert {d.kind for d in after.defects} <= {d.kind for d in before.defects} | {*KNOTS, "resin", "crack"}


@pytest.mark.parametrize("mm", [0.2, 0.5])
def test_square_pixels_give_the_same_knots(inspector, real, mm):
    bgr = cv2.resize(real, None, fx=PIXEL_MM[0] / mm, fy=PIXEL_MM[1] / mm, interpolation=cv2.INTER_AREA)
    found = Inspector(mm).inspect(bgr)
    assert found.cut_status is Status.OK
    assert share_found_again(large_knots(inspector.inspect(real)), found) >= 0.85


def test_a_mirrored_board_has_its_knots_mirrored(inspector, real):
    found = inspector.inspect(real)
    mirrored = [(found.width_mm - x1, y0, found.width_mm - x0, y1) for x0, y0, x1, y1 in large_knots(found)]
    assert share_found_again(mirrored, inspector.inspect(real[:, ::-1]), within_mm=4) >= 0.85


def grainy(bgr, strength):
    return np.clip(bgr + np.random.default_rng(0).normal(0, strength, (*bgr.shape[:2], 1)), 0, 255).astype(np.uint8)


def covered(colour):
    return lambda bgr: cv2.rectangle(bgr.copy(), (200, 60), (400, 130), colour, -1)


SPOILT = [
    (Status.BLURRED, lambda bgr: cv2.GaussianBlur(bgr, (0, 0), 5, sigmaY=2)),
    (Status.BLURRED, lambda bgr: grainy(cv2.GaussianBlur(bgr, (0, 0), 5, sigmaY=2), 2)),
    (Status.BLURRED, lambda bgr: cv2.blur(bgr, (1, 15))),
    (Status.TOO_DARK, lambda bgr: bgr // 3),
    (Status.GLARE, lambda bgr: cv2.multiply(bgr, (2, 2, 2, 0))),
    (Status.GLARE, covered((255, 255, 255))),
    (Status.NO_COLOUR, lambda bgr: bgr[..., [1, 1, 1]]),
    (Status.UNKNOWN_SURFACE, covered((200, 90, 30))),
    (Status.UNKNOWN_SURFACE, lambda bgr: cv2.multiply(bgr, (0.9, 0.7, 0.6, 0))),
]


@pytest.mark.parametrize(("status", "spoil"), SPOILT)
@pytest.mark.parametrize("rows", [np.s_[:], np.s_[2000:2300]])
def test_a_spoilt_picture_or_stretch_gets_its_reason(inspector, real, status, spoil, rows):
    bgr = real.copy()
    bgr[rows] = spoil(real[rows])
    found = inspector.inspect(bgr).cut_status
    assert found is status or (rows.start and found is not Status.OK)


def test_a_board_stained_from_end_to_end_is_no_good_grade(inspector, real):
    face = face_of(real)
    stained = real.copy()
    stained[face] = np.clip(real[face] * (np.array((105, 118, 122)) / real[face].mean(0)), 0, 255)
    found = inspector.inspect(stained)
    grades = {piece.grade for piece in plan(found.defects, found.length_mm, found.width_mm, inspector.recipe).pieces}
    assert found.cut_status is not Status.OK or grades <= {"C", "D"}


def test_what_is_no_board_gets_a_reason(inspector, shared):
    pictures = [np.full((400, 600, 3), shade, np.uint8) for shade in (0, 128, 255, (120, 175, 205))]
    pictures += [cv2.imread(str(path)) for path in (shared / "data/empty-rig").iterdir()]
    pictures += [grainy(pictures[3], 8), np.random.default_rng(0).integers(0, 256, (400, 600, 3), np.uint8)]
    assert Status.OK not in [inspector.inspect(picture).status for picture in pictures]


def test_a_board_that_is_not_all_in_view_is_not_cut(inspector, rendered):
    views = {
        Status.END_NOT_SEEN: [rendered[200:], rendered[:-200]],
        Status.EDGE_NOT_SEEN: [rendered[:, 80:], rendered[:, :-80]],
        Status.NOT_ONE_BOARD: [np.vstack([rendered, rendered]), np.hstack([rendered, rendered])],
    }
    for status, pictures in views.items():
        assert [inspector.inspect(picture).cut_status for picture in pictures] == [status, status]


def test_too_coarse_a_scale_is_refused(rendered):
    assert Inspector((1.1, 2.7)).inspect(rendered[::4, ::4]).status is Status.TOO_COARSE


@pytest.mark.parametrize("shape", [(0, 5), (1, 1), (3, 700), (700, 3), (9, 81)])
def test_slivers_are_no_crash(inspector, shape):
    assert inspector.inspect(np.full((*shape, 3), (120, 175, 205), np.uint8)).cut_status is not Status.OK


@pytest.mark.parametrize(
    "bgr",
    [
        None,
        np.zeros((9, 9), np.uint8),
        np.zeros((9, 9, 3)),
        np.zeros((9, 6000, 3), np.uint8),
        np.zeros((40000, 9, 3), "u1"),
    ],
)
def test_bad_pictures_are_refused(inspector, bgr):
    with pytest.raises(InputError):
        inspector.inspect(bgr)
