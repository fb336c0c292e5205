import re
from xml.etree import ElementTree

import cv2
import msgspec
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.commission.calibrate import target
from edge.commission.calibrate.camera import NamedPicture, calibrate
from edge.errors import InputError
from edge.scan.optics.calibration import load_calibration
from edge.scan.optics.correction import CalibratedOptics, load_optics
from edge.scan.settings import CameraSettings
from tests.commission.test_docs import COMMISSIONING
from tests.support.calibration_error import THICKNESSES_MM, VSB_SCALE, f1_under_bad_light, knot_errors
from tests.support.lens_rig import PAPER_MM, RenderedCamera, printout


def every_picture(shots, change):
    def changed(pictures):
        return [NamedPicture(name, change(bgr)) for name, bgr in pictures]

    lists = {name: changed(getattr(shots, name)) for name in ("moved", "elsewhere", "raised", "white")}
    return shots._replace(**lists, tag=changed([shots.tag])[0])


def whole_view(optics, pixels, thickness_mm=0):
    half = optics.height(pixels, thickness_mm) // 2
    return optics.rows(pixels, -half, half, thickness_mm)


@pytest.mark.parametrize("faults", [{}, {"bend": 0.15, "skew": -6.0, "tilt": -4.0, "mm_per_px": 0.46}])
def test_places_within_half_a_millimetre_and_sizes_within_2_percent_at_every_thickness(faults):
    camera = RenderedCamera(**faults)
    errors = knot_errors(camera, calibrate(camera.shots(), CameraSettings()))
    assert tuple(errors) == THICKNESSES_MM
    assert (np.max(list(errors.values()), axis=0) < (0.5, 0.02)).all()


def test_a_short_strip_is_calibrated_from_a_target_that_is_lifted_away_from_the_camera():
    camera = RenderedCamera(size_px=(728, 200))
    found = calibrate(camera.shots(raised_mm=-50)._replace(tag=None), CameraSettings(size_px=camera.size_px))
    assert found.mm_per_px == pytest.approx((0.42, 0.42), rel=0.01)
    assert found.lens.translation_mm[2] == pytest.approx(camera.distance_mm, rel=0.02)


def test_real_frames_under_vignetting_and_a_cast_score_as_clean_ones(shared):
    f1 = f1_under_bad_light(shared / "data/vsb/val", Inspector(VSB_SCALE))
    assert f1["corrected"] == pytest.approx(f1["clean"], abs=0.02)


def test_white_comes_out_even_and_grey_and_the_tag_is_out_of_the_picture(camera, calibration):
    optics = CalibratedOptics(calibration)
    for thickness_mm in (0, 75):
        assert np.abs(cv2.blur(whole_view(optics, camera.see_white(), thickness_mm), (15, 15)) - 235.0).max() < 7
        assert whole_view(optics, camera.see_tag(), thickness_mm).max() < 50


def test_a_camera_mounted_sideways_gives_the_same_picture(shots, calibration):
    sideways = every_picture(shots, lambda bgr: cv2.rotate(bgr, cv2.ROTATE_90_CLOCKWISE))
    optics = CalibratedOptics(calibrate(sideways, CameraSettings(travel="left")))
    expected = whole_view(CalibratedOptics(calibration), shots.raised[0].bgr, 60)
    assert cv2.absdiff(whole_view(optics, sideways.raised[0].bgr, 60), expected).max() <= 8


def test_a_sheet_smaller_than_the_view_takes_several_pictures(shots, calibration):
    left, right = shots.white[0].bgr.copy(), shots.white[0].bgr.copy()
    left[:, 450:], right[:, :300] = 20, 20
    with pytest.raises(InputError, match="left: the white is uneven"):
        calibrate(shots._replace(white=[NamedPicture("left", left)]), CameraSettings())
    both = shots._replace(white=[NamedPicture("left", left), NamedPicture("right", right)])
    assert calibrate(both, CameraSettings()).gains == calibration.gains


