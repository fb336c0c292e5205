"""One board from the views of its faces. Every view is of the outside of the board, with its leading end up."""

from collections.abc import Mapping

from msgspec.structs import replace

from edge.board import Box, Defect, Face, Inspection, Status, View

# Views of one board agree this well. Its ends may be a little out of square, and wane takes from its width.
LENGTH_SLACK_MM, LENGTH_SLACK = 20, 0.005
WIDTH_SLACK_MM, THICKNESS_SLACK_MM = 12, 6

# In these views, the left side of the picture is the board's right edge, or its bottom.
MIRRORED = Face.BOTTOM, Face.LEFT


def join_views(top: Inspection, others: Mapping[Face, Inspection | str]) -> Inspection:
    """The top's inspection, with all that the others add. A face that has no inspection has the reason instead."""
    if not others:
        return top
    seen = {face: others[face] for face in Face if face in others}
    found = {face: each for face, each in seen.items() if isinstance(each, Inspection) and each.width_mm}
    edges_mm = [each.width_mm for face, each in found.items() if face.is_edge and each.outline is Status.OK]
    thickness_mm = round(sum(edges_mm) / len(edges_mm), 1) if edges_mm else 0.0
    defects, rejected = list(top.defects), list(top.rejected)
    for face, each in found.items():
        # Views that disagree are drawn as they are.
        length_mm = top.length_mm if _as_long(top, each) else each.length_mm
        width_mm = (thickness_mm if face.is_edge else top.width_mm) or each.width_mm
        defects += (_placed(defect, face, each, length_mm, width_mm) for defect in each.defects)
        rejected += (_placed(defect, face, each, length_mm, width_mm) for defect in each.rejected)
    outlines = [top.outline, *(found[face].outline if face in found else Status.FACE_NOT_SEEN for face in seen)]
    if not _agree(top, found, edges_mm):
        outlines.append(Status.FACES_DISAGREE)
    return replace(
        top,
        status=_first_doubt([top.status, *(each.status for each in found.values())]),
        outline=_first_doubt(outlines),
        defects=tuple(defects),
        rejected=tuple(rejected),
        thickness_mm=thickness_mm,
        views=tuple(_view(face, each) for face, each in seen.items()),
    )


def contradicts(found: Inspection, told_mm: float) -> bool:
    """Whether the edges have another thickness than the one that was given for this board."""
    return bool(told_mm and found.thickness_mm) and abs(told_mm - found.thickness_mm) > THICKNESS_SLACK_MM


def widened(found: Inspection, factor: float) -> Inspection:
    """For a face that lay nearer to its camera, or further from it, than its scale was worked out for."""

    def scaled(box: Box) -> Box:
        return round(box[0] * factor, 1), box[1], round(box[2] * factor, 1), box[3]

    def each(defects: tuple[Defect, ...]) -> tuple[Defect, ...]:
        return tuple(
            replace(
                defect,
                box_mm=scaled(defect.box_mm),
                trace_mm=tuple(map(scaled, defect.trace_mm)),
                area_mm2=round(defect.area_mm2 * factor, 1),
            )
            for defect in defects
        )

    return replace(
        found,
        width_mm=round(found.width_mm * factor, 1),
        defects=each(found.defects),
        rejected=each(found.rejected),
        crook_mm=found.crook_mm and round(found.crook_mm * factor, 1),
        middle_line_mm=tuple(round(mm * factor, 1) for mm in found.middle_line_mm),
    )


def _first_doubt(statuses: list[Status]) -> Status:
    return next((status for status in statuses if status is not Status.OK), Status.OK)


def _as_long(top: Inspection, other: Inspection) -> bool:
    return abs(top.length_mm - other.length_mm) <= LENGTH_SLACK_MM + LENGTH_SLACK * top.length_mm


def _agree(top: Inspection, found: Mapping[Face, Inspection], edges_mm: list[float]) -> bool:
    return (
        all(_as_long(top, each) for each in found.values())
        and abs(found.get(Face.BOTTOM, top).width_mm - top.width_mm) <= WIDTH_SLACK_MM
        and max(edges_mm, default=0) - min(edges_mm, default=0) <= THICKNESS_SLACK_MM
    )


def _view(face: Face, seen: Inspection | str) -> View:
    if isinstance(seen, str):
        return View(face, str(seen))
    return View(face, str(seen.cut_status), seen.length_mm, seen.width_mm, seen.board_px)


def _placed(defect: Defect, face: Face, view: Inspection, length_mm: float, width_mm: float) -> Defect:
    """It keeps its width, and its distance from the nearer side of its face."""
    stretch = length_mm / max(view.length_mm, 1)
    shift_mm = width_mm - view.width_mm if defect.box_mm[0] + defect.box_mm[2] > view.width_mm else 0

    def point(x: float, y: float) -> tuple[float, float]:
        x += shift_mm
        return round(width_mm - x if face in MIRRORED else x, 1), round(y * stretch, 1)

    (xa, y0), (xb, y1) = point(*defect.box_mm[:2]), point(*defect.box_mm[2:])
    trace_mm = tuple(point(*ends[:2]) + point(*ends[2:]) for ends in defect.trace_mm)
    return replace(defect, face=face, box_mm=(min(xa, xb), y0, max(xa, xb), y1), trace_mm=trace_mm)
