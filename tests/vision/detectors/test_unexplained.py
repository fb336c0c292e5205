"""The network's answers are set by hand here, so that each way of being unsure can be shown."""

from dataclasses import replace

import numpy as np
import pytest

from edge.files.shipped import TABLES
from edge.recipe import load_recipe
from edge.vision.detectors.unexplained import unexplained_finder
from edge.vision.evidence import Evidence, Mark
from edge.vision.network.features import FEATURES
from edge.vision.network.output import NetworkOutput
from edge.vision.weights import level_of, load_weights, logit_of

NETWORK = TABLES / "softwood.net"
WOOD = (120, 178, 210)
BOX = (120, 80, 240, 160)


def completed(tmp_path, chances, marks=(), recipe="", colour=WOOD):
    (tmp_path / "mill.toml").write_text(f'format = 1\nextends = "softwood"\n{recipe}')
    answers, face = NetworkOutput(replace(load_weights(NETWORK), close_up=())), np.ones((60, 100), np.uint8)
    answers.attach(np.zeros((*face.shape, len(FEATURES)), np.uint8))
    answers.network.values.fill(0)
    for name, chance in ({"defect": 0.999} | chances).items():
        answers.network.values[20:40, 30:60, answers.outputs.index(name)] = level_of(logit_of(chance))
    answers.index_cells(None, face)
    cells = np.full((*face.shape, 3), WOOD, np.uint8)
    cells[20:40, 30:60] = colour
    evidence = Evidence(None, None, cells, face, {str(NETWORK.resolve()): answers})
    return unexplained_finder(load_recipe(tmp_path / "mill.toml")).completed(evidence, list(marks))


@pytest.mark.parametrize(
    ("chances", "kind"),
    [
        ({"knot": 0.2, "resin": 0.3, "pith": 0.3}, "blemish"),
        ({}, "blemish"),
        ({"knot": 0.5, "dead_knot": 0.9, "resin": 0.1}, "dead_knot"),
        ({"wane": 0.9}, "blemish"),  # It reaches no edge.
        ({"rot": 0.9}, "blemish"),  # The rot detector did not take it.
        ({"break": 0.9}, "blemish"),  # It was too short for a break.
    ],
)
def test_a_sure_defect_of_no_sure_kind_is_reported(tmp_path, chances, kind):
    (mark,) = completed(tmp_path, chances)
    assert mark.kind == kind and mark.box == pytest.approx(BOX, abs=2)


def test_nothing_is_added_to_a_reported_defect_or_to_a_doubtful_one(tmp_path):
    knot = Mark("sound_knot", BOX, 9600, 0.9)
    assert completed(tmp_path, {"knot": 0.9}, [knot]) == [knot]
    assert completed(tmp_path, {"defect": 0.6, "resin": 0.3}) == []


def test_a_part_of_a_knot_grows_to_the_whole(tmp_path):
    (mark,) = completed(
        tmp_path, {"knot": 0.3, "sound_knot": 0.9}, [Mark("sound_knot", (120, 80, 160, 160), 3200, 0.9)]
    )
    assert mark.kind == "sound_knot" and mark.box == pytest.approx(BOX, abs=2)


@pytest.mark.parametrize(("colour", "kinds"), [(WOOD, []), ((90, 130, 160), ["dead_knot"])], ids=["swirl", "dark"])
def test_a_faint_knot_counts_if_it_is_darker_than_the_wood(tmp_path, colour, kinds):
    marks = completed(tmp_path, {"defect": 0.4, "knot": 0.4, "dead_knot": 0.9}, colour=colour)
    assert [mark.kind for mark in marks] == kinds


def test_a_knot_hole_does_not_grow_over_the_faint_knot_beside_it(tmp_path):
    hole = Mark("knot_hole", (120, 80, 160, 160), 3200, 0.9)
    marks = completed(tmp_path, {"defect": 0.7, "knot": 0.7, "sound_knot": 0.9}, [hole])
    assert marks[0] == hole and [mark.kind for mark in marks[1:]] == ["sound_knot"]


def test_a_kind_that_the_recipe_leaves_out_is_no_blemish(tmp_path):
    assert completed(tmp_path, {"resin": 0.95}, recipe='without = ["detect.resin", "limits.resin"]') == []


@pytest.mark.parametrize(
    ("colour", "kinds"),
    [((45, 60, 100), ["blemish"]), ((84, 125, 147), []), ((50, 60, 205), [])],
    ids=["bark", "shadow", "crayon"],
)
def test_a_broad_dark_patch_is_reported_though_the_network_sees_nothing(tmp_path, colour, kinds):
    assert [mark.kind for mark in completed(tmp_path, {"defect": 0.01}, colour=colour)] == kinds
