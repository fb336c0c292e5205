"""Rules across faces and on crook: worked examples from `en-1611`, and the search against trying every piece."""

import functools
import itertools

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from edge.board import Face
from edge.cutting.optimiser import plan
from edge.cutting.products import OpenOrder
from edge.cutting.rules import Rules
from edge.recipe import load_recipe
from tests.support.brute_force import defect

EN_1611, SOFTWOOD = (load_recipe(name).with_saw("none") for name in ("en-1611", "softwood"))
TOP, BOTTOM, LEFT, RIGHT = Face


def on(face, kind, across, at=1000, along=20, left=10):
    return replace(defect(kind, at, at + along - 0.5, across, left), face=face)


def grade_of(*defects, recipe=EN_1611, **board):
    (piece,) = plan(defects, 3000, 150, recipe, **{"thickness_mm": 50, "both_faces": True} | board).pieces
    return piece.grade


@pytest.mark.parametrize("face", Face)
def test_softwood_judges_each_face_alone(face):
    assert grade_of(on(face, "dead_knot", 20), recipe=SOFTWOOD) == "B"
    four_each = [on(each, "sound_knot", 12, at) for each in Face for at in range(1000, 1400, 100)]
    assert grade_of(*four_each, recipe=SOFTWOOD) == "A"
    assert grade_of(*four_each, on(face, "sound_knot", 12, 1500), recipe=SOFTWOOD) == "B"


def test_a_share_of_an_edge_is_a_share_of_its_own_area():
    assert [grade_of(on(face, "blue_stain", 30, along=200), recipe=SOFTWOOD) for face in (TOP, LEFT)] == ["B", "C"]


@pytest.mark.parametrize(
    ("kind", "grades"),
    [
        ("sound_knot", {25: "G0", 26: "G1", 45: "G1", 46: "G2"}),
        ("dead_knot", {16: "G0", 17: "G1", 33: "G1", 34: "G2", 46: "G3"}),
        ("knot_hole", {5: "G1", 16: "G1", 17: "G2", 26: "G3", 46: "G4"}),
        ("wane", {3: "G0", 5: "G1", 6: "G2", 11: "G3"}),
    ],
)
def test_en_1611_limits_an_edge_by_the_thickness(kind, grades):
    assert {mm: grade_of(on(RIGHT, kind, mm, left=0)) for mm in grades} == grades


def test_en_1611_needs_no_thickness_while_no_edge_is_seen():
    assert grade_of(on(TOP, "sound_knot", 20), thickness_mm=0) == "G0"


def test_one_face_may_be_a_grade_lower_only_if_the_other_was_seen():
    of_g2 = functools.partial(on, kind="sound_knot", across=45)
    assert [grade_of(of_g2(face)) for face in (TOP, BOTTOM)] == ["G1", "G1"]
    assert grade_of(of_g2(TOP), of_g2(BOTTOM)) == grade_of(of_g2(TOP), both_faces=False) == "G2"
    assert grade_of(on(BOTTOM, "rot", 20)) == grade_of(on(BOTTOM, "blemish", 20)) == "G4"


def test_the_better_face_governs_pith_and_is_the_same_face_for_every_limit():
    pith = on(BOTTOM, "pith", 4, along=1500)
    assert (grade_of(pith), grade_of(pith, on(TOP, "pith", 4))) == ("G0", "G1")
    assert [grade_of(pith, on(face, "sound_knot", 30)) for face in (BOTTOM, TOP)] == ["G0", "G1"]


@pytest.mark.parametrize(("face", "edge"), list(itertools.product((TOP, BOTTOM), (LEFT, RIGHT))))
def test_a_knot_over_an_arris_counts_once(face, edge):
    on_face, on_edge = (0 if edge is LEFT else 130), (0 if face is TOP else 38)
    halves = on(face, "sound_knot", 20, left=on_face), on(edge, "dead_knot", 12, left=on_edge)
    other = on(edge, "sound_knot", 12, at=1300, left=20)  # G0 allows one on an edge.
    assert grade_of(*halves, other) == "G0"
    assert grade_of(halves[0], on(edge, "dead_knot", 12, left=38 - on_edge), other) == "G1"
    assert grade_of(halves[0], on(edge, "dead_knot", 12, at=1100, left=on_edge), other) == "G1"


def test_a_crack_on_both_faces_at_one_place_is_a_through_split():
    check = on(TOP, "crack", 2, along=200, left=40)
    assert grade_of(check, on(BOTTOM, "crack", 2, at=1100, along=200, left=48)) == "G2"
    assert grade_of(check, on(BOTTOM, "crack", 2, at=1100, along=200, left=110)) == "G0"
    assert grade_of(check, on(BOTTOM, "crack", 2, at=1250, along=200, left=40)) == "G0"


def test_the_length_of_wane_counts_once_on_face_and_edge_and_adds_up_between_arrises():
    wane = functools.partial(on, kind="wane", across=3, along=500, left=0)
    assert grade_of(wane(TOP), wane(LEFT)) == "G0"
    assert grade_of(wane(TOP), wane(BOTTOM, at=2000)) == "G3"


