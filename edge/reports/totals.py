"""Sums over many boards, in memory that does not grow with their number."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from edge.cutting.plan import Piece
from edge.cutting.products import Order, OrderKey
from edge.record import Record


@dataclass(slots=True)
class Yield:
    pieces: int = 0
    metres: float = 0.0
    value: float = 0.0
    volume_m3: float = 0.0  # of the pieces whose thickness is known

    def add(self, piece: Piece) -> None:
        self.pieces += 1
        self.metres += (piece.end_mm - piece.start_mm) / 1000
        self.value += piece.value
        self.volume_m3 += piece.volume_m3 or 0


class Totals:
    def __init__(self) -> None:
        self.records = self.boards = 0  # A record is a board's, or an announcement's that no board followed.
        self.first_s = self.last_s = 0.0
        self.all = Yield()
        self.by_grade: defaultdict[str, Yield] = defaultdict(Yield)
        self.by_length: defaultdict[tuple[str, int], Yield] = defaultdict(Yield)  # grade, and mm rounded down to 100
        self.by_bin: defaultdict[int, Yield] = defaultdict(Yield)
        self.orders: dict[OrderKey, Order] = {}  # each as it last stood
        self.by_order: defaultdict[OrderKey, Yield] = defaultdict(Yield)  # the pieces that count
        self.waste_mm: Counter[str] = Counter()
        self.refused: Counter[str] = Counter()
        self.deliveries: Counter[str] = Counter()
        self.defects: Counter[str] = Counter()
        self.recipes: Counter[str] = Counter()
        self.looked_for: dict[str, None] = {}
        self.unchecked: dict[str, None] = {}

    def add(self, record: Record) -> None:
        self.records += 1
        self.first_s, self.last_s = self.first_s or record.time_s, record.time_s
        if not record.passed:
            return
        self.boards += 1
        if record.recipe:
            self.recipes[f"{record.recipe} ({record.recipe_version})"] += 1
        self.looked_for |= dict.fromkeys(record.looked_for)
        self.unchecked |= dict.fromkeys(record.unchecked)
        self.defects.update(defect.kind for defect in record.defects)
        if record.status != "ok":
            self.refused[str(record.status)] += 1
        elif record.outcome:
            self.deliveries[record.outcome] += 1
        if not record.graded or record.outcome == "dropped":  # It was not cut.
            return
        if record.pieces_cut in (None, len(record.pieces)):
            self.waste_mm.update(record.waste_mm)
        self.orders |= {order.key: order for order in record.orders}
        for piece, key in zip(record.pieces[: record.pieces_cut], record.order_keys(), strict=False):
            length_mm = piece.end_mm - piece.start_mm
            for total in self.all, self.by_grade[piece.grade], self.by_length[piece.grade, length_mm // 100 * 100]:
                total.add(piece)
            if piece.bin:
                self.by_bin[piece.bin].add(piece)
            if key and record.outcome not in ("unconfirmed", "shadow", "trial"):
                self.by_order[key].add(piece)

    def metres_by_length(self) -> dict[int, float]:
        metres = dict.fromkeys(sorted(length_mm for _, length_mm in self.by_length), 0.0)
        for (_, length_mm), made in self.by_length.items():
            metres[length_mm] += made.metres
        return metres

    @property
    def never_came(self) -> int:
        return self.records - self.boards

    @property
    def yield_percent(self) -> float:
        """The share of the graded boards' length that went into pieces."""
        return 100 * self.all.metres / (self.all.metres + self.waste_mm.total() / 1000 or 1)
