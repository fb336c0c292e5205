"""The rules of the line, one at a time."""

import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge.board import Defect, Status
from edge.node.alarms import Health
from edge.node.boards import hand_over as faces
from edge.node.boards.matching import MAX_OPEN
from edge.node.boards.status_codes import STATUS_CODES
from edge.node.saved_state import StateFile
from edge.scan.events import Unseen
from firmware_io import commands as c
from firmware_io.commands import Alarm, Error
from tests.support.node_rig import RECIPES, Rig

HOLE = Defect("knot_hole", (20, 400, 60, 440), 1200, 0.9)


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def ends(rig):
    return [(board.decision.status, board.delivery) for board in rig.closed]


def test_every_reason_has_a_code_of_its_own():
    assert {*Status, *Unseen} <= set(STATUS_CODES)
    assert len(set(STATUS_CODES.values())) == len(STATUS_CODES)


def test_a_result_waits_unchanged_until_it_is_acknowledged(rig):
    result = rig.past(rig.lay(7, 3050))
    assert (result.board_id, result.lead_mm, result.status, result.length_mm, result.recipe) == (7, 1000, 0, 3050, 1)
    assert [piece.end_mm - piece.start_mm for piece in result.pieces] == [3000] and len(result.cuts_mm) == 2
    rig.ask(c.SelectRecipe(2))
    assert rig.ask(c.Acknowledge(rig.boot + 1, result.number)) == c.Refused(Error.WRONG_BOOT)
    rig.ask(c.Acknowledge(rig.boot, result.number + 1))
    rig.wait(600)  # A stopped belt makes nothing late.
    assert rig.ask(c.GetResult()) == result
    for _ in range(2):
        assert rig.ask(c.Acknowledge(rig.boot, result.number)) == c.Done()
    assert rig.ask(c.GetResult()) == c.NoResult()
    assert rig.ask(c.GetCounters()) == c.Counters(boards=1, ok=1, acknowledged=1)


def test_a_late_result_is_dropped_counted_and_alarmed(rig):
    rig.past(rig.lay(1))
    second = rig.lay(2)
    assert rig.past(second, 1520) == c.NoResult()
    assert ends(rig) == [("ok", "unconfirmed"), ("ok", "dropped")]
    assert rig.ask(c.GetStatus()).alarms == Alarm.RESULT_LOST
    rig.ask(c.ClearFault())
    assert rig.ask(c.GetStatus()).alarms == 0


def test_a_result_that_was_never_sent_cannot_be_acknowledged(rig):
    rig.lay(1)
    rig.move(4200)
    rig.ask(c.Acknowledge(rig.boot, 1))
    assert rig.ask(c.GetResult()).number == 1


def test_a_board_with_no_id_does_not_take_the_next_ones(rig):
    rig.lay(None, 2000)
    assert rig.past(rig.lay(2, 3000, ahead_mm=3100)).length_mm == 3000
    assert ends(rig) == [("no_id", "dropped")] and rig.ask(c.GetCounters()).no_id == 1


def test_an_id_with_no_board_does_not_take_the_next_board(rig):
    rig.wood.remove(rig.lay(1, 2000))
    second = rig.lay(2, 3000, ahead_mm=3100)
    rig.move(2600)
    missing = rig.ask(c.GetResult())
    assert (missing.board_id, missing.status, missing.cuts_mm) == (1, STATUS_CODES["not_seen"], ())
    assert rig.past(second).board_id == 2


def test_an_id_may_come_after_its_board(rig):
    wood = rig.lay()
    assert rig.past(wood, 500) == c.NoResult()
    rig.ask(c.Announce(rig.boot, 5, 0, round(wood.lead_mm - rig.position_mm)))
    assert rig.past(wood, 600).cuts_mm


def test_a_repeated_announcement_is_one_board_even_after_its_result(rig):
    wood = rig.lay(1)
    for _ in range(2):
        assert rig.ask(c.Announce(rig.boot, 1, 1000, round(wood.lead_mm - rig.position_mm) + 30)) == c.Done()
        rig.past(wood)
        rig.ask(c.Acknowledge(rig.boot, 1))
    rig.move(5000)
    assert ends(rig) == [("ok", "acknowledged")]


