"""A long simulated run with faults, and every way in which a line could break its promises.

Boards are short and narrow, so that a run is cheap. Each node sees another picture of each board.
"""

import contextlib
import functools
import random
import tempfile
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from edge.cutting.grading import BoardGrader
from edge.cutting.optimiser import plan
from edge.cutting.plan import GradedBoard
from edge.journal.store import read_journal
from edge.recipe import load_recipe
from edge.simulator.faults import FAULTS, FaultInjector
from edge.simulator.line import SAW_MARGIN_MM, InputBoard, Layout, Line
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector

_ONE = Layout(gap_mm=100, step_s=0.01)
_THREE = _ONE._replace(nodes=3, hand_over=True, node_spacing_mm=2000)
LAYOUTS = {
    "one node, ASCII": _ONE,
    "one node, Modbus": _ONE._replace(protocol="modbus"),
    "three nodes, ASCII": _THREE,
    "three nodes, Modbus": _THREE._replace(protocol="modbus", gap_mm=1000, deadline_mm=2500),  # Its pages are slower.
}
BROKEN_PROMISES = "wrong", "doubled", "late", "too high", "not cut", "miscounted"
_CAMERA_REACH_MM = -200, 1800  # A camera fault strikes at most 16 frames from where it begins.
_LINK_REACH_MM = {
    "long_unplug": (-2400, 1500),
    "node_restart": (-600, 1500),
    "plc_restart": (-600, 1000),
    "jam": (0, 1500),
}
_DOWN_MM = 600


@functools.cache
def recipe():
    softwood = load_recipe("softwood")
    return replace(softwood, lengths=replace(softwood.lengths, min_mm=100, max_mm=500, step_mm=10))


@functools.cache
def boards():
    """Each has a length of its own. Its `about` is its length and its first face's cuts, from that picture alone."""
    inspector, found_boards = Inspector(PIXEL_MM, recipe=recipe()), []
    for number in range(30):
        faces = [render_board(3 * number + face, length_mm=350 + 5 * number, width_mm=60).bgr for face in range(3)]
        found = [inspector.inspect(face) for face in faces]
        if all(each.cut_status == "ok" for each in found):
            first = found[0]
            cuts_mm = plan(first.defects, first.length_mm, first.width_mm, recipe()).cuts_mm
            found_boards.append(InputBoard(faces, PIXEL_MM, (first.length_mm, cuts_mm)))
    assert len(found_boards) >= 15
    return found_boards


def soak(layout, count, seed, share):
    """Counts of what happened. All of `BROKEN_PROMISES` should be 0."""
    rng, injector, on_line, faults = random.Random(seed), FaultInjector(list(FAULTS), seed, share), [], []

    def inject(line, board):
        def noting(script):
            yield from script
            faults.append((board, line.position_mm))

        on_line.append(board)
        injector(line, board)
        if board.fault:
            line.scripts[-1] = noting(line.scripts[-1])

    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.closing(Line(layout, recipe(), Path(scratch), seed)) as line:
            outcomes = list(line.run((rng.choice(boards()) for _ in range(count)), inject))
        recorded = [sum(e.record.passed for e in read_journal(Path(node.settings.state))) for node in line.nodes]
    counts = Counter(boards=len(outcomes), struck=len(faults), late=sum(node.trimmer.late for node in line.nodes))
    for board, outcome in zip(on_line, outcomes, strict=True):
        cut = all(at_node.slot.result and not at_node.slot.result.status for at_node in board.at_nodes)
        clear = not any(is_near(board, struck, end_mm, layout) for struck, end_mm in faults)
        counts.update({"cut": int(cut), "clear of faults": int(clear), "not cut": int(clear and not cut)})
        counts.update({"wrong": int(_is_wrong(outcome)), "doubled": int(outcome.doubled)})
        counts["too high"] += _pieces_too_high(outcome)
    for place, in_journal in enumerate(recorded):
        passed = [board.at_nodes[place] for board in on_line if board.at_nodes[place].passed]
        unseen = sum(_may_have_passed_a_stopped_node(at_node.span, faults) for at_node in passed)
        counts.update(passed=len(passed), recorded=in_journal)
        counts["miscounted"] += max(in_journal - len(passed), len(passed) - unseen - in_journal, 0)
    return counts


def _is_wrong(outcome):
    length_mm, first_cuts_mm = outcome.given.about
    measured_wrong = any(abs(r.length_mm - length_mm) > 2 for r in outcome.records if r.trimmer_cuts_mm)
    return outcome.wrong or measured_wrong or outcome.records[0].trimmer_cuts_mm not in ((), first_cuts_mm)


def _pieces_too_high(outcome):
    """Pieces whose grade is broken by what their own node, or any before it, saw for itself."""
    too_high, graders = 0, []
    for record in outcome.records:
        own = [defect for defect in record.defects if not defect.nodes_back]
        graders.append(record.looked_for and BoardGrader(GradedBoard(own, record.length_mm, record.width_mm), recipe()))
        for piece in record.pieces if record.trimmer_cuts_mm else ():
            too_high += any(not each or each.breaches(piece.grade, piece.start_mm, piece.end_mm) for each in graders)
    return too_high


def is_near(board, struck, end_mm, layout):
    """Whether a fault that may cost boards, and that ended at `end_mm`, could reach this one."""
    if FAULTS[struck.fault].mendable:
        return False
    spans = [at_node.span for at_node in board.at_nodes]
    if struck.fault in _LINK_REACH_MM:
        before_mm, after_mm = _LINK_REACH_MM[struck.fault]
        known_from_mm = spans[0].lead_mm - layout.photocell_mm
        return (
            known_from_mm < end_mm + after_mm and end_mm + before_mm < board.at_nodes[-1].last_tail_mm + SAW_MARGIN_MM
        )
    if struck.fault in ("frame_gap", "camera_unplugged"):
        spans = [at_node.spans[struck.struck_camera] for at_node in board.at_nodes]
        return any(s.lead_mm < end_mm + _CAMERA_REACH_MM[1] and end_mm + _CAMERA_REACH_MM[0] < s.tail_mm for s in spans)
    return board is struck


def _may_have_passed_a_stopped_node(span, faults):
    starts_mm = (end_mm for struck, end_mm in faults if struck.fault == "node_restart")
    return any(start_mm - _DOWN_MM - 100 < span.lead_mm < start_mm for start_mm in starts_mm)
