"""Reads a line on the face as pith, where an end-face node saw the pith come up to that face (Jabo, figure 35).

Pith is graded more kindly than a long crack, and cracks often start at the pith. So when in doubt a crack stays one.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from edge.board import Defect

_DEPTH_MM = 4  # either side of the face: the pith's radius, and the error in finding it
_ACROSS_MM = 7
_ALONG_MM = 500  # The pith wanders, so an end says little about wood farther from it.


def reread_cracks(
    defects: Iterable[Defect],
    pith_mm: tuple[float, float] | None,
    width_mm: float,
) -> tuple[Defect, ...]:
    """`defects` of a face so wide, with any crack that runs along the pith near its leading end made pith.

    `pith_mm` is `EndFace.pith_mm`, from a camera that looks at that end with this face uppermost.
    """
    if pith_mm is None or not abs(pith_mm[1]) <= _DEPTH_MM:
        return tuple(defects)
    # Seen from the front, the board's left edge is on the right.
    across_mm = width_mm - pith_mm[0]

    def on_pith(crack: Defect) -> bool:
        x0, from_end_mm, x1, _ = crack.box_mm
        return across_mm - _ACROSS_MM <= x0 and x1 <= across_mm + _ACROSS_MM and from_end_mm <= _ALONG_MM

    return tuple(replace(d, kind="pith") if d.kind == "crack" and on_pith(d) else d for d in defects)
