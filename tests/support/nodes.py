"""Real `sawline` processes on a pseudo-terminal, and a controller for them."""

import contextlib
import subprocess
import sys
import time

from edge.cli.send import ask
from edge.node.ports import CALLERS
from firmware_io import commands as c
from firmware_io.serial_link import Link, PortSettings
from tests.support.film import film

LEAD_IN_S, SPEED_MM_S = 2.0, 2000


class Plc:
    def __init__(self, pty, protocol="ascii"):
        self.caller = CALLERS[protocol](Link(PortSettings(port="test"), lambda _: pty), 1.0)

    def ask(self, command):
        return ask(self.caller, 1, command)

    def until(self, command, wanted, timeout_s=30):
        """Ask until the answer is of the `wanted` kind. `command` is made anew each time."""
        give_up_s = time.monotonic() + timeout_s
        while not isinstance(reply := self.ask(command()), wanted):
            assert time.monotonic() < give_up_s, reply
            time.sleep(0.05)
        return reply

    def go_online(self):
        boot = self.until(c.Identify, c.Identity).boot
        assert self.ask(c.Flush()) == self.ask(c.SetOnline(True)) == c.Done()
        return boot

    def announce(self, boot, board_id, at_camera_s):
        def command():
            return c.Announce(boot, board_id, 5000 * board_id, round((at_camera_s - time.monotonic()) * SPEED_MM_S))

        self.until(command, c.Done)


def write_settings(folder, bgr, mm_per_px, tables, page=False):
    """Settings for a node whose camera is a film of `bgr`. They are generous, since the machine may be busy."""
    camera, belt = film(bgr, mm_per_px, folder / "board.avi", LEAD_IN_S)
    path = folder / "node.toml"
    path.write_text(f"""
        format = 1
        stage = "final"
        match_mm = 1000
        deadline_mm = 100000
        camera = {{ source = "board.avi", frames_per_s = {camera.frames_per_s}, mm_per_px = {list(mm_per_px)} }}
        belt = {{ source = "speed", speed_mm_s = {belt.speed_mm_s} }}
        page = {{ port = 0, enabled = {str(page).lower()} }}
        {tables}
    """)
    return path


@contextlib.contextmanager
def started(*words, module="edge"):
    """The process, once it has said that it is ready. `said` holds its words until then."""
    command = [sys.executable, "-m", module, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.said = ""
            while "ready:" not in process.said:
                process.said += (line := process.stderr.readline())
                assert line, process.said
            process.ready_s = time.monotonic()
            yield process
        finally:
            process.kill()
