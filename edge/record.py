"""All that is known of one board: a line of `--json`, an entry in the journal, a card on a page."""

from collections import Counter
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec.structs import asdict

from edge.board import BoxPx, Defect, Inspection, Scale, Travel, View
from edge.cutting.plan import GradedBoard, Piece, Plan
from edge.cutting.products import OrderKey

if TYPE_CHECKING:
    from edge.recipe import Recipe

NO_CUTS = Plan()
UNFINISHED = "unfinished"  # the status of a board from when it comes into view until it is decided
WAITING = "waiting"  # the delivery of a result that has been neither acknowledged nor given up
_UNDELIVERED = (WAITING, "unconfirmed", "dropped")


class Record(Plan, frozen=True, kw_only=True):
    source: str = ""  # a file, or the node's name
    status: str  # "ok", or the reason
    cut_status: str = ""  # `inspect` only: why a picture that is trusted still gives no cuts
    length_mm: float = 0.0
    width_mm: float = 0.0
    crook_mm: float | None = None
    middle_line_mm: tuple[float, ...] = ()
    views: tuple[View, ...] = ()
    both_faces: bool = False  # The bottom was seen too, by a camera or by the node before.
    defects: tuple[Defect, ...] = ()  # exactly those that the plan was made from, handed-over ones included
    rejected: tuple[Defect, ...] = ()
    looked_for: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # kinds that the recipe limits and does not look for
    recipe: str = ""
    recipe_version: str = ""

    # The top's picture, which the `box_px` of its defects refer to.
    size_px: tuple[int, int] = (0, 0)  # width, height
    mm_per_px: Scale = (1.0, 1.0)
    travel: Travel = "down"
    board_px: BoxPx = (0, 0, 0, 0)
    view: Literal["face", "end"] = "face"
    pith_px: tuple[float, float] | None = None  # These three are an end face's.
    pith_mm: tuple[float, float] | None = None
    dot_seen: bool = False

    # On the line.
    passed: bool = True  # False for an announcement that no board followed, which is not counted as a board
    board_id: int | None = None
    boot: int = 0
    detectors_version: str = ""
    batch: str = ""  # the name that the operator gave to this lot of wood
    time_s: float = 0.0  # wall clock, which can step: for people, never for ordering
    thickness_mm: float = 0.0
    shadow: bool = False
    fence_at_trailing_end: bool = False
    sent: str = ""
    delivery: str = ""  # what became of the cuts, such as "acknowledged" or "dropped"
    cuts_made: int = 0  # at a pusher, like the next
    pieces_cut: int | None = None
    trimmer_cuts_mm: tuple[int, ...] | None = None  # the simulator only

    @staticmethod
    def of(inspection: Inspection, recipe: "Recipe", plan: Plan = NO_CUTS, **fields: Any) -> "Record":
        """`fields` add to what the inspection says, or overrule it."""
        shared = {key: value for key, value in asdict(inspection).items() if key in Record.__struct_fields__}
        named: dict[str, Any] = {"recipe": recipe.name, "recipe_version": recipe.version, "unchecked": recipe.unchecked}
        shared["both_faces"] = inspection.both_faces
        return Record(**shared | named | asdict(plan) | fields)

    @property
    def withheld(self) -> str:
        """The reason for making no plan, if there is one."""
        return next((reason for reason in (self.status, self.cut_status) if reason not in ("", "ok")), "")

    @property
    def graded(self) -> bool:
        """Whether the board was wholly seen and planned, even if no piece came of it."""
        return self.status == "ok" and not self.withheld and self.view == "face"

    @property
    def graded_board(self) -> GradedBoard:
        return GradedBoard(*(getattr(self, field) for field in GradedBoard._fields))

    @property
    def outcome(self) -> str:
        """What became of the cuts."""
        return "shadow" if self.shadow else self.delivery

    @property
    def fate(self) -> str:
        """What became of the board, in one word. docs/reference/reports.md lists them."""
        if not self.passed:
            return "never_came"
        if self.status != "ok":
            return UNFINISHED if self.status == UNFINISHED else "refused"
        if not self.graded:
            return "inspected"
        if not self.pieces and self.outcome not in _UNDELIVERED:
            return "scrapped"
        return "cut" if self.outcome == "acknowledged" else str(self.outcome) or "planned"

    @property
    def made_pieces(self) -> tuple[Piece, ...]:
        """Those that count as production. Every sum is taken from these, and from `made_waste_mm`."""
        return self.pieces[: self.pieces_cut] if self._counts else ()

    @property
    def made_waste_mm(self) -> dict[str, int]:
        """At a pusher, the waste counts when the last piece has been cut."""
        return self.waste_mm if self._counts and self.pieces_cut in (None, len(self.pieces)) else {}

    @property
    def _counts(self) -> bool:
        return self.passed and self.graded and self.outcome not in _UNDELIVERED

    def uncut_by_order(self) -> Counter[OrderKey]:
        """The pieces that a pusher's saw has yet to cut."""
        return Counter(filter(None, self.order_keys()[self.pieces_cut :]))

    def to_json(self) -> dict[str, Any]:
        """Plain values. Fields that do not apply to this board are left out."""
        fields = msgspec.to_builtins(self, enc_hook=lambda number: number.item())  # numpy's scalars
        kept = _ALWAYS | {"pith_px", "pith_mm", "dot_seen"} if self.view == "end" else _ALWAYS
        return {key: fields[key] for key in _ORDER if key in kept or fields[key] != _DEFAULTS[key]}


_DEFAULTS = msgspec.to_builtins(Record(status=""))
_ALWAYS = {"source", "status", "length_mm", "width_mm", "defects", "looked_for", "pieces", "cuts_mm", "value"}
_ORDER = sorted(_DEFAULTS, key=lambda key: key in Plan.__struct_fields__)
