"""Orders, bins and sizes, as a controller meets them."""

import pytest
from msgspec.structs import replace

from edge.cutting.plan import Piece
from edge.cutting.products import Bin, OrderKey
from edge.cutting.sizes import Sizes
from edge.node.boards.status_codes import STATUS_CODES
from edge.node.orders.counts_file import FILE_NAME, MOST_UNLISTED, CountsFile
from edge.record import Record
from edge.scan.settings import BeltSettings
from firmware_io import commands as c
from tests.support.node_rig import RECIPES, Rig
from tests.support.order_counts import read_counts

DOORS = OrderKey("doors", "B", 1180, 0, 0)


@pytest.fixture
def rig_with(tmp_path):
    def make(quantity, **settings):
        (tmp_path / "orders.csv").write_text(f"order,grade,length_mm,quantity,bin\ndoors,B,1180,{quantity},7")
        return Rig(tmp_path, orders=str(tmp_path / "orders.csv"), **settings)

    return make


def for_doors(result):
    return sum(piece.end_mm - piece.start_mm == 1180 for piece in result.pieces)


def progress(rig):
    state = rig.ask(c.GetOrder(1))
    return state.made, state.coming


def test_a_piece_counts_once_when_it_is_acknowledged_and_outlives_a_restart(rig_with):
    rig = rig_with(3)
    result = rig.past(rig.lay(1))
    assert (for_doors(result), progress(rig)) == (2, (0, 2))
    for _ in range(2):
        rig.ask(c.Acknowledge(rig.boot, result.number))
    assert progress(rig) == (2, 0) and read_counts(rig.folder) == {DOORS: 2}
    rig.start()
    rig.ask(c.SetOnline(True))
    rig.wait(0.02)
    assert [for_doors(rig.take(rig.lay(n))) for n in (2, 3)] == [1, 0]
    assert rig.ask(c.GetOrder(1)) == c.OrderState(1, 1, 1180, 7, 3, 3, 0, "B", "doors")
    assert rig.ask(c.GetOrder(2)) == rig.ask(c.GetOrder(0)) == c.OrderState(1)


def test_a_cut_that_is_asked_for_again_after_a_crash_counts_once(rig_with):
    rig = rig_with(9)
    order = rig.orders.progress[0].order
    pieces = (Piece(0, 1180, "B", order="doors", order_number=1),) * 3
    board = Record(status="ok", boot=1, board_id=7, delivery="queued", pieces=pieces, orders=(order,))

    def cut(board, *numbers):
        for number in numbers:
            rig.orders.follow_saw(replace(board, pieces_cut=number - 1), replace(board, pieces_cut=number))
        return read_counts(rig.folder)[DOORS]

    assert cut(board, 1, 2) == 2
    rig.start()  # The journal had stored neither cut.
    assert [cut(board, 1, 2), cut(board, 3), cut(replace(board, board_id=6), 1)] == [2, 3, 4]


def test_boards_on_their_way_are_allowed_for_even_when_they_are_ready_together(rig_with):
    rig = rig_with(3, deadline_mm=20_000)
    boards = [rig.lay(n, ahead_mm=1000 + 3500 * n) for n in range(3)]
    rig.move(boards[-1].lead_mm + 3200, poll=False)
    rig.wait(0.1)
    assert progress(rig) == (0, 3)
    assert [for_doors(rig.take(boards[-1])) for _ in boards] == [2, 1, 0]


@pytest.mark.parametrize("loss", ["deadline", "flush"])
def test_a_piece_that_is_not_acknowledged_is_owed_again(rig_with, loss):
    rig = rig_with(2)
    assert for_doors(rig.past(rig.lay(1))) == 2
    rig.move(2000) if loss == "deadline" else rig.ask(c.Flush())
    assert progress(rig) == (0, 0) and for_doors(rig.take(rig.lay(2))) == 2


def test_shadow_mode_plans_for_orders_and_fills_nothing(rig_with):
    rig = rig_with(2)
    rig.ask(c.SetShadow(True))
    result = rig.take(rig.lay(1))
    assert rig.closed[-1].decision.plan.pieces_by_order() == {DOORS: 2}
    assert progress(rig) == (0, 0) and rig.ask(c.GetSorting(rig.boot, result.number)) == c.Sorting(result.number)


