"""Measures of several faces, narrow faces and crook, on real boards."""

import itertools
from collections import Counter, defaultdict

import cv2
import numpy as np

from edge.board import Face
from edge.cutting.optimiser import plan
from edge.faces import join_views
from edge.vision.evidence import PIXEL_MM
from tests.support.real_faces import BELT_PX, belt_of, four_faces, on_belt, strip, with_bark_pocket

WOOD_PX = 50, 560  # columns that are wood in every frame


def planned(found, recipe):
    return plan(found.defects, found.length_mm, found.width_mm, recipe).pieces if found.cut_status == "ok" else ()


def grade_at(pieces, mm):
    """Waste comes after every grade."""
    return next((piece.grade for piece in pieces if piece.start_mm <= mm < piece.end_mm), "waste")


def bark_pockets(path, inspector):
    """For each face: the grade at one place without a pocket there, and with it. Nothing if no piece is A or B."""

    def joined(found):
        return join_views(found[Face.TOP], {face: each for face, each in found.items() if face is not Face.TOP})

    pictures = four_faces(path)
    found = {face: inspector.inspect(bgr) for face, bgr in pictures.items()}
    pieces = planned(joined(found), inspector.recipe)
    for piece in [piece for piece in pieces if piece.grade in "AB"][:1]:
        at_mm = (piece.start_mm + piece.end_mm) / 2
        for face in Face:
            spoiled = joined(found | {face: inspector.inspect(with_bark_pocket(pictures[face], at_mm))})
            after = grade_at(planned(spoiled, inspector.recipe), at_mm) if spoiled.cut_status == "ok" else "refused"
            yield face, piece.grade, after


def two_faced_worth(split, value, inspector):
    """Each board of `split` is a top once, with the next in length as its bottom. `value` is the yardstick."""
    images = value.stacked(split, "images", ".jpg", cv2.IMREAD_COLOR)
    masks = value.stacked(split, "masks", ".png", cv2.IMREAD_GRAYSCALE)
    names, totals, possible = sorted(images, key=lambda name: len(images[name])), {1: Counter(), 2: Counter()}, 0.0
    for pair in zip(names, [*names[1:], names[-2]], strict=True):
        rows = min(len(images[name]) for name in pair)
        top, bottom = (inspector.inspect(on_belt(images[n][:rows], belt_of(images[n]), 0)) for n in pair)
        labels = _both_labelled(value, [value.labelled(masks[name][:rows]) for name in pair])
        possible += labels.best()[0]
        for cameras, found in (1, top), (2, join_views(top, {Face.BOTTOM: bottom})):
            totals[cameras]["refused"] += found.cut_status != "ok"
            for piece in planned(found, inspector.recipe):
                mm, actual = piece.end_mm - piece.start_mm, labels.grade(piece.start_mm, piece.end_mm)
                earned = min(value.PRICES[actual], value.PRICES[piece.grade]) * mm / 1000
                totals[cameras].update(earned=earned, cut=mm, agreed=mm * (actual == piece.grade))
                totals[cameras]["too high"] += mm * (piece.grade < actual)
    return {
        cameras: {"value": t["earned"] / possible, "on grade": t["agreed"] / t["cut"]}
        | {"too high": t["too high"] / t["cut"], "refused": t["refused"]}
        for cameras, t in totals.items()
    }


def _both_labelled(value, faces):
    class Both(value.Face):
        def grade(self, start, end):
            return max(face.grade(start, end) for face in faces)

    return Both(faces[0].length_mm, [])


