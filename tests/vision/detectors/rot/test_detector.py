from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.errors import InputError
from edge.images import list_images
from edge.recipe.detectors import RotSettings
from edge.synthetic.softwood import render_board
from edge.teach.evidence import evidence_of
from edge.vision.detectors import ring_waves
from edge.vision.detectors.loading import load_finder
from edge.vision.detectors.rot.detector import RING_WAVES, WATER_STAIN, load_rules, save_rules
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from edge.vision.ops.classifier import Classifier, Stump
from edge.vision.ops.cube import save_cube
from tests.support.rot_scores import on_frames


def test_painted_rot_is_found_on_unseen_wood_and_little_else(shared):
    inspector, val = Inspector(PIXEL_MM), list_images([shared / "data/vsb/val/images"])

    def called_rot(paths, painting):
        counts, frames, _ = on_frames(paths, painting, {"shipped": inspector.finders["rot"]}, inspector)
        return counts["shipped"], frames

    assert called_rot(val, "")[0] <= 5
    found, painted = called_rot(val[::6], "rot")
    assert found >= 0.9 * painted
    mistaken, painted = called_rot(val[1::6], "water_stain")
    assert mistaken <= 0.1 * painted


def reasons(bgr, folder=Path(), **settings):
    return [mark.why_rejected for mark in load_finder(RotSettings(**settings), "rot", folder)(evidence_of(bgr))]


def test_a_water_stain_is_rejected_for_its_border():
    bgr = render_board(1, clear=True, length_mm=400, width_mm=150).bgr
    stain = cv2.ellipse(np.zeros(bgr.shape[:2], np.uint8), (300, 300), (120, 150), 0, 0, 180, (1,), -1) > 0
    bgr[stain] = bgr[stain] * (0.55, 0.62, 0.7)
    assert WATER_STAIN in reasons(bgr)
    assert WATER_STAIN not in reasons(bgr, water_stain=False)


def test_ring_waves_are_rejected_unless_the_measurements_are_sure(tmp_path):
    bgr = render_board(0, ring_waves=True, clear=True, length_mm=900, width_mm=140).bgr
    latewood = np.zeros((64, 64, 64), np.uint8)
    latewood[:, :, : int(np.median(bgr[..., 0]) * 0.93) // 4] = 255
    save_cube(tmp_path / "rot-brown.cube", latewood)
    save_rules(tmp_path / "rot.rules", Classifier((Stump(1, 0.0, -1.0),)))
    assert RING_WAVES in reasons(bgr, tmp_path, window_mm=(8, 14), sure=1)
    assert set(reasons(bgr, tmp_path, window_mm=(8, 14), sure=1, ring_waves=False)) == {""}
    assert set(reasons(bgr, tmp_path, window_mm=(8, 14))) == {""}


def test_rules_come_back_as_saved(tmp_path):
    rules = Classifier((Stump(3, 1.5, -0.25), Stump(20, 1e-05, 2.0)))
    save_rules(tmp_path / "rot.rules", rules)
    assert load_rules(tmp_path / "rot.rules") == rules


@pytest.mark.parametrize(
    "stumps", ["[]", '[["smell", 1, 1]]', '[["area", nan, 1]]', '[["area", 1, inf]]', '[["area", 1']
)
def test_damaged_rules_are_refused_by_name(tmp_path, stumps):
    (tmp_path / "mine.rules").write_text(f"format = 1\nstumps = {stumps}")
    with pytest.raises(InputError, match=r"mine\.rules"):
        load_rules(tmp_path / "mine.rules")


def test_a_network_must_know_the_kind():
    with pytest.raises(InputError, match="not taught 'mould'"):
        load_finder(RotSettings(network="softwood.net"), "mould", Path())


def test_warming_up_reaches_the_false_objects(monkeypatch):
    traced = []
    monkeypatch.setattr(ring_waves, "_opening", lambda *tip: traced.append(tip))
    Inspector(PIXEL_MM).warm_up()
    assert traced