@pytest.mark.parametrize(("board_id", "ahead_mm"), [(2, 1050), (1, 5000)], ids=["two ids", "two places"])
def test_an_id_in_doubt_gets_no_cuts(rig, board_id, ahead_mm):
    wood = rig.lay(1)
    rig.lay(ahead_mm=5000)
    rig.ask(c.Announce(rig.boot, board_id, 1000, ahead_mm))
    rig.past(wood, 8000)
    assert [board.decision.status for board in rig.closed if board.key] == ["ambiguous_id"] * 2


@pytest.mark.parametrize("stall", [{"poll": False}, {"scan": False}])
def test_an_announcement_that_may_have_waited_must_be_sent_again(rig, stall):
    rig.move(2000, **stall)
    rig.handler.turn(Health())
    assert rig.ask(c.Announce(rig.boot, 1, 0, 500)) == c.Refused(Error.TRY_AGAIN)
    rig.move(40)
    rig.lay(1)


def test_no_result_goes_out_while_inspection_hides_where_the_belt_is(rig):
    assert rig.past(rig.lay(1)).cuts_mm
    rig.move(600, scan=False)
    assert rig.ask(c.GetResult()) == c.NoResult() and rig.ask(c.GetStatus()).alarms == Alarm.OVERLOAD
    rig.move(20)
    assert rig.ask(c.GetResult()).cuts_mm


def test_no_result_goes_out_late_when_the_belt_starts_while_inspection_is_busy(rig):
    assert rig.past(rig.lay(1), 1400).cuts_mm
    rig.wait(0.1)
    rig.move(200, scan=False)
    assert rig.ask(c.GetResult()) == c.NoResult()


def test_an_id_that_comes_after_its_boards_deadline_makes_no_second_record(rig):
    wood = rig.lay()
    rig.past(wood, 1600)
    assert rig.ask(c.Announce(rig.boot, 1, 0, round(wood.lead_mm - rig.position_mm))) == c.Done()
    assert rig.past(wood, 5000) == c.NoResult() and ends(rig) == [("no_id", "dropped")]


def test_a_lost_encoder_voids_every_position(rig):
    wood = rig.lay(1)
    rig.scanner.faults = {"belt": "unplugged"}
    rig.wait(0.1)
    assert rig.ask(c.GetStatus()).alarms == Alarm.BELT
    assert rig.ask(c.Announce(rig.boot, 2, 0, 5000)) == c.Refused(Error.TRY_AGAIN)
    rig.scanner.faults = {}
    assert rig.past(wood, 1600) == c.NoResult() and ends(rig) == [("no_id", "dropped")]


def test_a_doubt_gives_a_reason_and_no_cuts(rig):
    result = rig.past(rig.lay(1, status=Status.BLURRED))
    assert (result.status, result.cuts_mm, result.pieces) == (STATUS_CODES["blurred"], (), ())


def test_a_board_measured_for_another_thickness_is_refused(rig):
    wood = rig.lay(1, thickness_mm=50)
    rig.wait(0.02)
    assert [rig.scanner.next_board.thickness_mm(wood.lead_mm + mm) for mm in (-500, 500)] == [25, 0]
    assert rig.past(wood).status == STATUS_CODES["thickness_late"]


def test_shadow_mode_decides_and_records_but_sends_no_cuts(rig):
    rig.ask(c.SetShadow(True))
    result = rig.take(rig.lay(1))
    assert (result.status, result.cuts_mm, result.pieces, result.saw_mask) == (STATUS_CODES["shadow"], (), (), 0)
    assert rig.closed[0].decision.shadow and rig.closed[0].decision.plan.cuts_mm
    assert rig.ask(c.GetCounters()) == c.Counters(boards=1, ok=1, acknowledged=1)  # as the register map says