def knots_on_strips(split, score, inspector, widths_mm=(25, 50), every=1):
    """Counts by (strip's width, labels, "strip" or "whole"). Frames are cut into strips side by side, through any knot.

    What was found on the whole frame is cut in the same way, so both are scored on the very same labels. Those are the
    "knots" that lie at least half on the strip, or "all parts", down to slivers of 12 pixels.
    """
    totals, row = defaultdict(Counter), score.ROWS["knot"]
    for path in sorted((split / "images").iterdir())[::every]:
        bgr, mask = cv2.imread(str(path)), cv2.imread(str(split / f"masks/{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        whole, ids = inspector.inspect(bgr), cv2.connectedComponents(np.isin(mask, row.values).view(np.uint8))[1]
        areas = np.bincount(ids.ravel())
        for width_mm in widths_mm:
            columns = round(width_mm / PIXEL_MM[0])
            for left in range(WOOD_PX[0], WOOD_PX[1] - columns + 1, columns):
                parts, own_ids = mask[:, left : left + columns], ids[:, left : left + columns]
                lesser = (2 * np.bincount(own_ids.ravel(), minlength=len(areas)) < areas)[own_ids] & (own_ids > 0)
                knots = np.where(lesser, row.either[0], parts)
                alone = inspector.inspect(strip(bgr, left, width_mm, end_px=0))
                for name, found, shift in ("strip", alone, BELT_PX), ("whole", whole, left):
                    reports = list(_within(found.defects, shift, columns))
                    for labels, own in (("knots", knots), ("all parts", parts)) if reports or parts.any() else ():
                        totals[width_mm, labels, name] += score.tally(own, reports, row)
    return dict(sorted(totals.items()))


def edges_as_strips(split, value, inspector, widths_mm=(19, 25, 50, 75)):
    """For each width: the statuses of two strips of each board, and the worst error in the width of those that pass."""
    statuses, errors_mm = defaultdict(Counter), defaultdict(float)
    for bgr in value.stacked(split, "images", ".jpg", cv2.IMREAD_COLOR).values():
        for width_mm, left in itertools.product(widths_mm, (60, 270)):
            found = inspector.inspect(strip(bgr, left, width_mm))
            statuses[width_mm][str(found.cut_status)] += 1
            if found.cut_status == "ok":
                errors_mm[width_mm] = max(errors_mm[width_mm], abs(found.width_mm - width_mm))
    return {width_mm: (dict(statuses[width_mm]), errors_mm[width_mm]) for width_mm in widths_mm}


def _within(defects, left, columns):
    for defect in defects:
        x0, y0, x1, y1 = defect.box_px
        if min(x1 - left, columns) > max(x0 - left, 0):
            yield {"kind": defect.kind, "box_px": [max(x0 - left, 0), y0, min(x1 - left, columns), y1]}


def moved_sideways(bgr, shift_mm):
    """`shift_mm(share)` is how far right the wood moves, from share 0 at the leading end to 1 at the trailing one."""
    wood = np.flatnonzero((bgr[:, :, 2] > 60).mean(axis=1) > 0.3)
    shifts_px = shift_mm((np.arange(len(bgr)) - wood[0]) / (wood[-1] - wood[0])) / PIXEL_MM[0]
    shifts_px -= shifts_px.min() - BELT_PX
    columns = np.arange(bgr.shape[1] + round(shifts_px.max()) + BELT_PX)
    xs, ys = np.broadcast_arrays(columns - shifts_px[:, None], np.arange(len(bgr))[:, None])
    moved = cv2.remap(bgr, xs.astype(np.float32), ys.astype(np.float32), cv2.INTER_LINEAR, None, 0, belt_of(bgr))
    return on_belt(moved, belt_of(bgr), 0)


def bent(bgr, crook_mm):
    return moved_sideways(bgr, lambda share: 4 * crook_mm * share * (1 - share))


def askew(bgr, degrees):
    """Turned, so that its ends are out of square too."""
    size_mm = np.array(bgr.shape[1::-1]) * PIXEL_MM
    turn = np.radians(degrees)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    size_px = ((np.abs(rotation) @ size_mm + 40) / PIXEL_MM).astype(int)
    matrix = np.diag(1 / np.array(PIXEL_MM)) @ rotation @ np.diag(PIXEL_MM)
    shift = size_px / 2 - matrix @ (np.array(bgr.shape[1::-1]) / 2)
    return cv2.warpAffine(bgr, np.c_[matrix, shift], size_px.tolist(), borderValue=belt_of(bgr))
