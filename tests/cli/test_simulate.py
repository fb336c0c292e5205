import contextlib
import json
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.images import read_image
from edge.journal.store import read_journal
from edge.simulator.cable import Plug
from edge.simulator.faults import FAULTS
from edge.synthetic.softwood import render_board
from firmware_io import commands as c
from tests.support.browser import open_page
from tests.support.nodes import Plc, started
from tests.support.ptys import Pty

SCALE = ["--mm-per-px", "0.2746x0.6857"]


def findings(board):
    """Near an end the network sees the belt too, and a node gives it another length of that than a file does."""
    inner = [d for d in board["defects"] if d["box_mm"][1] > 150 and d["box_mm"][3] < board["length_mm"] - 150]
    sizes = [board[key] for key in ("status", "width_mm", "board_px", "size_px")]
    return sizes, [(d["kind"], d["box_px"], d["confidence"]) for d in inner]


def assert_agree(simulated, inspected):
    assert findings(simulated) == findings(inspected)
    assert simulated["length_mm"] == pytest.approx(inspected["length_mm"], abs=0.11)  # one step of its rounding


@pytest.fixture
def sawline(capsys):
    def run(*words, code=0):
        assert main([*map(str, words), "--json"]) == code
        out, run.complaints = capsys.readouterr()
        return [json.loads(line) for line in out.splitlines()]

    return run


@pytest.fixture(scope="module")
def board():
    return render_board(5, length_mm=2300, width_mm=100).bgr


def saved(path, bgr):
    path.write_bytes(cv2.imencode(path.suffix, bgr)[1].tobytes())
    return path


def test_real_whole_boards_are_measured_cut_and_delivered(shared, sawline, tmp_path):
    folder = shared / "data" / "vsb" / "whole-boards"
    boards = sawline("simulate", folder, *SCALE, "--report", tmp_path / "report.html")
    assert len(boards) == 9
    for board, inspected in zip(boards, sawline("inspect", folder, *SCALE), strict=True):
        wood = read_image(Path(board["source"]))[..., 2] > 90  # The belt is nearly black.
        rows = wood.mean(axis=1) > 0.4
        assert board["status"] == "ok" and board["delivery"] == "acknowledged"
        assert board["length_mm"] == pytest.approx(rows.sum() * 0.6857, abs=10)
        assert board["width_mm"] == pytest.approx(np.median(wood[rows].sum(axis=1)) * 0.2746, abs=4)
        assert board["pieces"] and board["trimmer_cuts_mm"] == board["cuts_mm"]
        assert {cut for p in board["pieces"] for cut in (p["start_mm"] - 2, p["end_mm"] + 2)} == set(board["cuts_mm"])
        assert_agree(board, inspected)
    page = open_page((tmp_path / "report.html").as_uri())
    assert all(Path(board["source"]).name in page for board in boards)


def test_pictures_with_no_board_get_a_reason_each(shared, sawline, tmp_path):
    plain = [saved(tmp_path / f"{level}.png", np.full((900, 600, 3), level, np.uint8)) for level in (0, 255)]
    odd = [
        saved(tmp_path / f"{n}x{m}.png", np.full((n, m, 3), 150, np.uint8)) for n, m in ((1, 16), (3, 900), (900, 16))
    ]
    frame = next((shared / "data" / "vsb" / "val" / "images").iterdir())
    boards = sawline("simulate", shared / "data" / "empty-rig", *plain, *odd, frame, *SCALE)
    print([board["status"] for board in boards])
    assert len(boards) == 8
    for board in boards:
        assert board["status"] not in ("ok", "no_result", "no_id")
        assert board["pieces"] == board["cuts_mm"] == board["trimmer_cuts_mm"] == []


@pytest.mark.parametrize("more", [[], ["--saw", "multisaw"], ["--opposite"], ["--protocol", "modbus", "--shared-bus"]])
def test_rendered_boards_reach_the_trimmer(sawline, tmp_path, more):
    boards = sawline("simulate", "--boards", 2, "--seed", 4, "--journal", tmp_path, *more)
    assert [board["source"] for board in boards] == ["rendered-4-1", "rendered-4-2"]
    assert all(board["trimmer_cuts_mm"] == board["cuts_mm"] != [] for board in boards)
    assert [list(entry.record.cuts_mm) for entry in read_journal(tmp_path)] == [board["cuts_mm"] for board in boards]
    assert any(defect["face"] == "bottom" for defect in boards[0]["defects"]) == ("--opposite" in more)