def wavy(bgr):
    y, x = np.indices(bgr.shape[:2], np.float32)
    return cv2.remap(bgr, x + 3 * np.sin(y / 40), y, cv2.INTER_LINEAR)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: {"moved": s.moved[::-1]}, "before: the target moved 1.. degrees off"),
        (lambda s: {"moved": s.moved[:1] * 2}, "moved 0 mm"),
        (lambda s: {"moved": (s.moved[0], s.white[0])}, "white: too little of the target"),
        (lambda s: {"elsewhere": []}, "add pictures of it at both sides"),
        (
            lambda s: {"elsewhere": [*s.elsewhere, NamedPicture("curled", wavy(s.moved[0].bgr))]},
            "curled: up to .* mm of error",
        ),
        (lambda s: {"raised": s.elsewhere[:1]}, "left: the target does not look raised"),
        (lambda s: {"raised_mm": 5}, "at least 20 mm"),
        (
            lambda s: {"white": [NamedPicture("w", cv2.add(s.white[0].bgr, s.white[0].bgr))]},
            "w: the white is overexposed",
        ),
        (lambda s: {"white": [NamedPicture("w", s.white[0].bgr // 2)]}, "w: the white reaches only"),
        (lambda s: {"white": [NamedPicture("w", s.white[0].bgr[:100])]}, "w: not the same size"),
        (lambda s: {"tag": NamedPicture("t", cv2.convertScaleAbs(s.tag.bgr, alpha=1.5))}, "t: the tag's white is 2"),
        (lambda s: {"tag": s.white[0]}, "no reference tag"),
        (lambda s: {"tag": NamedPicture("t", np.roll(s.tag.bgr, 300, axis=1))}, "in the boards' way"),
    ],
)
def test_poor_pictures_are_refused_by_name(shots, spoil, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(shots._replace(**spoil(shots)), CameraSettings())


def test_a_target_that_was_knocked_while_the_belt_ran_is_refused(camera, shots):
    knocked = NamedPicture("after", camera.see(printout("chessboard"), PAPER_MM, (-100, -160), degrees=3.5))
    with pytest.raises(InputError, match="mm of error is left"):
        calibrate(shots._replace(moved=(shots.moved[0], knocked)), CameraSettings())


def test_the_printed_page_holds_the_target_at_its_true_size(tmp_path):
    assert main(["calibrate", "target", str(tmp_path / "target.svg")]) == 0
    svg = ElementTree.parse(tmp_path / "target.svg").getroot()
    page = np.full((*map(int, svg.get("viewBox").split()[:1:-1]), 3), 255, np.uint8)
    for x, y in re.findall(r"M(\d+) (\d+)", svg[1].get("d")):
        page[int(y), int(x)] = 0
    picture = np.pad(page, ((4, 4), (4, 4), (0, 0)), constant_values=255).repeat(8, axis=0).repeat(8, axis=1)
    corners = target.find_corners(picture)
    mm_per_px = float(svg.get("width").removesuffix("mm")) / page.shape[1] / 8
    assert len(corners.px) == 80
    assert np.ptp(corners.px, axis=0) * mm_per_px == pytest.approx(np.ptp(corners.squares, axis=0) * 20, abs=0.1)
    assert target.find_tag(picture)


def test_the_command_writes_what_the_node_loads_and_a_refusal_keeps_it(
    shots, calibration, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name, bgr in (*shots.moved, *shots.elsewhere, *shots.raised, *shots.white, shots.tag):
        cv2.imwrite(f"{name}.png", bgr)
    command = re.search(r"sawline (calibrate camera --.*?)```", COMMISSIONING, re.DOTALL)[1].replace("\\", "")
    assert main(command.split()) == 0
    assert re.search(r"skew +3\.0\d degrees.*error left +0\.\d\d mm", capsys.readouterr().out, re.DOTALL)
    assert main(command.replace("before.png after.png", "after.png before.png").split()) == 2
    assert load_optics(CameraSettings(calibration="calibration.json")).calibration == calibration
    with pytest.raises(InputError, match="calibrate again"):
        load_optics(CameraSettings(calibration="calibration.json", size_px=(1456, 1088)))


@pytest.mark.parametrize(
    "damage",
    [lambda d: d[:500], lambda d: b"", lambda d: b"\xff" + d, lambda d: d.replace(b'"version":2', b'"version":3')],
)
def test_a_damaged_calibration_is_refused_by_name(calibration, tmp_path, damage):
    path, data = tmp_path / "c.json", msgspec.json.encode(calibration)
    path.write_bytes(b"\xef\xbb\xbf" + data + b"\r\n")
    assert load_calibration(path) == calibration
    path.write_bytes(damage(data))
    with pytest.raises(InputError, match=r"c\.json: not a calibration"):
        load_calibration(path)
