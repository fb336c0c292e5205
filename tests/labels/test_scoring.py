import importlib

import cv2
import msgspec
import numpy as np

from edge.board import Defect
from edge.labels.folders import read_labelled
from edge.labels.scoring import Tally, score_picture, score_table

KINDS = ("blue_stain", "crack", "pith", "sound_knot", "dead_knot", "knot_hole", "resin")


def report(kind, *box_px):
    return Defect(kind, (0, 0, 0, 0), 1, 1, box_px)


def layer(*boxes):
    pixels = np.zeros((200, 200), bool)
    for x0, y0, x1, y1 in boxes:
        pixels[y0:y1, x0:x1] = True
    return pixels


def test_a_crack_in_pieces_counts_once_and_an_oversized_box_finds_nothing():
    labels = {"crack": layer((50, 10, 52, 190))}
    pieces = [report("crack", 50, y, 52, y + 50) for y in (10, 70, 130)]
    assert score_picture(pieces, labels, (1, 1), ["crack"]) == {"crack": Tally(1, 1, 0)}
    (tally,) = score_picture([report("crack", 0, 0, 200, 200)], labels, (1, 1), ["crack"]).values()
    assert tally == Tally(1, 0, 1, ((50, 10, 52, 190),), ((0, 0, 200, 200),))


def test_nothing_counts_where_nobody_looked_but_it_does_inside_such_a_ring():
    labels = {"ignore": ~layer((50, 50, 150, 150))}
    tallies = score_picture([report("bark", 0, 0, 20, 20), report("bark", 90, 90, 99, 99)], labels, (1, 1), ["bark"])
    assert tallies["bark"].false_alarms == ((90, 90, 99, 99),)
    assert score_table(tallies).splitlines()[1].split() == ["bark", "0", "0", "1", "-"]


def test_a_grids_cell_is_found_by_a_touch():
    labels, knot = {"knot": layer((50, 50, 100, 100))}, [report("sound_knot", 60, 60, 70, 70)]
    assert [score_picture(knot, labels, (1, 1), ["knot"], touch=touch)["knot"].found for touch in (False, True)] == [
        0,
        1,
    ]


def test_slack_is_in_millimetres_whichever_way_the_board_runs():
    labels, beside = {"resin": layer((100, 100, 104, 104))}, [report("resin", 104, 100, 108, 104)]
    assert score_picture(beside, labels, (0.25, 2), ["resin"], "down")["resin"].found == 1
    assert score_picture(beside, labels, (0.25, 2), ["resin"], "right")["resin"].found == 0


def test_counts_are_the_yardsticks_on_real_masks(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared)
    score, rng, seen = importlib.import_module("score"), np.random.default_rng(0), Tally()
    for picture in read_labelled(shared / "data/vsb/val", "vsb")[::4]:
        mask = cv2.imread(str(picture.path.parents[1] / "masks" / f"{picture.path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        boxes = [box + rng.integers(-9, 10, 4) for box, _ in score.regions(mask, range(1, 11))]
        defects = [report(kind, *box.clip(0).tolist()) for box in boxes for kind in KINDS if rng.random() < 0.7]
        for name, tally in score_picture(defects, picture.read().layers(), score.MM_PER_PX, KINDS).items():
            theirs = score.tally(mask, msgspec.to_builtins(defects), score.ROWS[name])
            assert (tally.labelled, tally.found, tally.false) == (theirs["labelled"], theirs["found"], theirs["false"])
            seen += tally
    assert seen.labelled - 100 > seen.found > 100 and seen.false > 100
