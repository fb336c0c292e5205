"""A node with four cameras on the simulated line, and what it must keep to. Boards are short and narrow."""

import contextlib
import functools
import itertools
import math
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from edge.board import Face
from edge.cutting.optimiser import plan
from edge.faces import join_views
from edge.simulator.faults import FAULTS, FaultInjector
from edge.simulator.line import InputBoard, Layout, Line
from edge.synthetic.faces import render_faces
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from tests.support.soak import is_near, recipe

# One camera comes before the top's. Up to two boards lie between the first camera and the last.
LAYOUT = Layout(gap_mm=150, step_s=0.01, offsets_mm={Face.BOTTOM: 500, Face.LEFT: -300, Face.RIGHT: 250})
BROKEN_PROMISES = "wrong", "face unseen", "doubled", "late", "not cut"
_LONG_UNPLUG_MM, _FRAMES_AWAITED_MM = 6000, 800


def as_inspected(pictures, inspector):
    others = {face: inspector.inspect(bgr) for face, bgr in pictures.items() if face is not Face.TOP}
    return join_views(inspector.inspect(pictures[Face.TOP]), others)


@functools.cache
def boards():
    """Each has a length of its own. Its `about` is its inspection and its cuts, from its pictures alone."""
    inspector, found_boards = Inspector(PIXEL_MM, recipe=recipe()), []
    for number in range(24):
        size_mm, edge = {"length_mm": 400 + 7 * number, "width_mm": 60, "thickness_mm": 32}, list(Face)[2 + number % 2]
        tries = (render_faces(seed, **size_mm) for seed in itertools.count(100 * number))
        faces = next(faces for faces in tries if faces[edge].defects or number % 3 == 2)
        pictures = {face: board.bgr for face, board in faces.items()}
        if (found := as_inspected(pictures, inspector)).cut_status == "ok":
            made = plan(found.defects, found.length_mm, found.width_mm, recipe(), thickness_mm=found.thickness_mm)
            found_boards.append(InputBoard([pictures.pop(Face.TOP)], PIXEL_MM, (found, made.cuts_mm), pictures))
    assert len(found_boards) >= 18
    return found_boards


def soak(count, seed, share, layout=LAYOUT, faults=tuple(FAULTS), unplugged=None):
    """Counts of what happened. The camera `unplugged` is also out for several boards, a third of the way through."""
    rng, injector, on_line, ended = random.Random(seed), FaultInjector(list(faults), seed, share), [], []
    shown_mm, dead_mm = defaultdict(list), []

    def inject(line, board):
        def noting(script):
            yield from script
            ended.append((board, line.position_mm))

        on_line.append(board)
        injector(line, board)
        if board.fault:
            line.scripts[-1] = noting(line.scripts[-1])
        if unplugged and len(on_line) == count // 3:
            camera = (conveyor := line.nodes[0].conveyor).others.get(unplugged, conveyor)
            line.scripts.append(_unplug(camera, dead_mm))

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Line(layout, recipe(), Path(folder), seed)) as line,
    ):
        line.start_up(PIXEL_MM)
        for face, camera in {Face.TOP: line.nodes[0].conveyor, **line.nodes[0].conveyor.others}.items():
            _note_frames(camera, shown_mm[face])
        outcomes = list(line.run((rng.choice(boards()) for _ in range(count)), inject))
    counts = Counter(boards=len(outcomes), struck=len(ended), late=line.nodes[0].trimmer.late)
    counts.update(f"camera faults, {board.struck_camera}" for board, _ in ended if board.struck_camera)
    for board, outcome in zip(on_line, outcomes, strict=True):
        (record,), (at_node,), (found, cuts_mm) = outcome.records, board.at_nodes, outcome.given.about
        cut = bool(at_node.slot.result and not at_node.slot.result.status)
        clear = not any(is_near(board, struck, end_mm, layout) for struck, end_mm in ended)
        if dead_mm and dead_mm[0] - 200 < at_node.spans[unplugged].tail_mm:
            clear &= at_node.spans[unplugged].lead_mm > dead_mm[-1] + _FRAMES_AWAITED_MM
        as_its_pictures = record.trimmer_cuts_mm == cuts_mm and are_alike(record.defects, found.defects)
        all_shown = cut and all(_covers(shown_mm[face], span) for face, span in at_node.spans.items())
        counts.update({"cut": int(cut), "clear of faults": int(clear), "not cut": int(clear and not cut)})
        counts.update({"wrong": int(outcome.wrong or (cut and not as_its_pictures)), "doubled": int(outcome.doubled)})
        counts["face unseen"] += cut and not all_shown
    return counts


def _unplug(camera, dead_mm):
    dead_mm.append(camera.position_mm)
    while camera.position_mm < dead_mm[0] + _LONG_UNPLUG_MM:
        if not camera._faults:
            camera.strike("unplugged", 2)
        yield
    dead_mm.append(camera.position_mm)


def _note_frames(camera, shown_mm):
    """Keeps the stretch of belt in each true frame, whatever the node makes of it."""
    view = camera._view

    def noting():
        half_mm = len(pixels := view()) * PIXEL_MM[1] / 2
        shown_mm.append((camera.position_mm - half_mm, camera.position_mm + half_mm))
        return pixels

    camera._view = noting


def _covers(shown_mm, span):
    reached_mm = span.lead_mm
    for start_mm, end_mm in sorted(each for each in shown_mm if each[1] > span.lead_mm and each[0] < span.tail_mm):
        reached_mm = max(reached_mm, end_mm) if start_mm <= reached_mm + PIXEL_MM[1] else reached_mm
    return reached_mm >= span.tail_mm


def are_alike(defects, others):
    """Rounding may differ, since a node begins its picture elsewhere."""
    return len(defects) == len(others) and all(
        (a.face, a.kind) == (b.face, b.kind)
        and math.dist(a.box_px, b.box_px) <= 2
        and math.dist(a.box_mm, b.box_mm) < 0.5
        for a, b in zip(defects, others, strict=True)
    )