@pytest.mark.parametrize("zero", ["leading", "trailing"])
def test_bins_and_orders_come_in_the_order_of_the_results_pieces(rig_with, zero):
    rig = rig_with(1, zero=zero, recipes=[replace(RECIPES[0], bins=(Bin(bin=2, grade="A"),))])
    result = rig.take(rig.lay(1, length_mm=4000))
    sorting = rig.ask(c.GetSorting(rig.boot, result.number))
    by_length = {piece.end_mm - piece.start_mm: to for piece, to in zip(result.pieces, sorting.pieces, strict=True)}
    assert by_length == {1180: c.SortedPiece(7, 1), 2700: c.SortedPiece(2, 0)}
    assert rig.ask(c.GetSorting(rig.boot, 99)) == c.Refused(c.Error.NO_SUCH_BOARD)


@pytest.mark.parametrize(
    ("told_mm", "stated_mm", "status"),
    [(25, None, "ok"), (0, 25, "ok"), (0, None, "no_thickness"), (38, 25, "wrong_size")],
)
def test_thickness_comes_from_the_controller_or_the_settings_and_is_never_guessed(tmp_path, told_mm, stated_mm, status):
    recipe = replace(RECIPES[0], price_per="m3", sizes=Sizes(thickness_mm=(25, 50)))
    rig = Rig(tmp_path, recipes=[recipe], belt=BeltSettings(stated_thickness_mm=stated_mm))
    result = rig.take(rig.lay(1, told_mm=told_mm))
    assert (result.status, bool(result.cuts_mm)) == (STATUS_CODES[status], status == "ok")


def test_with_damaged_counts_no_order_is_cut_and_the_file_is_left(rig_with, tmp_path):
    (tmp_path / FILE_NAME).write_text('{"format":1}\n{"order":"doo')
    rig = rig_with(2)
    result = rig.take(rig.lay(1))
    assert result.cuts_mm and not for_doors(result) and "no order is cut" in rig.orders.damage
    assert (tmp_path / FILE_NAME).read_text().endswith("doo")


def test_counts_outlive_a_torn_last_line_a_failed_write_and_their_rows(tmp_path):
    longest = OrderKey("\N{EVERGREEN TREE}" * 60, "\N{MATHEMATICAL BOLD CAPITAL A}" * 12, 20_000, 1499.9, 199.9)
    file = CountsFile(tmp_path, ())
    file.save({DOORS: 1, longest: 1_000_000})
    file.close()
    with (path := tmp_path / FILE_NAME).open("ab") as torn:
        torn.write(bytes(300))
    file = CountsFile(tmp_path, ())
    path.unlink()
    file.save({DOORS: 2})
    assert file.fault
    file.save({})
    assert not file.fault and read_counts(tmp_path) == {DOORS: 2, longest: 1_000_000}
    file.save({DOORS._replace(name=str(n)): 1 for n in range(MOST_UNLISTED)})
    file.close()
    kept = CountsFile(tmp_path, {DOORS}).made
    assert (kept[DOORS], len(kept), longest in kept) == (2, MOST_UNLISTED + 1, False)


@pytest.mark.parametrize("zeroed", [slice(512, 1024), slice(0, 1536)])
def test_counts_that_were_zeroed_are_damage_and_no_new_start(tmp_path, zeroed):
    file = CountsFile(tmp_path, ())
    file.save({DOORS: 5, DOORS._replace(name="frames"): 1})
    file.close()
    data = bytearray((tmp_path / FILE_NAME).read_bytes())
    data[zeroed] = bytes(len(data[zeroed]))
    (tmp_path / FILE_NAME).write_bytes(data)
    assert CountsFile(tmp_path, ()).damage


@pytest.mark.parametrize("later", ["retry", "close"])
def test_an_orders_last_count_is_stored_once_the_disk_works_again(rig_with, later):
    rig = rig_with(2)
    (rig.folder / FILE_NAME).unlink()
    rig.take(rig.lay(1))
    assert rig.orders.disk_fault
    rig.orders.retry_saving(1.0) if later == "retry" else rig.orders.close()
    assert not rig.orders.disk_fault and read_counts(rig.folder) == {DOORS: 2}
