import functools
import importlib
import itertools
import math

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from edge.board import Defect
from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.cutting.rules import Rules
from edge.errors import InputError
from edge.recipe import load_recipe

WIDTH_MM = 100


def defect(kind, y0, y1, across=20.0):
    return Defect(kind, (0.0, y0, across, y1), across * (y1 - y0), 1.0)


@pytest.fixture(scope="module")
def softwood():
    return load_recipe("softwood")


def grader(defects, length, rules):
    """The rules as docs/reference/recipes.md words them, one piece at a time."""

    def breaks(name, grade, start, end):
        limit = rules.limits[name]
        allowed = limit.allowed(grade, WIDTH_MM)
        counted = [d for d in defects if d.kind in rules.kinds_of(name) and d.box_mm[2] > limit.ignore_up_to_mm]
        boxes = [d.box_mm for d in counted]
        near = [b for b in boxes if int(b[1]) - rules.margin_mm < end and int(b[3]) + rules.margin_mm >= start]
        if not near or allowed in (0, math.inf):
            return bool(near) and not allowed
        if limit.measure in ("width_mm", "length_mm"):
            return max(b[2] if limit.measure == "width_mm" else b[3] - b[1] for b in near) > allowed
        along = np.zeros(length + 500)
        for d in counted:
            _, y0, _, y1 = d.box_mm
            if limit.measure == "count_per_m":
                along[int((y0 + y1) / 2)] += 1
            elif limit.measure == "area_percent":
                along[int(y0) : int(y1) + 1] += d.area_mm2 / (int(y1) + 1 - int(y0)) / WIDTH_MM
            else:
                along[int(y0) : int(y1) + 1] = 1
        part = along[start:end]
        if limit.measure.endswith("percent"):
            return 100 * part.mean() > allowed + 1e-9
        return np.convolve(part, np.ones(min(1000, len(part))), "valid").max() > allowed

    return lambda grade, start, end: {name for name in rules.limits if breaks(name, grade, start, end)}


def price(rules, grade, cut_length):
    nominal = cut_length - rules.lengths.overlength_mm
    rows = [p for p in rules.prices if p.grade == grade and p.length_mm[0] <= nominal <= p.length_mm[1]]
    rows = [p for p in rows if p.width_mm[0] <= WIDTH_MM <= p.width_mm[1]]
    return (rows[-1].per_m if rows else rules.grades[grade]) * nominal / 1000


def brute_force(defects, length, rules, trailing):
    broken, saw, sizes = grader(defects, length, rules), rules.saw, rules.lengths
    lengths = [n + sizes.overlength_mm for n in range(sizes.min_mm, sizes.max_mm + 1, sizes.step_mm)]
    last = length - saw.end_trim_mm

    @functools.cache
    def worth(start, end):
        passed = [g for g in rules.grades if end - start in lengths and not broken(g, start, end)]
        return max((price(rules, g, end - start) for g in passed), default=0)

    if saw.kind == "crosscut":
        best = [0.0] * (length + 100)
        for start in range(last, saw.end_trim_mm - 1, -1):
            ends = [start + n for n in lengths if start + n <= last]
            best[start] = max([best[start + 1], *(worth(start, e) + best[e + math.ceil(saw.kerf_mm)] for e in ends)])
        return best[saw.end_trim_mm]
    most = 0
    for fence in range(saw.fence_mm[0], saw.fence_mm[1] + 1):
        blades = [fence + i * saw.pitch_mm for i in range(saw.saws)]
        blades = sorted(length - b if trailing else b for b in blades if saw.end_trim_mm <= b <= last)
        for mask in itertools.product((0, 1), repeat=len(blades)):
            most = max(most, sum(worth(*pair) for pair in itertools.pairwise(itertools.compress(blades, mask))))
    return most


