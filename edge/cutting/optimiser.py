"""The most valuable cuts that a recipe's saw can make on a board."""

import itertools
from collections import Counter
from collections.abc import Sequence

from edge.board import Defect
from edge.cutting.grading import BoardGrader
from edge.cutting.limits import Limit
from edge.cutting.offers import make_offers
from edge.cutting.plan import GradedBoard, Piece, Plan, Waste
from edge.cutting.products import OpenOrder
from edge.cutting.rules import Rules
from edge.cutting.saws import SAWS
from edge.cutting.search import GRADE, Choice, Offers
from edge.cutting.sizes import Lengths


def plan(
    defects: Sequence[Defect],
    length_mm: float,
    width_mm: float,
    recipe: Rules,
    fence_at_trailing_end: bool = False,
    *,
    thickness_mm: float = 0.0,
    both_faces: bool = False,
    middle_line_mm: Sequence[float] = (),
    orders: Sequence[OpenOrder] = (),
) -> Plan:
    """Grade and cut a board. No other cuts, at whole millimetres, are worth more.

    Limits on crook need the `middle_line_mm` of the board's inspection.
    Raises SizeError for a board that has none of the recipe's sizes, or no thickness where one is needed.
    """
    board = BoardGrader(GradedBoard(defects, length_mm, width_mm, thickness_mm, both_faces, middle_line_mm), recipe)
    orders = tuple(order for order in orders if order.owed > 0 and recipe.can_fill(order, board.section))
    offers = make_offers(recipe, board.section, orders)
    sawing = recipe.saw.saw(board.search(offers), recipe.lengths, fence_at_trailing_end)
    pieces = tuple(_piece(choice, board, offers, orders, recipe) for choice in sawing.pieces)
    waste_mm, waste = _waste(board, pieces, recipe)
    return Plan(
        pieces=pieces,
        cuts_mm=sawing.cuts_mm,
        value=round(sum(piece.value for piece in pieces), 3),
        waste_mm=waste_mm,
        waste=waste,
        fence_mm=sawing.fence_mm,
        saw_mask=sawing.saw_mask,
        nominal_width_mm=board.section.width_mm if recipe.sizes.width_mm else 0.0,
        nominal_thickness_mm=board.section.thickness_mm if recipe.sizes.thickness_mm else 0.0,
        orders=orders,
    )


def warm_up() -> None:
    """Compile or load every kernel, so that the first board does not wait."""
    limits = {
        f"{measure} {zone_mm}": Limit(
            kinds=("knot",), measure=measure, max={"A": 1}, near_ends_mm=zone_mm, clear_of_cut_mm=1
        )
        for measure in ("count_per_m", "width_mm")
        for zone_mm in (0, 1)
    }
    limits["crook"] = Limit(measure="crook_mm", max={"A": 1})
    for saw in SAWS.values():
        rules = Rules(grades={"A": 1}, lengths=Lengths(min_mm=300), limits=limits, saw=saw())
        plan([Defect("knot", (0, 0, 1, 1), 1, 1)], 1000, 100, rules, middle_line_mm=(0, 0, 0))


def _piece(choice: Choice, board: BoardGrader, offers: Offers, orders: Sequence[OpenOrder], rules: Rules) -> Piece:
    start_mm, end_mm, offer, nominal_mm = choice
    grade = sold_as = board.grades[offers.rows[offer, GRADE]]
    value = rules.tariff(sold_as, board.section, nominal_mm).value(nominal_mm)
    order = orders[offer - offers.first_order] if offer >= offers.first_order else None
    if order:  # It takes the place of a piece of the ordered grade, and may be better than that.
        grade = next((better for better in rules.grades_above(grade) if board.meets(better, start_mm, end_mm)), grade)
        value = value if order.price is None else order.price
    # A grade with none above it is compared with the one that the recipe lists before it.
    rivals = rules.grades_above(grade) or board.grades[: board.grades.index(grade)]
    return Piece(
        start_mm,
        end_mm,
        grade,
        round(value, 6),
        held_back_by=board.breaches(rivals[-1], start_mm, end_mm) if rivals else (),
        nominal_length_mm=nominal_mm,
        volume_m3=round(board.section.volume_m3(nominal_mm), 7) or None,
        bin=(order and order.bin) or rules.bin_of(sold_as, board.section, nominal_mm),
        order=order.name if order else None,
        order_number=order.number if order else None,
    )


def _waste(board: BoardGrader, pieces: tuple[Piece, ...], rules: Rules) -> tuple[dict[str, int], tuple[Waste, ...]]:
    """What is in no piece, by cause and by place.

    A cause is one of the saw's own losses, a limit, or "leftover" where no further length fits.
    """
    waste: Counter[str] = Counter()
    trim_mm, kerf_mm = min(rules.saw.trims_mm[0], board.length_mm // 2), rules.saw.gap_mm
    lengths_mm = rules.stock_lengths_mm()
    shortest_mm = lengths_mm.start + rules.lengths.overlength_mm
    waste["end_trim"] = 2 * trim_mm
    waste["dead_end"] = min(rules.saw.trims_mm[1] - rules.saw.trims_mm[0], board.length_mm - 2 * trim_mm)
    last_mm = board.length_mm - trim_mm - waste["dead_end"]
    waste["kerf"] = kerf_mm * max(len(pieces) - 1, 0)
    spare_mm = board.length_mm - waste.total() - sum(piece.end_mm - piece.start_mm for piece in pieces)
    more_would_fit = spare_mm >= (lengths_mm.step if pieces else shortest_mm)
    spans = [Waste(0, trim_mm, "end_trim")]
    for before, after in itertools.pairwise((None, *pieces, None)):
        gap = before.end_mm if before else trim_mm, after.start_mm if after else last_mm
        lost_mm = gap[1] - gap[0] - (kerf_mm if before and after else 0)
        neighbours = [(p.grade, p.start_mm, p.end_mm) for p in (before, after) if p] or [(board.grades[-1], *gap)]
        causes = (board.blame(gap, *neighbour) for neighbour in neighbours if lost_mm and more_would_fit)
        one_too_many = len(pieces) == rules.max_pieces and lost_mm >= shortest_mm + kerf_mm
        cause, reason = next(filter(None, causes), ("max_pieces" if one_too_many else "leftover", None))
        waste[cause] += lost_mm
        spans.append(Waste(*gap, cause if lost_mm else "kerf", reason))
    trimmed_mm = board.length_mm - trim_mm
    spans += Waste(last_mm, trimmed_mm, "dead_end"), Waste(trimmed_mm, board.length_mm, "end_trim")
    return dict(+waste), tuple(span for span in spans if span.end_mm > span.start_mm)