def test_a_board_keeps_the_recipe_that_it_started_under(rig):
    first, second = rig.lay(1), rig.lay(2, ahead_mm=4200)
    rig.move(2000)
    assert rig.ask(c.SelectRecipe(2)) == c.RecipeInUse(2, "clear-blanks", RECIPES[1].version)
    assert rig.ask(c.SelectRecipe(3)) == c.Refused(Error.BAD_VALUE)
    assert [rig.take(first).recipe, rig.take(second).recipe] == [1, 2]


def test_a_node_starts_offline_with_the_recipe_and_shadow_mode_that_it_had(rig):
    rig.ask(c.SelectRecipe(2))
    rig.ask(c.SetShadow(True))
    old_boot = rig.boot
    rig.start()
    status = rig.ask(c.GetStatus())
    assert (status.boot, status.online, status.shadow, status.recipe) == (old_boot + 1, False, True, 2)
    assert rig.ask(c.Announce(old_boot, 1, 0, 500)) == c.Refused(Error.WRONG_BOOT)
    assert rig.ask(c.Announce(rig.boot, 1, 0, 500)) == c.Refused(Error.OFFLINE)
    assert rig.past(rig.lay()) == c.NoResult() and ends(rig) == [("ok", "trial")]


@pytest.mark.parametrize("torn", [b"", b'{"format":1,"bo', b"\0" * 512, b'{"format":2}', b'{"recipe":"\xff"}'])
def test_a_node_that_has_lost_its_memory_starts_in_shadow_mode(tmp_path, torn):
    (tmp_path / "node.json").write_bytes(torn)
    assert StateFile(tmp_path).saved.shadow


def test_a_boot_count_that_cannot_be_kept_is_not_repeated(tmp_path):
    (tmp_path / "file").touch()
    memories = [StateFile(tmp_path / "file" / "state") for _ in range(5)]
    assert all(memory.fault for memory in memories) and len({memory.saved.boot for memory in memories}) > 1


@pytest.mark.parametrize("command", [c.Flush(), c.SetOnline(False)])
def test_a_flush_or_going_offline_leaves_nothing_to_send(rig, command):
    rig.past(rig.lay(1))
    second = rig.lay(2, ahead_mm=200)
    rig.move(500)
    rig.ask(command)
    rig.ask(c.SetOnline(True))
    assert rig.ask(c.GetResult()) == rig.past(second) == c.NoResult()
    assert not rig.handler.tracker.matcher.open
    assert ends(rig) == [("ok", "unconfirmed"), ("flushed" if command == c.Flush() else "offline", "dropped")]


def test_a_board_that_is_announced_again_after_a_flush_is_one_board(rig):
    wood = rig.lay(1)
    rig.ask(c.Flush())
    rig.ask(c.Announce(rig.boot, 1, 1000, 1000))
    assert rig.take(wood).cuts_mm and rig.ask(c.GetCounters()) == c.Counters(boards=1, ok=1, acknowledged=1)


def test_a_board_whose_id_was_flushed_is_not_blamed_on_a_missing_id(rig):
    wood = rig.lay(1)
    rig.ask(c.Flush())
    rig.past(wood, 1600)
    assert ends(rig) == [("flushed", "dropped")] and rig.ask(c.GetCounters()) == c.Counters(1, refused=1, dropped=1)


def test_a_board_that_was_in_view_at_a_flush_gets_no_cuts_even_with_a_new_id(rig):
    wood = rig.lay(1)
    rig.move(1500)
    rig.ask(c.Flush())
    rig.ask(c.Announce(rig.boot, 2, 0, -500))
    assert rig.take(wood).status == STATUS_CODES["flushed"] and rig.ask(c.GetCounters()).boards == 1


def test_a_board_announced_for_the_wrong_place_is_one_board(rig):
    wood = rig.lay()
    rig.ask(c.Announce(rig.boot, 1, 0, 1700))
    rig.past(wood, 3000)
    assert sorted(ends(rig)) == [("no_id", "dropped"), ("not_seen", "dropped")]
    assert rig.ask(c.GetCounters()) == c.Counters(boards=1, refused=1, dropped=1, no_id=1)


