import re

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.commission.calibrate.travel import TravelGauge
from edge.errors import InputError
from edge.scan.events import Sensed
from edge.scan.optics.correction import Optics
from edge.simulator.conveyor import Conveyor
from firmware_io.cameras.frame import Frame
from tests.support.film import film
from tests.support.scan_rig import SCALE, plank


def gauge_after(count_at, until_mm=6000):
    conveyor, gauge = Conveyor(SCALE, frames_per_s=60), TravelGauge(Optics(SCALE, "down"), 25)
    conveyor.lay(plank(3000))
    conveyor.lay(plank(1000))
    for now_ns in range(0, until_mm * 500_000, conveyor.camera.period_ns):
        for frame in conveyor.poll(now_ns).frames:
            gauge.look(frame.pixels, count_at(conveyor.position_mm), 2000)
    return gauge


@pytest.mark.parametrize("mm_per_count", [0.4987, -1.25])
def test_travel_per_count_and_its_sign(mm_per_count):
    found = gauge_after(lambda mm: mm // mm_per_count + 70_000).scale(3000)
    assert found.mm_per_count == pytest.approx(mm_per_count, rel=0.0005)
    assert found.error_mm < 2


@pytest.mark.parametrize(
    ("count_at", "until_mm", "length_mm", "cause"),
    [
        (float, 3000, 3000, "no whole board"),
        (lambda mm: 0, 6000, 3000, "did not count"),
        (float, 6000, 2400, "disagree"),
        (lambda mm: mm + 20 * np.sin(mm / 20), 6000, 3000, "disagree"),
    ],
)
def test_poor_runs_are_refused(count_at, until_mm, length_mm, cause):
    with pytest.raises(InputError, match=cause):
        gauge_after(count_at, until_mm).scale(length_mm)


def start_from_rest(latency_s):
    """What is sensed as a leading end stands 40 mm past the middle, and the belt then takes a second to reach 2 m/s."""
    picture, times_s = np.pad(plank(3000), ((400, 400), (0, 0), (0, 0)), "edge"), np.arange(0, 3, 0.001)
    positions_mm = 450 + np.cumsum(np.clip(times_s - 0.5, 0, 1) * 2)
    yield Sensed([], [(round(time_s * 1e9), mm // 0.5) for time_s, mm in zip(times_s, positions_mm, strict=True)])
    for time_s in np.arange(0.1, 3, 1 / 60):
        middle = round(np.interp(time_s, times_s, positions_mm))
        yield Sensed([Frame(picture[middle - 100 : middle + 100], round((time_s + latency_s) * 1e9))], [])


def calibrated(step, tmp_path, monkeypatch, capsys, latency_ms=0, mm_per_count=0.5):
    monkeypatch.setattr("edge.cli.calibrate.watch", lambda *_: start_from_rest(latency_ms / 1000))
    (tmp_path / "node.toml").write_text(
        'format = 1\nstage = "t"\ncontroller.port = "loop://"\ncamera = { source = "/dev/none", mm_per_px = 1 }\n'
        f'belt = {{ encoder = "none", mm_per_count = {mm_per_count} }}'
    )
    assert main(["calibrate", step, "--length-mm", "3000", "--settings", str(tmp_path / "node.toml")]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("latency_ms", [0, 10, 45])
def test_a_late_stamp_is_measured_when_the_belt_starts_from_rest(tmp_path, monkeypatch, capsys, latency_ms):
    said = calibrated("latency", tmp_path, monkeypatch, capsys, latency_ms)
    assert float(re.search(r"latency_ms = (.+)", said)[1]) == pytest.approx(latency_ms, abs=1)


@pytest.mark.parametrize(("mm_per_count", "warned"), [(0.5, False), (0.498, True)])
def test_fewer_counts_than_in_an_earlier_run_are_named(tmp_path, monkeypatch, capsys, mm_per_count, warned):
    assert ("loses counts" in calibrated("belt", tmp_path, monkeypatch, capsys, 0, mm_per_count)) == warned


def test_a_steady_belt_shows_no_latency():
    with pytest.raises(InputError, match="at rest"):
        gauge_after(float).latency(3000, 1)


def test_the_commands_that_use_the_camera(tmp_path, capsys):
    film(plank(), SCALE, tmp_path / "run.avi")
    settings = tmp_path / "node.toml"
    settings.write_text(
        'format = 1\nstage = "t"\ncontroller.port = "loop://"\nbelt.source = "speed"\n'
        '[camera]\nsource = "run.avi"\nframes_per_s = 100\nmm_per_px = 1\n'
    )
    assert main(["calibrate", "belt", "--length-mm", "1500", "--settings", str(settings)]) == 0
    assert float(re.search(r"speed_mm_s = (.+)", capsys.readouterr().out)[1]) == pytest.approx(10_000, rel=0.001)
    assert main(["calibrate", "snap", str(tmp_path / "one.png"), "--settings", str(settings)]) == 0
    assert cv2.imread(str(tmp_path / "one.png")).shape == (320, 96, 3)
