import functools

import numpy as np
import pytest

from edge.errors import InputError
from edge.labels.labelled import Labelled
from edge.synthetic.softwood import render_board
from edge.teach import rot
from edge.teach.evidence import evidence_of
from edge.vision.detectors.loading import load_finder
from tests.support.rot_scores import oak_left_out, tally


@pytest.fixture(autouse=True)
def quick_cubes(monkeypatch):
    monkeypatch.setattr(rot, "teach_cube", functools.partial(rot.teach_cube, rounds=8))


def rotten(seed, rows=120):
    bgr = render_board(seed, clear=True, length_mm=250, width_mm=100).bgr
    mask = np.zeros(bgr.shape[:2], np.uint8)
    mask[150 : 150 + rows, 100 + 10 * seed : 170 + 10 * seed] = 1
    bgr[mask > 0] = bgr[mask > 0] * (0.5, 0.5, 0.65)
    return Labelled(bgr, mask, {1: "rot"})


def test_brown_rot_is_learnt_by_its_colour(tmp_path):
    settings = rot.teach_rot([rotten(seed) for seed in range(4)], "rot", tmp_path)
    assert not settings.speckle
    assert {path.name for path in tmp_path.iterdir()} == set(settings.tables())
    found = tally(load_finder(settings, "rot", tmp_path)(evidence_of(rotten(5).bgr)), rotten(5).where("rot"))
    assert (found.found, found.false) == (1, 0)


def test_labels_that_cover_nothing_are_refused(tmp_path):
    with pytest.raises(InputError, match="next to none"):
        rot.teach_rot([rotten(0, rows=1)], "rot", tmp_path)


def test_real_oak_rot_is_found_on_each_scan_left_out(shared):
    total = oak_left_out(shared / "data/oak/rot", (0.5, 0.5))
    assert total.labelled == 11
    assert total.found >= 8
    assert total.false <= 6
