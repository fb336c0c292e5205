"""A real node, with pictures, whose recipe and orders are edited while it runs."""

import contextlib
import shutil
import time

import pytest
from msgspec.structs import replace

from edge.files.shipped import TABLES
from edge.journal.store import read_journal
from edge.node.edits import EditWatcher
from edge.node.loaded_recipes import LoadedRecipes
from edge.recipe import load_recipe
from edge.reports.replay import Replay
from edge.scan.settings import BeltSettings, CameraSettings
from edge.simulator.line import InputBoard, Layout, Line, virtual_settings
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from firmware_io.commands import Alarm, GetOrder, GetStatus
from tests.support.nodes import Plc, started, write_settings
from tests.support.ptys import Pty

RECIPE = 'format = 1\nextends = "base.toml"\n'
ORDERS = "order,grade,length_mm,quantity\n"
BOARD = InputBoard([render_board(1, length_mm=900, width_mm=75, clear=True).bgr], PIXEL_MM)


class Mill:
    def __init__(self, folder, stack):
        self.folder = folder
        (folder / "base.toml").write_text('format = 1\nextends = "clear-blanks"\n')
        (folder / "mill.toml").write_text(RECIPE)
        (folder / "orders.csv").write_text(ORDERS + "slats,CLEAR,400,3")
        line = Line(Layout(orders=str(folder / "orders.csv")), load_recipe(folder / "mill.toml"), folder / "state")
        self.line = stack.enter_context(contextlib.closing(line))
        self.line.start_up(PIXEL_MM)
        self.node, self.watcher = line.nodes[0].node, EditWatcher(line.nodes[0].loaded)

    def edit(self, name, text):
        (self.folder / name).write_text(text)
        assert self.watcher.look() is None  # It may be half written.
        self.node.take_edit(self.watcher.look())

    def cut(self, inject=None):
        (outcome,) = self.line.run([BOARD], inject)
        assert outcome.records[0].trimmer_cuts_mm == outcome.records[0].cuts_mm != ()
        return outcome.records[0]

    def alarm(self):
        return self.node.handler.active_alarms().get(Alarm.BAD_FILE, "")


