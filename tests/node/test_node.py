"""A whole node with its real scanner, in the ways that the simulated line does not use it."""

import contextlib

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge.board import Defect, Inspection, Status
from edge.journal.store import read_journal, read_picture
from edge.journal.writer import Journal
from edge.node.boards.planning import PlanRequest, plan_board
from edge.node.boards.status_codes import STATUS_CODES
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.node import Clocks, Node
from edge.recipe import load_recipe
from edge.scan.events import Sensed
from edge.scan.settings import BeltSettings, CameraSettings
from edge.simulator.cable import Plug
from edge.simulator.conveyor import Conveyor
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from firmware_io import commands as c
from firmware_io.cameras.frame import Frame
from tests.support.end_faces import END_PIXEL_MM, render_end
from tests.support.node_rig import RECIPES, SETTINGS

STILL = BeltSettings(source="speed", speed_mm_s=0)


class Bench:
    def __init__(self, folder, stack, sense=lambda now_ns: Sensed(), **settings):
        self.now_ns, self.sense, self.plug = 0, sense, Plug()
        self.journal = stack.enter_context(contextlib.closing(Journal(folder)))
        loaded = LoadedRecipes(replace(SETTINGS, state=str(folder), **settings), RECIPES[1:])
        self.node = Node(loaded, self.journal, Clocks(lambda: self.now_ns, lambda: 0.0), self.plug.open)
        stack.callback(self.node.close)
        self.ask = self.node.handler.from_controller
        self.ask(c.SetOnline(True))
        self.wait(0.02)

    def wait(self, seconds):
        for _ in range(round(seconds * 100)):
            self.now_ns += 10_000_000
            self.node.worker.turn(self.sense(self.now_ns), self.now_ns)
            self.node.poll_ports()

    def show(self, bgr):
        self.sense = lambda now_ns: Sensed([Frame(bgr, now_ns)])


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


def test_belt_position_from_the_controller_with_a_count_that_wraps(tmp_path, stack):
    conveyor = Conveyor(PIXEL_MM)
    laid = conveyor.lay(render_board(1, length_mm=1200, width_mm=75, clear=True).bgr, gap_mm=2000)
    belt = BeltSettings(source="controller", speed_mm_s=2000)
    bench = Bench(
        tmp_path,
        stack,
        lambda ns: Sensed(conveyor.poll(ns).frames),
        camera=conveyor.camera,
        belt=belt,
        deadline_mm=5000,
    )
    assert bench.ask(c.Announce(1, 1, 0, 2000)) == c.Refused(c.Error.TRY_AGAIN)
    for tick in range(23):
        assert bench.ask(c.BeltAt((round(conveyor.position_mm) - 2500) % 2**32 - 2**31)) == c.Done()
        bench.wait(0.1)
        if tick == 5:
            assert bench.ask(c.Announce(1, 1, 0, round(laid.lead_mm - conveyor.position_mm))) == c.Done()
    result = bench.ask(c.GetResult())
    assert result.cuts_mm and result.length_mm == pytest.approx(1200, abs=5)
    bench.wait(0.6)  # With no word of the belt, there is no knowing whether it is late.
    assert bench.ask(c.GetResult()) == c.NoResult() and bench.ask(c.GetStatus()).alarms == c.Alarm.BELT
    bench.ask(c.BeltAt(0))  # The controller has started again, and has not flushed.
    bench.wait(0.02)
    assert bench.ask(c.GetStatus()).waiting == 0


def without_photocell(tmp_path, stack, conveyor):
    belt = replace(conveyor.belt, photocell="")
    return Bench(
        tmp_path, stack, lambda ns: conveyor.poll(ns)._replace(photocell=()), camera=conveyor.camera, belt=belt
    )


def statuses(bench, folder):
    assert bench.journal.flush()
    return [(entry.record.board_id, entry.record.status) for entry in read_journal(folder) if entry.record.passed]


