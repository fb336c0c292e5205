"""Sums over many boards, in memory that does not grow with their number. `Record` says what counts."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from edge.cutting.plan import Piece
from edge.cutting.products import Order, OrderKey
from edge.record import Record

NOT_CUT = ("dropped", "unconfirmed", "skipped", "spoiled")  # the fates of graded boards whose cuts went astray
_WIDTH_STEP_MM, _LENGTH_STEP_MM = 5, 100


@dataclass(slots=True)
class Yield:
    pieces: int = 0
    length_mm: int = 0
    value: float = 0.0
    volume_m3: float = 0.0
    without_volume: int = 0  # pieces whose thickness is not known

    def add(self, piece: Piece) -> None:
        self.pieces += 1
        self.length_mm += piece.end_mm - piece.start_mm
        self.value += piece.value
        self.volume_m3 += piece.volume_m3 or 0
        self.without_volume += not piece.volume_m3

    @property
    def metres(self) -> float:
        return self.length_mm / 1000


class Size(NamedTuple):
    thickness_mm: float  # 0 if it is not known
    width_mm: float

    @staticmethod
    def of(record: Record) -> "Size":
        """The nominal size. Where the recipe lists none, measured sizes are rounded, so that like boards are summed."""
        width_mm = record.nominal_width_mm or round(record.width_mm / _WIDTH_STEP_MM) * _WIDTH_STEP_MM
        return Size(record.nominal_thickness_mm or round(record.thickness_mm), width_mm)

    def __str__(self) -> str:
        return f"{self.thickness_mm:g} x {self.width_mm:g} mm" if self.thickness_mm else f"{self.width_mm:g} mm wide"


class GradeFigures(Struct, frozen=True, kw_only=True):
    grade: str
    pieces: int
    metres: float
    volume_m3: float
    value: float
    percent: float  # of the metres of all pieces


class Figures(Struct, frozen=True, kw_only=True):
    """The main figures of a shift, a batch or any other choice of boards."""

    boards: int
    refused: int
    not_cut: int
    fates: dict[str, int]
    pieces: int
    pieces_without_volume: int
    metres: float
    volume_m3: float
    value: float
    yield_percent: float | None  # the share of the length that went into pieces
    grades: tuple[GradeFigures, ...]


class Production:
    """What the main figures are made from. The journal's index can fill it without reading a record."""

    def __init__(self) -> None:
        self.fates: Counter[str] = Counter()
        self.by_grade: defaultdict[str, Yield] = defaultdict(Yield)
        self.lost_mm = 0

    def add(self, record: Record) -> None:
        self.fates[record.fate] += 1
        self.lost_mm += sum(record.made_waste_mm.values())
        for piece in record.made_pieces:
            self.by_grade[piece.grade].add(piece)

    @property
    def records(self) -> int:
        return self.fates.total()

    @property
    def never_came(self) -> int:
        return self.fates["never_came"]

    @property
    def boards(self) -> int:
        return self.records - self.never_came

    @property
    def all(self) -> Yield:
        return Yield(*(sum(getattr(made, field) for made in self.by_grade.values()) for field in Yield.__slots__))

    def figures(self) -> Figures:
        whole = self.all
        grades = (
            GradeFigures(
                grade=grade,
                pieces=made.pieces,
                metres=made.metres,
                volume_m3=round(made.volume_m3, 7),
                value=round(made.value, 3),
                percent=round(100 * made.length_mm / whole.length_mm, 3),
            )
            for grade, made in sorted(self.by_grade.items())
        )
        sawn_mm = whole.length_mm + self.lost_mm
        return Figures(
            boards=self.boards,
            refused=self.fates["refused"],
            not_cut=sum(self.fates[fate] for fate in NOT_CUT),
            fates=dict(self.fates),
            pieces=whole.pieces,
            pieces_without_volume=whole.without_volume,
            metres=whole.metres,
            volume_m3=round(whole.volume_m3, 7),
            value=round(whole.value, 3),
            yield_percent=round(100 * whole.length_mm / sawn_mm, 3) if sawn_mm else None,
            grades=tuple(grades),
        )


class Totals(Production):
    """All that a report sums up."""

    def __init__(self) -> None:
        super().__init__()
        self.first_s = self.last_s = 0.0
        self.by_length: defaultdict[tuple[str, int], Yield] = defaultdict(Yield)  # grade, and mm rounded down
        self.by_size: defaultdict[Size, defaultdict[str, Yield]] = defaultdict(lambda: defaultdict(Yield))  # and grade
        self.by_bin: defaultdict[int, Yield] = defaultdict(Yield)
        self.orders: dict[OrderKey, Order] = {}  # each as it last stood
        self.by_order: defaultdict[OrderKey, Yield] = defaultdict(Yield)  # the pieces that count
        self.waste_mm: Counter[str] = Counter()
        self.refused: Counter[str] = Counter()
        self.deliveries: Counter[str] = Counter()  # of the boards that were not refused
        self.defects: Counter[str] = Counter()
        self.recipes: Counter[str] = Counter()
        self.looked_for: dict[str, None] = {}
        self.unchecked: dict[str, None] = {}

    def add(self, record: Record) -> None:
        super().add(record)
        if record.time_s > 0:
            self.first_s, self.last_s = (
                min(self.first_s or record.time_s, record.time_s),
                max(self.last_s, record.time_s),
            )
        if not record.passed:
            return
        if record.recipe:
            self.recipes[f"{record.recipe} ({record.recipe_version})"] += 1
        self.looked_for |= dict.fromkeys(record.looked_for)
        self.unchecked |= dict.fromkeys(record.unchecked)
        self.defects.update(defect.kind for defect in record.defects)
        if record.fate == "refused":
            self.refused[str(record.status)] += 1
        elif outcome := record.outcome if record.status == "ok" else record.fate:
            self.deliveries[outcome] += 1
        self.waste_mm.update(record.made_waste_mm)
        self.orders |= {order.key: order for order in record.orders}
        size = Size.of(record)
        for piece, key in zip(record.made_pieces, record.order_keys(), strict=False):
            length_mm = (piece.end_mm - piece.start_mm) // _LENGTH_STEP_MM * _LENGTH_STEP_MM
            self.by_length[piece.grade, length_mm].add(piece)
            self.by_size[size][piece.grade].add(piece)
            if piece.bin:
                self.by_bin[piece.bin].add(piece)
            if key and record.outcome not in ("shadow", "trial"):
                self.by_order[key].add(piece)

    def metres_by_length(self) -> dict[int, float]:
        metres = dict.fromkeys(sorted(length_mm for _, length_mm in self.by_length), 0.0)
        for (_, length_mm), made in self.by_length.items():
            metres[length_mm] += made.metres
        return metres
