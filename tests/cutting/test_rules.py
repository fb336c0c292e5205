"""Worked examples of the rules, and of the shipped recipes' tables."""

import pytest
from msgspec.structs import replace

from edge.cutting.optimiser import plan
from edge.cutting.rules import SizeError
from edge.cutting.saws import SAWS
from edge.errors import InputError
from edge.recipe import SHIPPED, load_recipe
from tests.support.brute_force import defect

EN_1611 = load_recipe("en-1611").with_saw("none")


@pytest.fixture
def extended(tmp_path):
    def load(text):
        (tmp_path / "mill.toml").write_text(f'format = 1\nextends = "softwood"\n{text}')
        return load_recipe(tmp_path / "mill.toml")

    return load


def grade_of(defects, recipe=EN_1611, width_mm=150, thickness_mm=25):
    """Of a whole board, 3 m long."""
    (piece,) = plan(defects, 3000, width_mm, recipe.with_saw("none"), thickness_mm=thickness_mm).pieces
    return piece.grade


def one(kind, across=2, along=10):
    return [defect(kind, 100, 100 + along - 0.5, across)]


def several(kind, count, across=12):
    return [defect(kind, 1000 + 50 * i, 1005 + 50 * i, across) for i in range(count)]


@pytest.mark.parametrize(
    ("defects", "most"),  # The most that G0 to G3 allow on 25 x 150 x 3000 mm: 0 for none, and None for any.
    [
        pytest.param(lambda mm: one("sound_knot", mm), (25, 35, 50, 65), id="sound knot"),
        pytest.param(lambda mm: one("dead_knot", mm), (15, 25, 35, 65), id="dead knot"),
        pytest.param(lambda mm: one("knot_hole", mm), (0, 0, 30, 55), id="loose knot"),
        pytest.param(lambda n: several("sound_knot", n), (2, 4, 6, None), id="knots in the worst metre"),
        pytest.param(lambda n: several("knot_hole", n), (0, 0, 2, 5), id="unsound knots in the worst metre"),
        pytest.param(lambda mm: one("crack", along=mm), (300, 750, 1500, 2250), id="checks"),
        pytest.param(lambda mm: [defect("crack", 0, mm, 1)], (150, 150, 1499, 2249), id="end split"),
        pytest.param(lambda mm: one("resin", along=mm), (75, 100, 200, 300), id="length of resin pockets"),
        pytest.param(lambda n: several("resin", n), (4, 4, None, None), id="number of resin pockets"),
        pytest.param(lambda mm: one("blue_stain", 150, mm), (0, 0, 300, 1500), id="blue stain"),
        pytest.param(lambda mm: one("wane", mm), (3, 5, 10, 20), id="width of wane"),
        pytest.param(lambda mm: one("wane", along=mm), (600, 600, 900, 1500), id="length of wane"),
        pytest.param(lambda mm: one("pith", along=mm), (0, None, None, None), id="pith"),
        pytest.param(lambda mm: one("rot", along=mm), (0, 0, 0, 0), id="rot"),
        pytest.param(lambda n: several("insect_hole", n), (0, 0, 0, 0), id="insect holes"),
    ],
)
def test_en_1611_at_each_limit_and_just_past_it(defects, most):
    for amount in {amount + more for amount in most if amount is not None for more in (0, 1)} - {0}:
        best = next((rank for rank, allowed in enumerate(most) if allowed is None or amount <= allowed), 4)
        assert grade_of(defects(amount)) == f"G{best}", amount


def test_en_1611_allows_larger_knots_on_wider_boards_and_longer_checks_on_thicker_ones():
    assert [grade_of(one("sound_knot", 31), width_mm=mm) for mm in (100, 150, 225)] == ["G2", "G1", "G0"]
    assert [grade_of(one("crack", along=900), thickness_mm=mm) for mm in (0, 50, 63)] == ["G2", "G2", "G1"]


@pytest.mark.parametrize("saw", SAWS)
@pytest.mark.parametrize("name", [path.stem for path in SHIPPED.glob("*.toml")])
def test_no_piece_holds_a_break(name, saw):
    recipe = replace(load_recipe(name).with_saw(saw), limits={})
    pieces = plan([defect("break", 2500, 2503, across=140)], 5400, 150, recipe).pieces
    assert all(piece.end_mm <= 2500 or piece.start_mm > 2503 for piece in pieces)
    assert bool(pieces) == (saw != "none")


def test_blemishes_are_limited_whether_a_recipe_says_so_or_not(extended):
    def grades(recipe):
        return [grade_of(one("blemish", mm), recipe) for mm in (10, 11, 25, 26)]

    assert grades(load_recipe("softwood")) == ["A", "C", "C", "D"]
    assert grades(extended('without = ["limits.blemish"]')) == ["A", "D", "D", "D"]


def test_a_quality_can_stand_beside_another(extended):
    recipe = extended("""
        without = ["grades", "limits"]
        separate_grades = ["PANEL"]
        grades = { PANEL = 120, FRAME = 100, "U/S" = 0 }
        limits.sound_knot = { measure = "width_mm", max = { PANEL = 50, FRAME = 20 } }
        limits.dead_knot = { measure = "width_mm", max = { PANEL = 0, FRAME = 20 } }
    """)
    assert (grade_of(one("sound_knot", 40), recipe), grade_of(one("dead_knot", 15), recipe)) == ("PANEL", "FRAME")


def test_a_board_is_priced_by_its_nominal_size_or_refused(extended):
    recipe = extended('price_per = "m3"\nsizes = { width_mm = [125, 150], thickness_mm = [25, 50] }')
    made = plan([], 3020, 153.6, recipe, thickness_mm=51)
    assert (made.nominal_width_mm, made.nominal_thickness_mm) == (150, 50)
    assert (made.pieces[0].volume_m3, made.value) == (0.0225, 3.15)
    for width_mm, thickness_mm, status in (138, 50, "wrong_size"), (150, 38, "wrong_size"), (150, 0, "no_thickness"):
        with pytest.raises(SizeError) as refusal:
            plan([], 3020, width_mm, recipe, thickness_mm=thickness_mm)
        assert refusal.value.status == status


def test_a_multisaw_adds_overlength_only_if_saw_0_is_set_out(extended):
    text = 'saw.kind = "multisaw"\nlengths.overlength_mm = 20'
    with pytest.raises(InputError, match="give set_out_mm"):
        extended(text)
    made = plan([], 4300, 150, extended(f"{text}\nsaw.set_out_mm = 20"))
    assert (made.cuts_mm, made.fence_mm, made.saw_mask, made.value) == ((40, 4260), 40, 1 | 1 << 14, 588)


@pytest.mark.parametrize(("length_mm", "sold_mm"), [(4190, 4200), (4180, 3900), (4390, 4200), (6000, 5400)])
def test_with_no_saw_a_board_is_sold_as_the_length_that_it_holds(length_mm, sold_mm):
    made = plan([], length_mm, 150, EN_1611)
    assert [(p.start_mm, p.end_mm, p.nominal_length_mm) for p in made.pieces] == [(0, length_mm, sold_mm)]
    assert not made.cuts_mm
