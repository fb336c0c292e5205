import contextlib
import json
import os
import shutil
import time

import pytest

from edge.cli import main
from firmware_io import commands as c
from tests.support.line_error import SCALE
from tests.support.nodes import Plc, started
from tests.support.ptys import Pty
from tests.support.waiting import eventually


@pytest.mark.slow
def test_a_node_with_a_usb_camera_sends_the_cuts_that_simulate_gives_for_real_boards(shared, tmp_path, capsys):
    usb_node = pytest.importorskip("tests.support.usb_node", reason="needs POSIX", exc_type=ImportError)
    boards = [shutil.copy(shared / f"data/vsb/whole-boards/board-{name}.jpg", tmp_path) for name in ("03060", "13548")]
    assert main(["simulate", *boards, "--mm-per-px", "{}x{}".format(*SCALE), "--json"]) == 0
    wanted = [json.loads(line)["cuts_mm"] for line in capsys.readouterr().out.splitlines()]
    assert len(wanted) == 2 and all(wanted) and wanted[0] != wanted[1]

    os.mkfifo(tmp_path / "encoder")
    (settings := tmp_path / "node.toml").write_text(f"""
        format = 1
        stage = "final"
        match_mm = 1000
        deadline_mm = 100000
        page.port = 0
        controller.port = "{tmp_path}/port"
        belt = {{ encoder = "{tmp_path}/encoder", mm_per_count = {SCALE[1]} }}
        [camera]
        source = "/dev/v4l/by-id/fake"
        size_px = {list(usb_node.SIZE_PX)}
        frames_per_s = {usb_node.FRAMES_PER_S}
        exposure_us = {usb_node.EXPOSURE_US}
        mm_per_px = {list(SCALE)}
    """)
    sent = []
    with contextlib.closing(Pty(tmp_path / "port")) as pty, started("run", settings, module=usb_node.__name__):
        plc = Plc(pty)
        boot = plc.go_online()
        eventually((tmp_path / "arrivals.json").exists)
        for board_id, arrival_s in enumerate(json.loads((tmp_path / "arrivals.json").read_text()), 1):

            def announce(board_id=board_id, arrival_s=arrival_s):
                return c.Announce(boot, board_id, board_id, round((arrival_s - time.monotonic()) * usb_node.SPEED_MM_S))

            plc.until(announce, c.Done)
        for _ in boards:
            sent.append(plc.until(c.GetResult, c.Result))
            assert plc.ask(c.Acknowledge(boot, sent[-1].number)) == c.Done()
    assert [(each.board_id, each.status, list(each.cuts_mm)) for each in sent] == [(1, 0, wanted[0]), (2, 0, wanted[1])]
