"""Which defects count towards each limit. Some show on two faces: a knot over an arris, and a split right through."""

import itertools
from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from edge.board import Defect, Face
from edge.cutting.limits import CROOKS, Limit
from edge.cutting.rules import Rules
from edge.cutting.sizes import Section

Counted = dict[int, Defect]  # by their index in the board's defects

_AT_ARRIS_MM = 3
_ALONG_SLACK_MM = 10  # Two cameras place one defect this well.
_THROUGH_SLACK_MM = 15  # across: a split follows a ray, which is seldom square to the face


def counted_by_limit(defects: Sequence[Defect], rules: Rules, measured: Section) -> list[tuple[str, Limit, Counted]]:
    """Each limit on defects, with those that count towards it."""
    by_kind = defaultdict(list)
    for index, defect in enumerate(defects):
        by_kind[defect.kind].append(index)
    limits = []
    for name, limit in rules.limits_in_force():
        if limit.measure not in CROOKS:
            of_its_kinds = sorted(index for kind in set(limit.kinds or (name,)) for index in by_kind[kind])
            counted = {index: defects[index] for index in of_its_kinds if limit.counts(defects[index], measured)}
            limits.append((name, limit, _through_parts(counted) if limit.through else counted))
    # A part is left out only in favour of one that a limit on the same kinds does count.
    alike = defaultdict(list)
    for name, limit, counted in limits:
        if limit.arris_once:
            alike[frozenset(limit.kinds or (name,))].append(counted)
    for counts in alike.values():
        for index, counted in itertools.product(_lesser_parts(ChainMap(*counts), measured), counts):
            counted.pop(index, None)
    return limits


def measured_together(counted: Counted, limit: Limit) -> list[Counted]:
    """What each camera saw is judged alone, unless the limit says otherwise."""
    groups: dict[object, Counted] = defaultdict(dict)
    for index, defect in counted.items():
        groups[limit.together or (defect.face, defect.nodes_back)][index] = defect
    return list(groups.values())


def _through_parts(counted: Counted) -> Counted:
    """Of each defect on a wide face, the length along which the opposite face has one at the same place."""
    top, bottom = ({i: d for i, d in counted.items() if d.face is face} for face in (Face.TOP, Face.BOTTOM))
    parts = {}
    for own, opposite in (top, bottom), (bottom, top):
        for index, defect in own.items():
            x0, y0, x1, y1 = defect.box_mm
            boxes = (other.box_mm for other in opposite.values())
            behind = [b for b in boxes if b[1] < y1 and y0 < b[3] and max(b[0] - x1, x0 - b[2]) <= _THROUGH_SLACK_MM]
            if behind:
                start, end = max(y0, min(b[1] for b in behind)), min(y1, max(b[3] for b in behind))
                area_mm2 = defect.area_mm2 * (end - start) / max(y1 - y0, 1)
                parts[index] = replace(defect, box_mm=(x0, start, x1, end), area_mm2=area_mm2, traced_length_mm=0.0)
    return dict(sorted(parts.items()))


def _lesser_parts(defects: Mapping[int, Defect], section: Section) -> set[int]:
    """Where several of these are one defect that runs over an arris, all of its parts but the widest."""
    wholes = {index: {index} for index in defects}
    on_edges = {index: defect for index, defect in defects.items() if defect.face.is_edge}
    for index in defects.keys() - on_edges.keys():
        for other, on_edge in on_edges.items():
            if _meet(defects[index], on_edge, section):
                whole = wholes[index] | wholes[other]
                wholes |= dict.fromkeys(whole, whole)

    def rank(index: int) -> tuple[float, int]:
        return defects[index].box_mm[2] - defects[index].box_mm[0], -index

    return {index for index, whole in wholes.items() if index != max(whole, key=rank)}


def _meet(on_face: Defect, on_edge: Defect, section: Section) -> bool:
    a, b = on_face.box_mm, on_edge.box_mm
    from_edge_mm = a[0] if on_edge.face is Face.LEFT else section.width_mm - a[2]
    from_face_mm = b[0] if on_face.face is Face.TOP else abs(section.thickness_mm - b[2])
    return max(from_edge_mm, from_face_mm) <= _AT_ARRIS_MM and max(a[1] - b[3], b[1] - a[3]) <= _ALONG_SLACK_MM
