import contextlib
import itertools

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge.board import Face, Status
from edge.journal.picture import PagePicture
from edge.journal.store import read_journal, read_picture
from edge.node.edits import Edit
from edge.node.messages import ReplaceRecipe
from edge.scan.events import Joined
from edge.scan.faces.scanner import FacesScanner
from edge.simulator.line import Line
from firmware_io.commands import Flush
from tests.support.four_cameras import BROKEN_PROMISES, LAYOUT, are_alike, boards, soak
from tests.support.soak import recipe

pytestmark = pytest.mark.slow
OTHERS = Face.BOTTOM, Face.LEFT, Face.RIGHT


def run(folder, inputs, script=None, layout=LAYOUT):
    """The records. `script(line, board)` follows the second board."""
    numbers = itertools.count()

    def inject(line, board):
        if next(numbers) == 1 and script:
            line.scripts.append(script(line, board.at_nodes[0]))

    with contextlib.closing(Line(layout, recipe(), folder)) as line:
        return [outcome.records[0] for outcome in line.run(inputs, inject)]


def until(line, position_mm):
    while line.position_mm < position_mm:
        yield


def test_a_node_finds_on_each_face_what_inspect_finds_and_journals_its_picture(tmp_path):
    records = run(tmp_path, boards()[:6])
    for record, given in zip(records, boards(), strict=False):
        found, cuts_mm = given.about
        assert are_alike(record.defects, found.defects)
        assert (record.views, record.trimmer_cuts_mm) == (found.views, cuts_mm)
        assert record.thickness_mm == pytest.approx(32, abs=1.5) and record.both_faces
    assert {defect.face for record in records for defect in record.defects} == set(Face)
    number, stored, _ = next(read_journal(tmp_path))
    page = PagePicture(stored)
    picture = cv2.imdecode(np.frombuffer(read_picture(tmp_path, number), np.uint8), cv2.IMREAD_COLOR)
    for _, top, _, bottom in (page.faces[face] for face in OTHERS):
        assert picture[round((top + bottom) / 2 * len(picture) / page.height), :, 2].mean() > 150


def test_faults_on_every_camera_break_no_promise():
    counts = soak(60, 1, 1 / 3, unplugged=Face.BOTTOM)
    assert counts["cut"] >= 20 and [name for name in BROKEN_PROMISES if counts[name]] == []


def test_those_checks_fail_if_the_top_alone_decides(monkeypatch):
    monkeypatch.setattr(FacesScanner, "_joined", lambda self, top, _: Joined(top, top._replace(awaits_faces=False)))
    counts = soak(12, 1, 1, faults=["frame_gap"])
    assert counts["wrong"] and counts["face unseen"]


@pytest.mark.parametrize("face", OTHERS)
def test_an_unplugged_camera_is_named_and_no_board_is_cut(tmp_path, face):
    alarms = set()

    def unplug(line, at_node):
        line.nodes[0].conveyor.others[face].strike("unplugged", 10_000)
        yield from until(line, at_node.span.tail_mm)
        alarms.update(map(str, line.nodes[0].node.view.alarms))

    records = run(tmp_path, boards()[:3], unplug)
    assert {(record.status, record.trimmer_cuts_mm) for record in records} == {("camera_fault", ())}
    assert [view.face for view in records[1].views if view.status != "ok"] == [face]
    assert f"camera: {face}: the camera is unplugged" in alarms


def test_a_face_of_another_length_gets_no_cuts_and_costs_no_other_board(tmp_path):
    inputs = boards()[:3]
    inputs[1] = inputs[1]._replace(others=inputs[1].others | {Face.RIGHT: boards()[-1].others[Face.RIGHT]})
    assert [record.status for record in run(tmp_path, inputs)] == ["ok", "faces_disagree", "ok"]


def test_a_given_thickness_that_the_edges_deny_gets_no_cuts(tmp_path):
    assert run(tmp_path / "a", boards()[:1], layout=LAYOUT._replace(thickness_mm=50))[0].status == "faces_disagree"
    assert run(tmp_path / "b", boards()[:1], layout=LAYOUT._replace(thickness_mm=34))[0].thickness_mm == 34


def test_a_board_that_is_lifted_off_between_cameras_is_not_joined_to_the_next(tmp_path):
    def lift(line, at_node):
        yield from until(line, at_node.span.tail_mm + 100)
        line.nodes[0].conveyor.others[Face.BOTTOM].take_off(at_node.spans[Face.BOTTOM])

    layout = LAYOUT._replace(offsets_mm={Face.BOTTOM: 1000.0}, deadline_mm=2500)
    assert [r.status for r in run(tmp_path, [boards()[0]] * 3, lift, layout)] == ["ok", Status.FACE_NOT_SEEN, "ok"]


def test_a_flush_spoils_a_board_that_only_the_first_camera_has_begun(tmp_path):
    def flush(line, at_node):
        yield from until(line, at_node.span.lead_mm - 120)
        line.nodes[0].node.handler.execute(Flush())
        line.peers[0].start_again(line.position_mm)

    assert run(tmp_path, boards()[:2], flush, LAYOUT._replace(gap_mm=2500))[1].status == "flushed"


@pytest.mark.parametrize("past_mm", [-320, -290, -150, 0, 260, 520])
def test_a_new_recipe_reaches_every_face_of_a_board_or_none(tmp_path, past_mm):
    def edit(line, at_node):
        yield from until(line, at_node.span.lead_mm + past_mm)
        node, new = line.nodes[0], replace(recipe(), version="0000beef")
        node.node.take_edit(Edit((ReplaceRecipe(0, new, node.loaded.inspectors_for_edit(recipe(), new)),)))

    records = run(tmp_path, boards()[:4], edit)
    assert {record.status for record in records} == {"ok"}
    assert [record.recipe_version for record in records[::3]] == [recipe().version, "0000beef"]