def test_when_its_recipe_has_gone_a_node_cuts_nothing_until_one_is_chosen(rig):
    rig.ask(c.SelectRecipe(2))
    rig.recipes = [RECIPES[0], replace(RECIPES[1], name="other")]
    for board_id in 1, 2:  # A second restart must not clear the alarm.
        rig.start()
        rig.ask(c.SetOnline(True))
        rig.ask(c.ClearFault())
        result, status = rig.take(rig.lay(board_id)), rig.ask(c.GetStatus())
        assert (result.status, result.cuts_mm, result.recipe) == (STATUS_CODES["no_recipe"], (), 0)
        assert (status.alarms, status.recipe, rig.ask(c.SelectRecipe(0)).number) == (Alarm.RECIPE, 0, 0)
        assert "clear-blanks" in rig.handler.active_alarms()[Alarm.RECIPE]
    in_view = rig.lay(3)
    rig.move(2000)
    rig.ask(c.SelectRecipe(2))
    assert rig.take(in_view).status == STATUS_CODES["no_recipe"]
    assert rig.take(rig.lay(4)).recipe == 2 and not rig.ask(c.GetStatus()).alarms


def test_silence_is_an_alarm_that_clears_itself(rig):
    rig.silent = True
    rig.wait(2.1)
    assert list(rig.handler.active_alarms()) == [Alarm.CONTROLLER_SILENT]
    assert (status := rig.ask(c.Heartbeat(77))).echo == 77 and not status.alarms


def test_drift_is_an_alarm_and_boards_are_still_cut(rig):
    rig.scanner.warnings = {"lamp": "the lamp has dimmed"}
    assert rig.take(rig.lay(1)).cuts_mm and rig.handler.active_alarms() == {Alarm.DRIFT: "the lamp has dimmed"}


def test_open_boards_are_bounded(rig):
    replies = [rig.ask(c.Announce(rig.boot, n, n, 1000 * n)) for n in range(MAX_OPEN + 1)]
    assert replies[-2:] == [c.Done(), c.Refused(Error.FULL)]


@pytest.mark.parametrize("saw", ["crosscut", "multisaw"])
def test_zero_may_be_the_trailing_end(tmp_path, saw):
    rig = Rig(tmp_path, zero="trailing", recipes=[RECIPES[0].with_saw(saw)])
    result = rig.take(rig.lay(1, 3000, defects=(HOLE,)))
    (piece,), (planned,) = result.pieces, rig.closed[0].decision.plan.pieces
    assert planned.start_mm >= 440 and (piece.start_mm, piece.end_mm) == (
        3000 - planned.end_mm,
        3000 - planned.start_mm,
    )
    assert result.cuts_mm == pytest.approx((piece.start_mm, piece.end_mm), abs=2)
    if saw == "multisaw":
        assert result.cuts_mm == tuple(result.fence_mm + 300 * n for n in range(32) if result.saw_mask >> n & 1)


def test_more_cuts_than_a_message_holds_is_a_reason(tmp_path):
    short = replace(RECIPES[1], lengths=replace(RECIPES[1].lengths, min_mm=20, max_mm=20))
    rig = Rig(tmp_path, recipes=[short])
    assert rig.past(rig.lay(1, 4000)).status == STATUS_CODES["too_many_cuts"]


def read_face(tmp_path, board_id=1, length_mm=3000, **fields):
    rig = Rig(tmp_path / "first")
    knots = tuple(Defect("sound_knot", (n, 70.3 * n, n + 4, 70.3 * n + 9), 30 + n, 1) for n in range(40))
    wood, pages = rig.lay(board_id, length_mm, defects=(HOLE, *knots), **fields), []
    assert rig.ask(c.ReadFace(board_id, 1000, 0)) == c.Refused(Error.TRY_AGAIN)
    rig.take(wood)
    while not pages or len(pages) * c.PAGE_BYTES < pages[0].total:
        pages.append(rig.ask(c.ReadFace(board_id, 1000, len(pages) * c.PAGE_BYTES)))
    assert len(pages) > 2
    return pages