def test_the_page_shows_the_face_that_the_node_before_saw(sawline, tmp_path):
    (board,) = sawline("simulate", "--boards=1", "--opposite", "--report", tmp_path / "r.html")
    view = json.loads((tmp_path / "r.html").read_text("utf-8").split('application/json">')[1].split("</script>")[0])
    top, bottom = view["picture"]["faces"]
    boxes = [defect["box"] for defect in view["defects"] if defect["face"] == "bottom"]
    assert bottom["rough"] and boxes and all(box[1] > top["box"][3] for box in boxes) and "views" not in board


def test_the_virtual_line_uses_every_option_of_the_link(sawline, monkeypatch):
    opened, open_plug = [], Plug.open
    monkeypatch.setattr(Plug, "open", lambda plug, port: opened.append(port) or open_plug(plug, port))
    (board,) = sawline("simulate", "--boards=1", "--opposite", "--stop-bits=2", "--address=247", "--shared-bus")
    assert board["trimmer_cuts_mm"] and {port.stop_bits for port in opened} == {2}
    assert [port.address for port in opened[:2]] == [247, 1]


def test_faults_strike_about_one_board_in_three(sawline, tmp_path, board):
    boards = sawline("simulate", *[saved(tmp_path / "b.bmp", board)] * 12, *SCALE, "--faults", "id_missing,noise")
    assert 3 <= sum(bool(board["fault"]) for board in boards) <= 5
    for each in boards:
        missing = each["fault"] == "id_missing"
        assert (each["status"], each["delivery"]) == (("no_id", "dropped") if missing else ("ok", "acknowledged"))
        assert each["trimmer_cuts_mm"] == each["cuts_mm"]


@pytest.mark.parametrize(("travel", "turns"), [("up", 2), ("right", 1), ("left", 3)])
def test_any_direction_of_travel_agrees_with_inspect(sawline, tmp_path, board, travel, turns):
    words = saved(tmp_path / "b.bmp", np.rot90(board, turns)), *SCALE, "--travel", travel
    (simulated,), (inspected,) = sawline("simulate", *words), sawline("inspect", *words)
    assert simulated["cuts_mm"]
    assert_agree(simulated, inspected)


def test_each_picture_may_have_a_scale_of_its_own(sawline, tmp_path, board):
    for mm in (0.4, 0.5):
        saved(tmp_path / f"{mm}.bmp", cv2.resize(board, None, fx=0.2746 / mm, fy=0.6857 / mm))
    boards = sawline("simulate", tmp_path, "--board-width-mm", 100)
    assert [each["length_mm"] for each in boards] == pytest.approx([2300, 2300], abs=30)
    assert all(each["trimmer_cuts_mm"] for each in boards)


def test_bad_files_are_named_and_the_rest_are_done(sawline, tmp_path, board):
    good = saved(tmp_path / "good.jpg", board)
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:20_000])
    wide = saved(tmp_path / "wide.png", np.zeros((10, 6000, 3), np.uint8))
    boards = sawline("simulate", tmp_path / "none.png", tmp_path / "cut.jpg", wide, good, *SCALE, code=2)
    assert [each["source"] for each in boards] == [str(good)]
    named = [Path(line.split(": ")[1]).name for line in sawline.complaints.splitlines() if str(tmp_path) in line]
    assert named == ["none.png", "cut.jpg", "wide.png"]


@pytest.mark.parametrize(("option", "protocol"), [("--port", "ascii"), ("--settings", "modbus")])
def test_a_real_controller_can_try_itself_against_stored_pictures(tmp_path, board, option, protocol):
    dry = (Path(__file__).parents[2] / "systemd" / "settings" / "dry.toml").read_text()
    dry = dry.replace("/dev/ttyUSB0", str(tmp_path / "port")).replace('"even"', '"none"').replace("3000", "60000")
    (tmp_path / "settings").write_text(dry)
    words = saved(tmp_path / "b.bmp", board), *SCALE, option, tmp_path / option[2:], "--json"
    with contextlib.closing(Pty(tmp_path / "port")) as pty, started("simulate", *words) as node:
        plc = Plc(pty, protocol)
        boot = plc.go_online()
        plc.announce(boot, 9, time.monotonic() + 1.5)
        result = plc.until(c.GetResult, c.Result)
        assert plc.ask(c.Acknowledge(boot, result.number)) == c.Done()
        out, err = node.communicate(timeout=30)
    assert node.returncode == 0 and result.cuts_mm, err
    shown = json.loads(out)
    assert (shown["board_id"], shown["cuts_mm"], shown["delivery"]) == (9, list(result.cuts_mm), "acknowledged")


def test_the_manual_names_every_fault():
    page = (Path(__file__).parents[2] / "docs/reference/simulator.md").read_text(encoding="utf-8")
    assert [name for name in FAULTS if f"`{name}`" not in page] == []
