import importlib

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from edge.board import Defect, Face
from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.cutting.products import OpenOrder
from edge.cutting.saws import SAWS
from edge.errors import InputError
from edge.recipe import load_recipe
from tests.support.brute_force import cases, defect


@pytest.fixture(scope="module")
def softwood():
    return load_recipe("softwood")


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAWS)
@settings(max_examples=200)
@given(data=st.data(), trailing=st.booleans())
def test_equals_brute_force_and_explains_itself(kind, data, trailing):
    case = data.draw(cases(kind))
    made = case.plan(trailing)
    assert case.worth_of(made) == pytest.approx(case.brute_force(trailing), rel=1e-6)
    case.check(made, trailing)


@pytest.mark.parametrize("kind", ["crosscut", "multisaw"])
@settings(max_examples=60)
@given(data=st.data(), owed=st.integers(1, 2))
def test_no_board_gives_an_order_more_than_it_is_owed(kind, data, owed):
    case = data.draw(cases(kind))
    case.orders = [replace(order, owed=owed) for order in case.orders]
    made = case.plan(False)
    assert max(made.pieces_by_order().values(), default=0) <= owed
    case.check(made, False)


@pytest.mark.parametrize(("length_mm", "order"), [(2990, "doors"), (3015, "doors"), (3016, None), (3290, None)])
def test_with_no_saw_only_a_board_of_an_orders_length_fills_it(softwood, length_mm, order):
    doors = OpenOrder(number=1, name="doors", grade="A", length_mm=3000, quantity=5, owed=5, weight=3.0)
    (piece,) = plan([], length_mm, 150, softwood.with_saw("none"), orders=[doors]).pieces
    assert piece.order == order


@pytest.mark.slow
def test_given_the_labels_it_earns_what_they_allow(shared, softwood, monkeypatch):
    monkeypatch.syspath_prepend(shared)
    value, split, cuts = importlib.import_module("value"), shared / "data/vsb/val", {}
    scale = np.array(value.MM_PER_PX * 2)
    for board, mask in value.stacked(split, "masks", ".png", cv2.IMREAD_GRAYSCALE).items():
        defects = [
            Defect(kind, tuple(box * scale), pixels.sum() * scale[0] * scale[1], 1.0)
            for kind, values in value.KINDS.items()
            for box, pixels in value.regions(mask, values)
        ]
        cuts[board] = msgspec.to_builtins(plan(defects, len(mask) * scale[1], value.WIDTH_MM, softwood).pieces)
    judged = value.judge(split, cuts)
    print(judged)
    assert judged["value"] >= 1 and judged["on_grade"] == 1  # The yardstick's best lies on a 10 mm grid.


def test_a_piece_names_the_rule_and_defect_that_held_it_back(softwood):
    defects = [defect("sound_knot", 300, 320), defect("dead_knot", 1000, 1020, across=22)]
    (piece,) = plan(defects, 2130, 150, softwood).pieces
    (reason,) = piece.held_back_by
    assert (piece.grade, reason.defects, str(reason)) == ("B", (1,), "dead knot: 22 mm across (A allows 15)")


def test_each_face_is_judged_alone_and_the_worse_governs(softwood):
    def grade(near, far):
        knots = [defect("sound_knot", 700 + 50 * i, 720 + 50 * i) for i in range(near + far)]
        knots[near:] = [msgspec.structs.replace(knot, face=Face.BOTTOM) for knot in knots[near:]]
        return plan(knots, 1820, 150, softwood).pieces[0].grade

    assert (grade(8, 0), grade(4, 4), grade(4, 5)) == ("C", "A", "B")


def test_spare_length_keeps_the_cut_away_from_a_defect(softwood):
    made = plan([defect("knot_hole", 2000, 2030)], 2050, 150, softwood)
    assert made.cuts_mm == (103, 1907)
    assert made.waste_mm == {"end_trim": 20, "leftover": 230}


def test_trim_loss_is_laid_to_the_defect_that_caused_it(softwood):
    made = plan([defect("sound_knot", 20, 40), defect("rot", 0, 880, across=100)], 3020, 150, softwood)
    assert [(p.grade, p.end_mm - p.start_mm) for p in made.pieces] == [("A", 2100)]
    assert made.waste_mm["rot"] > 850


def test_clear_blanks_cut_out_every_defect_with_a_margin():
    defects = [defect("sound_knot", 500, 505, across=4), defect("crack", 650, 900, across=1)]
    made = plan(defects, 2000, 150, load_recipe("clear-blanks"))
    assert [(p.start_mm, p.end_mm) for p in made.pieces] == [(10, 495), (906, 1990)]
    assert made.waste_mm == {"end_trim": 20, "kerf": 4, "crack": 407}


@pytest.mark.parametrize("kind", ["crosscut", "multisaw"])
@pytest.mark.parametrize("length", [0, 15, 1819])
def test_a_board_too_short_gives_no_cuts(softwood, kind, length):
    made = plan([defect("crack", -50, 5000)], length, 150, softwood.with_saw(kind))
    assert made == Plan(waste_mm=made.waste_mm, waste=made.waste) and sum(made.waste_mm.values()) == length


def test_a_board_past_the_limit_is_refused(softwood):
    with pytest.raises(InputError, match="limit of 20000 mm"):
        plan([], 1e9, 150, softwood)