def hand_over(tmp_path, pages, kind="opposite_face"):
    rig = Rig(tmp_path / "second", hand_over=kind)
    wood = rig.lay(1)
    for page in pages:
        for _ in range(2):
            rig.ask(c.GiveFace(rig.boot, 1, 1000, page.offset, page.total, page.data))
    return rig.past(wood, 900)


def test_a_hand_over_keeps_the_other_faces_defect_out_of_the_piece(tmp_path):
    result = hand_over(tmp_path, read_face(tmp_path))
    assert result.status == 0 and result.pieces[0].start_mm >= 440


def test_a_defect_that_the_first_of_four_nodes_saw_reaches_the_last(tmp_path):
    pages = read_face(tmp_path)
    for face in 1, 2, 3:
        rig = Rig(tmp_path / f"after-{face}", hand_over="opposite_face")
        wood = rig.lay(1)
        for page in pages:
            rig.ask(c.GiveFace(rig.boot, 1, 1000, page.offset, page.total, page.data))
        assert rig.take(wood).pieces[0].start_mm >= 440
        (hole,) = (defect for defect in rig.closed[0].decision.defects if defect.kind == "knot_hole")
        assert (hole.nodes_back, hole.box_mm) == (face, (90, 400, 130, 440) if face % 2 else HOLE.box_mm)
        total = rig.ask(c.ReadFace(1, 1000, 0)).total
        pages = [rig.ask(c.ReadFace(1, 1000, offset)) for offset in range(0, total, c.PAGE_BYTES)]


def test_a_node_that_was_handed_the_wrong_board_hands_nothing_on(tmp_path):
    rig = Rig(tmp_path / "second", hand_over="opposite_face")
    wood = rig.lay(1)
    for page in read_face(tmp_path, board_id=2):
        rig.ask(c.GiveFace(rig.boot, 1, 1000, page.offset, page.total, page.data))
    assert rig.take(wood).status == STATUS_CODES["wrong_hand_over"]
    assert rig.ask(c.ReadFace(1, 1000, 0)) == c.Refused(Error.NO_SUCH_BOARD)


def test_a_hand_over_that_is_missing_or_cut_short_gives_no_cuts(tmp_path):
    pages = read_face(tmp_path)
    for given_pages in [], pages[:-1], pages[1:], pages[:1] + pages[2:]:
        result = hand_over(tmp_path, given_pages)
        assert (result.status, result.cuts_mm) == (STATUS_CODES["no_hand_over"], ())


def test_a_hand_over_for_another_board_gives_no_cuts(tmp_path):
    good, other_id = read_face(tmp_path), read_face(tmp_path, board_id=2)
    mixed = [replace(other_id[0], total=good[0].total), *good[1:]]
    for pages, kind in (
        (other_id, "opposite_face"),
        (read_face(tmp_path, length_mm=3300), "opposite_face"),
        (read_face(tmp_path, looked_for=("knot_hole",)), "opposite_face"),
        (mixed, "opposite_face"),
        (good, "end_face"),
    ):
        result = hand_over(tmp_path, pages, kind)
        assert (result.status, result.cuts_mm) == (STATUS_CODES["wrong_hand_over"], ())


@given(st.binary(max_size=200))
def test_no_bytes_break_the_unpacking_of_a_hand_over(data):
    assert faces.unpack(data) is None and faces.unpack(zlib.compress(data)) is None


def test_a_hand_over_cannot_unpack_to_any_size_or_number():
    assert faces.unpack(zlib.compress(b"\0" * 10**7)) is None
    huge = faces.HandOver(1, 1, 1000, "face", 3000, 150, (), (("crack", 0, 0, 1, 2**62, 1),))
    assert faces.unpack(faces.pack(huge)) is None