@pytest.fixture
def mill(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Mill(tmp_path, stack)


def orders_of(record):
    return [piece.order for piece in record.pieces if piece.order]


def test_a_board_keeps_the_recipe_that_it_began_with_and_replays_by_it(mill):
    def edit_in_mid_board(line, board):
        def script():
            while line.position_mm < board.at_nodes[0].span.lead_mm + 600:
                yield
            mill.edit("base.toml", 'format = 1\nextends = "clear-blanks"\ngrades.CLEAR = 320')

        line.scripts.append(script())

    pipeline = mill.line.nodes[0].loaded.inspectors[0]["top"].pipeline
    first, second = mill.cut(edit_in_mid_board), mill.cut()
    assert (first.pieces[0].value, max(piece.value for piece in second.pieces if piece.order)) == (64, 128)
    assert first.recipe_version != second.recipe_version
    assert mill.line.nodes[0].loaded.inspectors[0]["top"].pipeline is pipeline
    mill.line.nodes[0].journal.flush()
    replay = Replay("", None, {})
    assert [replay.add(entry).record.pieces for entry in read_journal(mill.folder / "state")] == [
        first.pieces,
        second.pieces,
    ]


def test_a_network_of_its_own_is_loaded_without_a_restart(mill):
    before = mill.cut()
    shutil.copy(TABLES / "softwood.net", mill.folder)
    mill.edit("mill.toml", RECIPE + "detect.crack.confidence = 0.99")
    after = mill.cut()
    assert after.recipe_version != before.recipe_version and after.defects == before.defects


def test_counts_follow_their_rows_through_edits(mill):
    assert orders_of(mill.cut()) == ["slats"] * 2
    mill.edit("orders.csv", ORDERS + "pegs,CLEAR,800,1")
    assert orders_of(mill.cut()) == ["pegs"]
    mill.edit("orders.csv", ORDERS + "pegs,CLEAR,800,1\nslats,CLEAR,400,3")
    assert orders_of(mill.cut()) == ["slats"]


def test_a_recipe_that_needs_another_list_waits_for_it(mill):
    mill.edit("mill.toml", RECIPE + 'without = ["grades", "limits"]\ngrades.ANY = 5')
    assert {piece.grade for piece in mill.cut().pieces} == {"CLEAR"} and "no grade 'CLEAR'" in mill.alarm()
    mill.edit("orders.csv", ORDERS + "pegs,ANY,800,1")
    assert orders_of(mill.cut()) == ["pegs"] and not mill.alarm()


@pytest.mark.parametrize(
    ("stated_mm", "recipe", "orders", "cause"),
    [
        (None, 'price_per = "m3"', "", "depend on thickness: give [belt] thickness_mm"),
        (25, "sizes.thickness_mm = [50]", "", "[belt] thickness_mm 25 is none of the recipe's sizes"),
        (None, "", "x,A,900,1,25", "order 'x' is for one thickness"),
    ],
)
def test_a_node_on_its_own_refuses_what_its_thickness_cannot_serve(tmp_path, stated_mm, recipe, orders, cause):
    def write(recipe, orders):
        (tmp_path / "mill.toml").write_text(f'format = 1\nextends = "softwood"\n{recipe}')
        (tmp_path / "orders.csv").write_text(f"{ORDERS.strip()},thickness_mm\n{orders}")

    write("", "")
    settings = virtual_settings(belt=BeltSettings(stated_thickness_mm=stated_mm), orders=str(tmp_path / "orders.csv"))
    settings = replace(settings, camera=CameraSettings(mm_per_px=PIXEL_MM))
    watcher = EditWatcher(LoadedRecipes(settings, [load_recipe(tmp_path / "mill.toml")]))
    write(recipe, orders)
    edit = watcher.look() or watcher.look()
    assert (edit.recipes, edit.orders) == ((), None) and cause in edit.problem


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("orders.csv", ORDERS + "slats,KLAR,400,3", "order 'slats': there is no grade 'KLAR'"),
        ("orders.csv", "", "needs a header row"),
        ("mill.toml", RECIPE + "grades.CLEAR = 1,5", "decimal point"),
        ("mill.toml", RECIPE + "coarsest_mm_per_px = [0.1, 0.1]", "too coarse for the recipe mill"),
        ("mill.toml", RECIPE + 'prices = [{ grade = "CLEAR", per_m = 1, length_mm = [9, 9] }]', "can never apply"),
        ("mill.toml", RECIPE + "lengths.overlength_mm = 19900", "recipe could never fill order 'slats'"),
    ],
)
def test_a_bad_edit_changes_nothing_and_says_why_until_it_is_mended(mill, name, text, cause):
    good, version = (mill.folder / name).read_text(), load_recipe(mill.folder / "mill.toml").version
    mill.edit(name, text)
    record = mill.cut()
    assert (orders_of(record), record.recipe_version) == (["slats"] * 2, version) and cause in mill.alarm()
    mill.edit(name, good)
    assert orders_of(mill.cut()) == ["slats"] and not mill.alarm()


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["ascii", "modbus"])
def test_a_real_node_notices_edits_by_itself(tmp_path, protocol):
    def soon(condition):
        give_up_s = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < give_up_s
            time.sleep(0.1)

    (orders := tmp_path / "week.csv").write_text(ORDERS + "dörrar,B,1180,3")
    port = f'controller = {{ port = "{tmp_path}/port", protocol = "{protocol}", parity = "none" }}'
    settings = write_settings(tmp_path, BOARD.faces[0], PIXEL_MM, f'orders = "week.csv"\n{port}')
    with contextlib.closing(Pty(tmp_path / "port")) as pty, started("run", settings):
        plc = Plc(pty, protocol)
        plc.go_online()
        orders.write_text(ORDERS + "dörrar,X,1180,5")
        soon(lambda: plc.ask(GetStatus()).alarms & Alarm.BAD_FILE)
        assert (plc.ask(GetOrder(1)).name, plc.ask(GetOrder(1)).quantity) == ("dörrar", 3)
        orders.write_text(ORDERS + "dörrar,B,1180,5")
        soon(lambda: plc.ask(GetOrder(1)).quantity == 5)
        assert not plc.ask(GetStatus()).alarms & Alarm.BAD_FILE
