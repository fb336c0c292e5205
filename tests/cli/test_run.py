import contextlib
import json
import re
import shutil
import time
import urllib.request
from pathlib import Path

import pytest

from edge import Inspector
from edge.cli import main
from edge.cutting.optimiser import plan
from edge.journal.store import read_journal
from edge.node.saved_state import sole_use_of
from edge.node.settings import load_settings
from edge.recipe import load_recipe
from edge.synthetic.softwood import render_board
from firmware_io import commands as c
from tests.support.nodes import LEAD_IN_S, Plc, started, write_settings
from tests.support.ptys import Pty

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "systemd" / "settings").glob("*.toml"))
GREEN = (ROOT / "systemd" / "settings" / "green.toml").read_text()


def test_a_real_node_takes_a_board_from_id_to_acknowledged_cuts(tmp_path):
    board = render_board(2, length_mm=2500, width_mm=100)
    settings = write_settings(
        tmp_path, board.bgr, board.mm_per_px, f'controller = {{ port = "{tmp_path}/port" }}', page=True
    )
    with contextlib.closing(Pty(tmp_path / "port")) as pty, started("run", settings) as node:
        plc = Plc(pty)
        boot = plc.go_online()
        plc.announce(boot, 41, node.ready_s + LEAD_IN_S)
        result = plc.until(c.GetResult, c.Result)
        assert plc.ask(c.Acknowledge(boot, result.number)) == c.Done()
        assert plc.ask(c.GetCounters()) == c.Counters(boards=1, ok=1, acknowledged=1)

        url = re.search(r"http://127\.0\.0\.1:\d+/", node.said)[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "api/status") as page:
            assert json.load(page)["state"] == "online"

        pty.close()  # The film has ended too, and the node says so once its port is back.
        time.sleep(1.5)
        pty.plug()
        assert plc.until(c.GetStatus, c.NodeStatus).alarms & c.Alarm.CAMERA
        node.terminate()
        assert node.wait(20) == 0
    found = Inspector(board.mm_per_px).inspect(board.bgr)
    wanted = plan(found.defects, found.length_mm, found.width_mm, load_recipe("softwood"))
    assert (result.board_id, result.status) == (41, 0) and result.cuts_mm == pytest.approx(wanted.cuts_mm, abs=5)
    (entry,) = read_journal(tmp_path / "node-state")
    assert (entry.record.cuts_mm, entry.record.delivery) == (result.cuts_mm, "acknowledged")
    assert json.loads(entry.record.sent)["number"] == result.number


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_settings_pass_the_check_which_writes_nothing(example, tmp_path, capsys):
    assert main(["run", shutil.copy(example, tmp_path), "--check"]) == 0
    assert f"stage {example.stem}" in capsys.readouterr().out and len(list(tmp_path.iterdir())) == 1


def test_the_manual_gives_settings_that_load_and_names_every_key(tmp_path):
    page = (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8")
    (tmp_path / "node.toml").write_text(page.split("```toml")[1].split("```")[0])
    settings = load_settings(tmp_path / "node.toml")
    for table in settings, settings.camera, settings.belt, settings.controller, settings.journal, settings.page:
        keys = set(table.__struct_encode_fields__) - {"other_cameras"}  # That is made from the sections of [camera].
        assert [key for key in keys if not re.search(rf"`\[*{key}\]*`", page)] == []


def test_a_recording_whose_name_begins_with_csi_is_found_beside_the_settings(tmp_path):
    for source, found in ("csi-test.avi", str(tmp_path / "csi-test.avi")), ("csi:1", "csi:1"):
        (tmp_path / "node.toml").write_text(GREEN.replace('"csi"', f'"{source}"'))
        assert load_settings(tmp_path / "node.toml").camera.source == found


@pytest.mark.parametrize("words", [["run", "node.toml"], ["simulate", "--boards=1", "--journal=node-state"]])
def test_a_second_node_on_one_state_folder_is_refused_and_changes_nothing(tmp_path, capsys, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("faulthandler.enable", lambda: None)
    (tmp_path / "node.toml").write_text(GREEN)
    with sole_use_of(tmp_path / "node-state"):
        assert main(words) == 2 and "another node is using this state folder" in capsys.readouterr().err
    assert not list((tmp_path / "node-state").iterdir())
    with sole_use_of(tmp_path / "node-state"):  # The lock has gone with its holder.
        assert main(["run", "node.toml", "--check"]) == 0


def test_settings_as_notepad_saves_them(tmp_path):
    (tmp_path / "node.toml").write_text(GREEN)
    clean = load_settings(tmp_path / "node.toml")
    (tmp_path / "node.toml").write_text(GREEN, encoding="utf-8-sig", newline="\r\n")
    assert load_settings(tmp_path / "node.toml") == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2", "format 2"),
        ("deadline_mm", "deadline", "unknown key `deadline`"),
        ("1500", "nan", "deadline_mm"),
        ('["softwood"]', '["oak"]', "no such recipe"),
        ('["softwood"]', '["softwood", "softwood"]', "same name"),
        ("[controller]", "[trimmer]", "[controller]"),
        ("baud = 115200", '[pusher]\nkind = "grbl"\nport = "x"\nkerf_mm = 3\ndead_end_mm = 90', "no [controller]"),
        ("baud = 115200", "[marker]\npin = 4\nat_mm = 1", "on while a Pi starts"),
        ("baud = 115200", "[switches]\narm = 23\n[marker]\npin = 23\nat_mm = 1", "pin 23 is used twice"),
        ("baud = 115200", '[trimmer]\nport = "/dev/ttyUSB0"', "controller's port"),
        ("mm_per_px = 0.4", "", "mm_per_px"),
        ("mm_per_px = 0.4", "mm_per_px = 2.0", "coarse"),
        ("mm_per_count = 1.0", "", "mm_per_count"),
        ("mm_per_px = 0.4", "mm_per_px = 0.4\nignore_px = [400, 400]", "ignore_px"),
        ("[728, 544]", "[4056, 544]", "1500 mm"),
        ('source = "csi"', 'source = "none.avi"', "no such video"),
        ("deadline_mm = 1500", 'view = "end"', "trigger"),
    ],
)
def test_bad_settings_get_one_line_and_the_exit_code_that_stops_restarts(tmp_path, capsys, old, new, cause):
    (tmp_path / "node.toml").write_text(GREEN.replace(old, new))
    assert main(["run", str(tmp_path / "node.toml"), "--check"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "node.toml" in line and cause in line
