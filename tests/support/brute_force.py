"""The rules as the manual words them, judged one piece at a time, and small random boards and recipes to try."""

import functools
import itertools
import math
from dataclasses import dataclass

import msgspec
import numpy as np
import pytest
from hypothesis import assume
from hypothesis import strategies as st

from edge.board import Defect
from edge.cutting.optimiser import plan
from edge.cutting.products import OpenOrder
from edge.cutting.rules import Rules

MEASURED_WIDTH_MM, THICKNESS_MM = 103, 40


def defect(kind, y0, y1, across=20.0, left=0.0):
    return Defect(kind, (left, y0, left + across, y1), across * (y1 - y0), 1.0)


@dataclass(eq=False)
class Case:
    defects: list
    length: int
    rules: Rules
    orders: list

    def __post_init__(self):
        sizes, saw = self.rules.lengths, self.rules.saw
        self.width = 100 if self.rules.sizes.width_mm else MEASURED_WIDTH_MM
        self.over = sizes.overlength_mm
        self.stock = list(range(sizes.min_mm, sizes.max_mm + 1, sizes.step_mm))
        self.blades = [i * saw.pitch_mm + (saw.set_out_mm if i else 0) for i in range(saw.saws)]
        if saw.kind == "multisaw":
            self.stock = [n for n in self.stock if n + self.over in self.blades]
        rates = [self.price(grade, n) / n for grade in self.rules.grades for n in self.stock]
        self.best_per_mm = max(rates) or 0.001

    def plan(self, trailing):
        about = {"thickness_mm": THICKNESS_MM, "orders": self.orders}
        return plan(self.defects, self.length, MEASURED_WIDTH_MM, self.rules, trailing, **about)

    def fits(self, row, length=None):
        pairs = [(row.width_mm, self.width), (row.thickness_mm, THICKNESS_MM)]
        return all(low <= mm <= high for (low, high), mm in pairs + ([(row.length_mm, length)] if length else []))

    def allowed(self, limit, grade):
        most = limit.max.get(grade, math.inf)
        for row in filter(self.fits, limit.by_size):
            most = row.max.get(grade, most)
        return min(
            most + limit.plus_width_percent * self.width / 100 if most else 0,
            limit.max_width_percent.get(grade, math.inf) * self.width / 100,
            limit.max_thickness_percent.get(grade, math.inf) * THICKNESS_MM / 100,
        )

    @functools.cache  # noqa: B019
    def counted(self, name):
        limit = self.rules.limits[name]
        found = [d for d in self.defects if d.kind in (limit.kinds or [name])]
        found = [d for d in found if d.box_mm[2] - d.box_mm[0] > limit.ignore_up_to_mm]
        zone = limit.near_edge_mm or math.inf
        return [d for d in found if d.box_mm[0] < zone or d.box_mm[2] > MEASURED_WIDTH_MM - zone]

    def touching(self, defects, start, end, margin):
        return [d.box_mm for d in defects if int(d.box_mm[1]) - margin < end and int(d.box_mm[3]) + margin >= start]

    def exceeds(self, name, grade, start, end, margin):
        limit = self.rules.limits[name]
        allowed, near = self.allowed(limit, grade), self.touching(self.counted(name), start, end, margin)
        if not near or allowed in (0, math.inf):
            return bool(near) and not allowed
        if limit.measure in ("width_mm", "length_mm"):
            return max(b[2] - b[0] if limit.measure == "width_mm" else b[3] - b[1] for b in near) > allowed
        along = np.zeros(self.length + 500)
        for d in self.counted(name):
            _, y0, _, y1 = d.box_mm
            if limit.measure == "count_per_m":
                along[int((y0 + y1) / 2)] += 1
            elif limit.measure == "area_percent":
                along[int(y0) : int(y1) + 1] += d.area_mm2 / (int(y1) + 1 - int(y0)) / MEASURED_WIDTH_MM
            else:
                along[int(y0) : int(y1) + 1] = 1
        part = along[start:end]
        if limit.measure.endswith("percent"):
            return 100 * part.mean() > allowed + 1e-9
        return np.convolve(part, np.ones(min(1000, len(part))), "valid").max() > allowed

    @functools.cache  # noqa: B019
    def broken(self, grade, start, end):
        names, margin = set(), self.rules.margin_mm
        for name, limit in self.rules.limits.items():
            zone = limit.near_ends_mm
            ends = [(start, min(start + zone, end), 0), (max(end - zone, start), end, 0)]
            if any(self.exceeds(name, grade, *part) for part in (ends if zone else [(start, end, margin)])):
                names.add(name)
        if self.touching([d for d in self.defects if d.kind == "break"], start, end, margin):
            names.add("break")
        blemishes = [d for d in self.defects if d.kind == "blemish" and d.box_mm[2] - d.box_mm[0] > 10]
        tables = [t for x in self.rules.limits.values() for t in (x.max, x.max_width_percent, x.max_thickness_percent)]
        if self.touching(blemishes, start, end, margin) and any(grade in table for table in tables):
            names.add("blemish")
        return names

    def may_end_at(self, at):
        return not any(
            int(d.box_mm[1]) - limit.clear_of_cut_mm < at < int(d.box_mm[3]) + 1 + limit.clear_of_cut_mm
            for name, limit in self.rules.limits.items()
            for d in self.counted(name)
            if limit.clear_of_cut_mm
        )

    def price(self, grade, nominal):
        amounts = {f"per_{self.rules.price_per}": self.rules.grades[grade]}
        for row in self.rules.prices:
            if row.grade == grade and self.fits(row, nominal):
                amounts = {"per_m": row.per_m, "per_m3": row.per_m3, "per_piece": row.per_piece}
        units = {"per_m": nominal / 1000, "per_m3": nominal * self.width * THICKNESS_MM / 1e9, "per_piece": 1}
        return sum((amount or 0) * units[unit] for unit, amount in amounts.items())

    def order_worth(self, order):
        return order.weight * self.best_per_mm * order.length_mm

    def worth(self, start, end, stock_lengths, order_lengths):
        offers = [
            (grade, self.price(grade, n)) for n in stock_lengths if n in self.stock for grade in self.rules.grades
        ]
        offers += [
            (o.grade, self.order_worth(o)) for o in self.orders if o.length_mm in order_lengths and not o.width_mm
        ]
        if not offers or not (self.may_end_at(start) and self.may_end_at(end)):
            return 0
        return max((worth for grade, worth in offers if not self.broken(grade, start, end)), default=0)

    def worth_of(self, made):
        by_number = {order.number: self.order_worth(order) for order in self.orders}
        return sum(by_number.get(p.order_number) or self.price(p.grade, p.nominal_length_mm) for p in made.pieces)

    def brute_force(self, trailing):
        saw, most_pieces = self.rules.saw, self.rules.max_pieces or 99
        last = self.length - saw.end_trim_mm
        if saw.kind == "crosscut" and saw.dead_end_mm:
            last = min(last, self.length - saw.dead_end_mm - math.ceil(saw.kerf_mm))

        @functools.cache
        def worth(start, end):
            return self.worth(start, end, [end - start - self.over], [end - start - self.over])

        if saw.kind == "none":
            own = self.length - self.over
            held = max((n for n in self.stock if n <= own), default=0)
            just_short = [n for n in self.stock if 0 < n - own <= min(saw.tolerance_mm, own - held)]
            near = range(own - saw.tolerance_mm, own + saw.tolerance_mm + 1)
            return self.worth(0, self.length, [], near) or self.worth(0, self.length, just_short[:1] or [held], [])
        if saw.kind == "crosscut":
            lengths = {n + self.over for n in (*self.stock, *(order.length_mm for order in self.orders))}
            best = np.zeros((self.length + 100, min(most_pieces, 12) + 1))  # from a place on, with so many pieces
            for start in range(last, saw.end_trim_mm - 1, -1):
                best[start] = best[start + 1]
                for end in (start + n for n in lengths if start + n <= last):
                    longer = worth(start, end) + best[end + math.ceil(saw.kerf_mm), :-1]
                    best[start, 1:] = np.maximum(best[start, 1:], longer)
            return best[saw.end_trim_mm, -1]
        most = 0
        for fence in range(saw.fence_mm[0], saw.fence_mm[1] + 1):
            blades = [fence + mm for mm in self.blades if saw.end_trim_mm <= fence + mm <= last]
            blades = sorted(self.length - b if trailing else b for b in blades)
            for mask in itertools.product((0, 1), repeat=len(blades)):
                pairs = itertools.pairwise(itertools.compress(blades, mask))
                saw_0 = self.length - fence if trailing else fence
                pieces = sorted(worth(*pair) for pair in pairs if saw_0 in pair or not self.rules.saw.set_out_mm)
                most = max(most, sum(pieces[-most_pieces:]))
        return most

    def check(self, made, trailing):
        """That the saw can make the plan, and that all it says of its pieces is true."""
        rules, saw, grades = self.rules, self.rules.saw, list(self.rules.grades)
        kerf = math.ceil(saw.kerf_mm) * (saw.kind == "crosscut")
        free_from = trim = saw.end_trim_mm * (saw.kind != "none")
        ranked = [grade for grade in grades if grade not in rules.separate_grades]
        for piece in made.pieces:
            start, end, nominal = piece.start_mm, piece.end_mm, piece.nominal_length_mm
            order = next((order for order in self.orders if order.name == piece.order), None)
            sold_as = order.grade if order else piece.grade
            assert free_from <= start and end <= self.length - trim and self.may_end_at(start) and self.may_end_at(end)
            assert nominal == order.length_mm if order else nominal in self.stock
            assert not self.broken(piece.grade, start, end) and not self.broken(sold_as, start, end)
            assert piece.grade == sold_as or ranked.index(piece.grade) < ranked.index(sold_as)
            assert piece.value == pytest.approx((order and order.price) or self.price(sold_as, nominal), abs=1e-6)
            assert piece.volume_m3 == pytest.approx(nominal * self.width * THICKNESS_MM / 1e9, abs=1e-7)
            bins = [row.bin for row in rules.bins if row.grade in ("", sold_as) and self.fits(row, nominal)]
            assert piece.bin == ((order and order.bin) or (bins[-1] if bins else None))
            above = ranked[: ranked.index(piece.grade)] if piece.grade in ranked else []
            above = above or grades[: grades.index(piece.grade)]
            assert {r.limit for r in piece.held_back_by} == (self.broken(above[-1], start, end) if above else set())
            if saw.kind != "none":
                assert end - start == nominal + self.over
                assert {start - math.ceil(kerf / 2), end + kerf // 2} <= set(made.cuts_mm)
            assert not any(start < cut < end for cut in made.cuts_mm)
            free_from = end + kerf
        assert len(made.pieces) <= (rules.max_pieces or 99)
        assert sum(made.waste_mm.values()) + sum(p.end_mm - p.start_mm for p in made.pieces) == self.length
        parts = sorted((part.start_mm, part.end_mm) for part in (*made.pieces, *made.waste))
        assert [0, *(end for _, end in parts)] == [*(start for start, _ in parts), self.length]
        if saw.kind == "none":
            assert not made.cuts_mm and [(p.start_mm, p.end_mm) for p in made.pieces] in ([], [(0, self.length)])
        if saw.kind == "multisaw" and made.pieces:
            assert saw.fence_mm[0] <= made.fence_mm <= saw.fence_mm[1] and made.saw_mask < 1 << saw.saws
            blades = [made.fence_mm + mm for i, mm in enumerate(self.blades) if made.saw_mask >> i & 1]
            assert tuple(sorted(self.length - b if trailing else b for b in blades)) == made.cuts_mm


def _limit(pick, unit, nested):
    levels = {
        "width_mm": [0, 10, 25],
        "length_mm": [0, 2 * unit, 6 * unit],
        "count_per_m": [0, 1, 2],
        "mm_per_m": [0, 3 * unit, 8 * unit],
        "length_percent": [0, 10, 25, 50],
        "area_percent": [0, 2, 5],
    }
    measure = pick(*levels)

    def table(values, size):
        most = [pick(*values) for _ in range(size)]
        return dict(zip("ABC", sorted(most) if nested else most, strict=False))

    size = pick(1, 2, 3)
    limit = {"measure": measure, "max": table(levels[measure], size), "kinds": pick([], ["a", "b"])}
    limit |= {"ignore_up_to_mm": pick(0, 10), "near_edge_mm": pick(0, 0, 0, 20), "clear_of_cut_mm": pick(0, 0, 1, unit)}
    if pick(False, True):
        sizes = pick({"width_mm": [90, 101]}, {"thickness_mm": [30, 50]}, {"thickness_mm": [60, 90]})
        limit["by_size"] = [{"max": table(levels[measure], size), **sizes}]
    if measure == "width_mm":
        limit["plus_width_percent"] = pick(0, 5)
        limit |= pick({}, {"max_width_percent": table([8, 20], size)}, {"max_thickness_percent": table([30, 70], size)})
    if not measure.endswith("percent"):
        limit["near_ends_mm"] = pick(0, 0, 3 * unit, 14 * unit)
    return limit


@st.composite
def cases(draw, kind):
    """Boards of some tens of mm with fine steps, or long enough to have a worst metre with coarse ones."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    unit, nested = pick(1, 1, 1, 1, 1, 1, 1, 40), pick(True, True, False)
    length, shortest, low = int(rng.integers(25 * unit, 50 * unit)), pick(6, 12) * unit, pick(0, 3, 9)
    by_length = {"grade": "B", "length_mm": [10 * unit, 18 * unit], "width_mm": [100, 125]}
    tables = {
        "grades": dict(zip("ABC", pick((140, 100, 45), (100, 99.5, 0), (50, 50, 60)), strict=True)),
        "separate_grades": [] if nested else pick(["A", "B"], ["B", "C"]),
        "limits": {name: _limit(pick, unit, nested) for name in pick("a", "ab", "bc", "abc")},
        "margin_mm": pick(0, 1, 2),
        "max_pieces": pick(None, None, 1, 2, 3),
        "sizes": pick({}, {"width_mm": [75, 100, 125], "thickness_mm": [25, THICKNESS_MM]}),
        "lengths": {
            "min_mm": shortest,
            "max_mm": shortest + pick(0, 3, 13, 30) * unit,
            "step_mm": pick(1, 2, 6) if unit == 1 else 480,
            "overlength_mm": pick(0, 0, 1, 6) * unit,
        },
        "price_per": pick("m", "m", "m3", "piece"),
        "prices": pick([], [by_length | pick({"per_m": 150}, {"per_m3": 40_000}, {"per_piece": 2 * unit})]),
        "bins": pick([], [{"bin": 1, "thickness_mm": [40, 50]}, by_length | {"bin": 2}]),
        "saw": {
            "kind": kind,
            "kerf_mm": pick(1, 2.5, 4),
            "end_trim_mm": pick(2, 3, 4),
            "pitch_mm": 6 * unit,
            "set_out_mm": pick(0, 0, 1) * unit,
            "saws": pick(4, 5, 7),
            "fence_mm": [low, low + pick(0, 4, 9)],
            "dead_end_mm": pick(0, 0, 5),
            "tolerance_mm": pick(0, 2),
        },
    }
    try:
        rules = msgspec.convert(tables, Rules)
    except msgspec.ValidationError:
        assume(False)
    kinds = *"aaabbbccc", "blemish", "break"
    defects = [
        defect(pick(*kinds), y, y + rng.uniform(0, 7 * unit), rng.uniform(5, 35), rng.uniform(0, 65))
        for y in rng.uniform(0, length, rng.integers(1, 5 if kind == "none" else 9)).tolist()
    ]
    orders = [
        OpenOrder(
            **{"number": n + 1, "name": f"order {n}", "grade": pick(*"ABC"), "quantity": 99, "owed": 99},
            length_mm=length - pick(0, 1, 3) if kind == "none" else pick(5, 6, 11, 12, 18) * unit,
            width_mm=pick(0, 0, 0, 75),
            weight=pick(0.5, 1.25, 3.0),
            price=pick(None, 7.0),
            bin=pick(None, 9),
        )
        for n in range(pick(0, 0, 1, 3))
    ]
    return Case(defects, length, rules, orders)