def bow(mm, length_mm):
    return (mm * (1 - np.linspace(-1, 1, length_mm // 50 + 1) ** 2)).tolist()


def test_a_bent_board_is_cut_into_pieces_that_are_straight_enough():
    rules = load_recipe("softwood")
    bent = {"defects": [], "length_mm": 4300, "width_mm": 150, "middle_line_mm": bow(20, 4300)}
    assert [piece.nominal_length_mm for piece in plan(**bent, recipe=rules).pieces] == [4200]
    limit = msgspec.convert({"measure": "crook_mm", "max": {"A": 6, "B": 6, "C": 6}}, type(rules.limits["pith"]))
    made = plan(**bent, recipe=replace(rules, limits={"crook": limit}))
    assert [(piece.grade, piece.nominal_length_mm) for piece in made.pieces] == [("A", 2100)] * 2


def test_en_1611_measures_crook_over_the_worst_two_metres():
    assert [grade_of(middle_line_mm=bow(mm * 2.25, 3000)) for mm in (3.9, 4.1, 10.1)] == ["G0", "G3", "G4"]
    (piece,) = plan([], 3000, 150, EN_1611, middle_line_mm=bow(13.5, 3000)).pieces
    assert list(map(str, piece.held_back_by)) == ["crook: 6 mm in the worst 2 m (G2 allows 4)"]


@pytest.mark.parametrize(
    "keys",
    [
        {"measure": "crook_mm", "kinds": ["crack"]},
        {"measure": "width_mm", "together": True},
        {"measure": "width_mm", "arris_once": True},
        {"measure": "width_mm", "on": "edges", "worse_face": "free"},
        {"measure": "width_mm", "on": "edges", "through": True},
    ],
)
def test_keys_that_could_do_nothing_are_refused(keys):
    with pytest.raises(msgspec.ValidationError, match=list(keys)[-1]):
        msgspec.convert({"grades": {"A": 1}, "lengths": {"min_mm": 1}, "limits": {"a": keys}}, Rules)


@pytest.mark.parametrize("seed", range(40))
def test_the_search_finds_the_best_cuts_when_either_face_may_be_the_worse(seed):
    rng, length, prices = np.random.default_rng(seed), 60, {"A": 140, "B": 100, "C": 45}
    sizes, shares, most_crook = {"A": 10, "B": 20, "C": 30}, {"A": 10, "B": 25, "C": 100}, {"A": 1.5, "B": 2.5}
    limits = {
        "a": {"measure": "width_mm", "max": sizes, "worse_face": "one_grade_lower"},
        "b": {"measure": "length_percent", "max": shares, "worse_face": "free"},
        "crook": {"measure": "crook_mm", "max": most_crook},
    }
    saw = {"kind": "crosscut", "kerf_mm": 1, "end_trim_mm": 1}
    rules = msgspec.convert({"grades": prices, "lengths": {"min_mm": 9}, "limits": limits, "saw": saw}, Rules)
    defects = [
        on(list(Face)[rng.integers(3)], "ab"[rng.integers(2)], int(rng.integers(5, 35)), int(at), 3)
        for at in rng.integers(0, length - 3, 9)
    ]
    line = np.cumsum(rng.normal(0, 1.2, 13))

    def crook(first, last):
        return np.abs(line[first : last + 1] - np.linspace(line[first], line[last], last - first + 1)).max()

    def face_meets(face, grade, start, end, worse):
        spans = [(d, set(range(max(d.box_mm[1], start), min(d.box_mm[1] + 3, end)))) for d in defects if d.face is face]
        widest = max((d.box_mm[2] - d.box_mm[0] for d, mm in spans if mm and d.kind == "a"), default=0)
        share = 100 * len(set().union(*(mm for d, mm in spans if d.kind == "b"))) / (end - start)
        return widest <= sizes[{"A": "B"}.get(grade, "C") if worse else grade] and (worse or share <= shares[grade])

    @functools.cache
    def worst_crook(first, last):
        return last - first > 1 and max(crook(first, last), worst_crook(first + 1, last), worst_crook(first, last - 1))

    def meets(grade, start, end):
        return worst_crook(start // 5, -(-end // 5)) <= most_crook.get(grade, 99) and any(
            all(face_meets(face, grade, start, end, face is worse) for face in Face) for worse in (TOP, BOTTOM)
        )

    @functools.cache
    def best(start):
        pieces = itertools.product(prices, range(start + 9, length))
        cut = (prices[grade] * (end - start) + best(end + 1) for grade, end in pieces if meets(grade, start, end))
        return max(best(start + 1), *cut, 0) if start < length else 0

    made = plan(defects, length, 150, rules, thickness_mm=50, both_faces=True, middle_line_mm=line.tolist())
    assert all(meets(piece.grade, piece.start_mm, piece.end_mm) for piece in made.pieces)
    assert made.value == pytest.approx(best(1) / 1000)


def test_an_order_is_not_overfilled_by_pieces_with_different_worse_faces():
    order = OpenOrder(number=1, name="doors", grade="G0", length_mm=1000, quantity=1, owed=1, weight=5.0)
    defects = [on(TOP, "sound_knot", 30, at=500), on(BOTTOM, "sound_knot", 30, at=1500)]
    made = plan(defects, 2030, 150, load_recipe("en-1611"), both_faces=True, orders=[order])
    assert [piece.order for piece in made.pieces] == ["doors"]
