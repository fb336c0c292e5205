"""Teaching from a few corrections, and from clear wood alone."""

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.journal.corrections import Correction, add_corrections
from edge.journal.store import read_journal
from edge.synthetic import flaws
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from tests.support.corrected_boards import journal_of

pytest.importorskip("torch", reason="needs the teach extra")
SCALE = ["--mm-per-px", "{}x{}".format(*PIXEL_MM)]
RED_HEART = (0.36, 0.32, 0.46)  # of blue, green and red


def clear_board(seed):
    return render_board(seed, length_mm=300, width_mm=100, clear=True).bgr


def with_heart(seed):
    """A clear board of a species that has a tongue of dark red heartwood."""
    bgr, rng = clear_board(seed), np.random.default_rng(seed)
    heart = np.zeros(bgr.shape[:2], np.float32)
    cv2.ellipse(
        heart,
        rng.integers((170, 220), (260, 330)).tolist(),
        rng.integers((35, 70), (55, 120)).tolist(),
        0,
        0,
        360,
        1,
        -1,
    )
    heart = cv2.GaussianBlur(heart, (0, 0), 4)[..., None]
    return np.uint8(bgr * (1 - heart + heart * RED_HEART))


def kinds(bgr, recipe="softwood"):
    return [defect.kind for defect in Inspector(PIXEL_MM, recipe=recipe).inspect(bgr).defects]


def test_clear_wood_alone_quiets_a_species_and_gross_flaws_are_still_seen(tmp_path):
    for seed in range(6):
        cv2.imwrite(str(tmp_path / f"board{seed}.png"), with_heart(seed))
        (tmp_path / f"board{seed}.txt").touch()
    assert main(["teach", str(tmp_path), "--out", str(tmp_path / "red"), *SCALE, "--hold-out", "0"]) == 0
    old, new = Inspector(PIXEL_MM), Inspector(PIXEL_MM, recipe=tmp_path / "red/red.toml")
    others = [with_heart(seed) for seed in range(10, 20)]
    assert all(old.inspect(bgr).defects for bgr in others)
    assert sum(bool(new.inspect(bgr).defects) for bgr in others) <= 1

    rng, seen = np.random.default_rng(0), []
    face = np.zeros(others[0].shape[:2], bool)
    face[70:-70, 46:-46] = True
    for painter in (flaws.bark_pocket, flaws.mould, flaws.cross_break) * 6:
        bgr = clear_board(int(rng.integers(100)))
        painted = painter(bgr, face, rng)
        boxes = ([defect.box_px for defect in each.inspect(bgr).defects] for each in (old, new))
        seen.append([any(painted[y0:y1, x0:x1].any() for x0, y0, x1, y1 in some) for some in boxes])
    assert sum(before for before, _ in seen) > 12 and all(after for before, after in seen if before)


def test_one_correction_in_a_journal_is_learnt_and_all_else_stays(tmp_path, capsys):
    knotty = render_board(11, length_mm=3000).bgr
    state = journal_of(tmp_path / "state", [with_heart(0), clear_board(1), with_heart(2)])
    assert main(["score", str(state), "--suggest", "2"]) == 0
    said = capsys.readouterr().out
    assert "board 1 " in said and "board 3 " in said and "board 2 " not in said
    assert main(["teach", str(state), "--out", str(tmp_path / "mill")]) == 2

    entry = next(read_journal(state))
    dismissed = [Correction(says="no_defect", defect=n) for n in range(len(entry.record.defects))]
    add_corrections(state, entry.number, dismissed)
    assert main(["teach", str(state), "--out", str(tmp_path / "mill")]) == 0
    recipe = tmp_path / "mill/mill.toml"
    assert dismissed and not kinds(with_heart(0), recipe)
    assert kinds(knotty, recipe) == kinds(knotty) != []
    capsys.readouterr()
    assert main(["score", str(state), "--recipe", str(recipe), "--json"]) == 0
    assert all('"false": 0' in line for line in capsys.readouterr().out.splitlines())


def test_a_kind_that_no_label_names_is_not_taught_away(tmp_path, capsys):
    for seed in range(3):
        bgr, mask = with_heart(seed), np.zeros(clear_board(0).shape[:2], np.uint8)
        mask[80:84, 60 + seed : 90] = 1
        cv2.imwrite(str(tmp_path / f"board{seed}.png"), bgr)
        cv2.imwrite(str(tmp_path / f"board{seed}_mask.png"), mask)
    options = "--names", "1=insect_hole", "--steps", "20", "--hold-out", "0"
    assert main(["teach", str(tmp_path), "--out", str(tmp_path / "mill"), *SCALE, *options]) == 0
    assert capsys.readouterr().out.partition("changed: ")[2].splitlines()[0] in ("insect_hole", "no detector")
    assert set(kinds(with_heart(0))) <= set(kinds(with_heart(0), tmp_path / "mill/mill.toml"))