@st.composite
def cases(draw, kind):
    """Boards of some tens of mm with fine steps, or long enough to have a worst metre with coarse ones."""
    unit = draw(st.sampled_from([1, 1, 1, 40]))
    length = draw(st.integers(25 * unit, 50 * unit))
    limits = {}
    for name in draw(st.sets(st.sampled_from("abc"), min_size=1)):
        levels = {
            "width_mm": [0, 10, 25],
            "length_mm": [0, 2 * unit, 6 * unit],
            "count_per_m": [0, 1, 2],
            "mm_per_m": [0, 3 * unit, 8 * unit],
            "length_percent": [0, 10, 25, 50],
            "area_percent": [0, 2, 5],
        }
        measure = draw(st.sampled_from(sorted(levels)))
        most = sorted(draw(st.lists(st.sampled_from(levels[measure]), min_size=1, max_size=3)))
        limits[name] = {
            "measure": measure,
            "max": dict(zip("ABC", most, strict=False)),
            "kinds": draw(st.sampled_from([[], ["a", "b"]])),
            "ignore_up_to_mm": draw(st.sampled_from([0, 10])),
            "plus_width_percent": draw(st.sampled_from([0, 5])) * (measure == "width_mm"),
        }
    step = draw(st.sampled_from([1, 2, 6] if unit == 1 else [480]))
    shortest = draw(st.sampled_from([6, 12])) * unit
    tables = {
        "grades": dict(zip("ABC", draw(st.sampled_from([(140, 100, 45), (100, 99.5, 0), (50, 50, 60)])), strict=True)),
        "limits": limits,
        "margin_mm": draw(st.integers(0, 2)),
        "lengths": {
            "min_mm": shortest,
            "max_mm": shortest + draw(st.integers(0, 30)) * unit,
            "step_mm": step,
            "overlength_mm": draw(st.sampled_from([0, 0, 6])) * unit,
        },
        "prices": draw(
            st.sampled_from(
                [[], [{"grade": "B", "per_m": 150, "length_mm": [10 * unit, 18 * unit], "width_mm": [100, 125]}]]
            )
        ),
        "saw": {
            "kind": kind,
            "kerf_mm": draw(st.sampled_from([1, 2.5, 4])),
            "end_trim_mm": draw(st.integers(2, 4)),
            "pitch_mm": 6 * unit,
            "saws": draw(st.integers(4, 7)),
            "fence_mm": [(low := draw(st.integers(0, 9))), low + draw(st.integers(0, 9))],
        },
    }
    try:
        rules = msgspec.convert(tables, Rules)
    except msgspec.ValidationError:
        assume(False)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    starts = rng.uniform(0, length, rng.integers(1, 9)).tolist()
    defects = [
        defect(str(rng.choice(list("abc"))), y, y + rng.uniform(0, 7 * unit), rng.uniform(5, 35)) for y in starts
    ]
    return defects, length, rules


@pytest.mark.parametrize("kind", ["crosscut", "multisaw"])
@settings(max_examples=150)
@given(data=st.data(), trailing=st.booleans())
def test_equals_brute_force_and_explains_itself(kind, data, trailing):
    defects, length, rules = data.draw(cases(kind))
    made = plan(defects, length, WIDTH_MM, rules, trailing)
    assert made.value == pytest.approx(brute_force(defects, length, rules, trailing), abs=1e-3)

    broken, saw, grades = grader(defects, length, rules), rules.saw, list(rules.grades)
    kerf, free_from = math.ceil(saw.kerf_mm) * (kind == "crosscut"), saw.end_trim_mm
    for piece in made.pieces:
        start, end, rank = piece.start_mm, piece.end_mm, grades.index(piece.grade)
        assert free_from <= start and end <= length - saw.end_trim_mm and end - start in rules.cut_lengths_mm()
        assert not broken(piece.grade, start, end)
        assert piece.value == pytest.approx(price(rules, piece.grade, end - start))
        assert {r.limit for r in piece.held_back_by} == (broken(grades[rank - 1], start, end) if rank else set())
        assert {start - math.ceil(kerf / 2), end + kerf // 2} <= set(made.cuts_mm)
        assert not any(start < cut < end for cut in made.cuts_mm)
        free_from = end + kerf
    assert sum(made.waste_mm.values()) + sum(p.end_mm - p.start_mm for p in made.pieces) == length
    if kind == "multisaw" and made.pieces:
        assert saw.fence_mm[0] <= made.fence_mm <= saw.fence_mm[1] and made.saw_mask < 1 << saw.saws
        blades = [made.fence_mm + i * saw.pitch_mm for i in range(saw.saws) if made.saw_mask >> i & 1]
        assert tuple(sorted(length - b if trailing else b for b in blades)) == made.cuts_mm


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
        knots[near:] = [msgspec.structs.replace(knot, face=1) for knot in knots[near:]]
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
    assert made == Plan(waste_mm=made.waste_mm) and sum(made.waste_mm.values()) == length


def test_a_board_past_the_limit_is_refused(softwood):
    with pytest.raises(InputError, match="limit of 20000 mm"):
        plan([], 1e9, 150, softwood)