@pytest.mark.parametrize(
    ("dark_from_mm", "dark_mm", "wanted"),
    [
        (300, 1000, ["camera_fault", "ok", "ok"]),  # the middle of a board
        (-500, 1200, ["camera_fault", "ok", "ok"]),  # its leading end
        (1500, 2000, ["camera_fault", "camera_fault", "ok"]),  # from one board into the next
        (-500, 5300, ["camera_fault", "camera_fault", "ok"]),  # two whole boards
    ],
)
def test_with_no_photocell_a_dead_camera_neither_splits_nor_loses_boards(
    tmp_path, stack, dark_from_mm, dark_mm, wanted
):
    conveyor = Conveyor(PIXEL_MM)
    spans = [conveyor.lay(render_board(1, length_mm=2000, width_mm=75, clear=True).bgr) for _ in wanted]
    bench = without_photocell(tmp_path, stack, conveyor)
    for board_id, span in enumerate(spans):
        assert bench.ask(c.Announce(1, board_id, 0, round(span.lead_mm - conveyor.position_mm))) == c.Done()
    bench.wait((spans[0].lead_mm + dark_from_mm - conveyor.position_mm) / 2000)
    conveyor.strike("unplugged", dark_mm // 100)
    bench.wait(4.5)
    assert sorted(statuses(bench, tmp_path)) == list(enumerate(wanted)) and bench.ask(c.GetCounters()).boards == 3


@pytest.mark.parametrize(("still_there", "status"), [(True, "end_not_seen"), (False, "unfinished")])
def test_a_board_that_is_in_view_when_the_power_fails_has_one_record(tmp_path, still_there, status):
    bgr = render_board(1, length_mm=2000, width_mm=75, clear=True).bgr
    for lead_mm in 500, -500 if still_there else -5000:  # The belt's count starts again at 0.
        conveyor = Conveyor(PIXEL_MM)
        conveyor.lay(bgr, lead_mm=lead_mm)
        with contextlib.ExitStack() as stack:
            bench = without_photocell(tmp_path, stack, conveyor)
            bench.wait(0.5 if lead_mm > 0 else 2)
    assert statuses(bench, tmp_path) == [(None, status)]


def test_a_ports_own_error_is_an_alarm_on_the_wire_and_on_the_page(tmp_path, stack):
    bench = Bench(tmp_path, stack, camera=CameraSettings(mode="trigger", mm_per_px=PIXEL_MM), belt=STILL)
    bench.plug.unplugged = 1
    bench.wait(0.3)
    assert bench.ask(c.GetStatus()).alarms == c.Alarm.PORT
    assert list(map(str, bench.node.view.alarms)) == ["port: x: the adapter is unplugged"]
    bench.plug.unplugged = 0
    bench.wait(0.3)
    assert bench.ask(c.GetStatus()).alarms == 0


def test_a_trigger_inspects_the_piece_that_lies_there_once(tmp_path, stack):
    bench = Bench(tmp_path, stack, camera=CameraSettings(mode="trigger", mm_per_px=PIXEL_MM), belt=STILL)
    assert bench.ask(c.Announce(1, 1, 0, 0)) == c.Refused(c.Error.NOT_SET_UP)
    for board_id, length_mm in (1, 300), (2, 400):
        bench.show(render_board(1, length_mm=length_mm, width_mm=75, clear=True).bgr)
        assert bench.ask(c.Trigger(1, board_id, 0)) == c.Done()
        assert bench.ask(c.Trigger(1, 99, 0)) == c.Refused(c.Error.TRY_AGAIN)
        bench.wait(0.1)
        result = bench.ask(c.GetResult())
        assert result.board_id == board_id and result.cuts_mm and result.length_mm == pytest.approx(length_mm, abs=5)
        bench.ask(c.Acknowledge(1, result.number))
        assert bench.ask(c.Trigger(1, board_id, 0)) == c.Done()
        bench.wait(0.1)
        assert bench.ask(c.GetResult()) == c.NoResult()
    bench.sense = lambda now_ns: Sensed()
    bench.ask(c.Trigger(1, 3, 0))
    bench.wait(0.5)
    assert bench.ask(c.GetResult()).status == STATUS_CODES["camera_fault"]


@pytest.mark.parametrize(("depth_mm", "kind"), [(0, "pith"), (25, "crack")])
def test_an_end_face_node_tells_the_next_that_a_line_is_pith(tmp_path, stack, depth_mm, kind):
    camera = CameraSettings(mode="trigger", mm_per_px=END_PIXEL_MM)
    bench = Bench(tmp_path, stack, camera=camera, belt=STILL, view="end")
    bench.show(render_end(1, (100, depth_mm)))
    bench.ask(c.Trigger(1, 7, 123))
    bench.wait(0.1)
    result, page = bench.ask(c.GetResult()), bench.ask(c.ReadFace(7, 123, 0))
    assert (result.status, result.cuts_mm, page.total) == (0, (), len(page.data))

    line = Defect("crack", (49, 0, 51, 1500), 3000, 0.9)  # 100 mm from the left of the end is 50 from the face's
    found, settings = Inspection(Status.OK, (line,), 3050, 150), replace(SETTINGS, hand_over="end_face")
    verdict = plan_board(PlanRequest(1, (7, 123), found, page.data, RECIPES[0], settings)).verdict
    assert [defect.kind for defect in verdict.defects] == [kind] and verdict.plan.cuts_mm
    assert (
        plan_board(PlanRequest(1, (8, 123), found, page.data, RECIPES[0], settings)).verdict.status == "wrong_hand_over"
    )

    assert bench.journal.flush()
    (entry,) = read_journal(tmp_path)
    assert entry.record.view == "end" and entry.record.pith_px
    assert cv2.imdecode(np.frombuffer(read_picture(tmp_path, entry.number), np.uint8), cv2.IMREAD_COLOR).std() > 1


def test_recipes_share_their_working_arrays_and_still_find_their_own_defects():
    recipes = [*RECIPES, load_recipe("hardwood")]
    loaded = LoadedRecipes(replace(SETTINGS, camera=CameraSettings(mm_per_px=PIXEL_MM)), recipes)
    inspectors = [by_face["top"] for by_face in loaded.inspectors]
    assert inspectors[0].pipeline is inspectors[1].pipeline
    for seed, (inspector, recipe) in enumerate(zip(inspectors, recipes, strict=True)):
        bgr = render_board(seed, length_mm=900, width_mm=75).bgr
        assert inspector.inspect(bgr) == Inspector(PIXEL_MM, recipe=recipe).inspect(bgr)
