import re

import pytest

from edge.cli import main

SETTINGS = """
format = 1
stage = "dry"
[camera]
size_px = [480, 400]
mm_per_px = 0.5
frames_per_s = 5
[belt]
source = "controller"
[controller]
port = "loop://"
"""


def test_every_step_is_timed(capsys):
    assert main(["bench", "--mm-per-px", "0.5"]) == 0
    times = dict(re.findall(r"  (\S.*?) +([\d.]+) ms", capsys.readouterr().out))
    assert all(float(times[step]) > 0 for step in ("resampling", "cell network", "cells detector", "in all"))


def test_a_slow_camera_limits_the_belt(tmp_path, capsys):
    (tmp_path / "node.toml").write_text(SETTINGS)
    assert main(["bench", "--settings", str(tmp_path / "node.toml")]) == 0
    assert re.search(r"frame rate .* 0\.5 m/s", capsys.readouterr().out)


@pytest.mark.parametrize(
    "words", [["missing.png", "--mm-per-px", "1"], ["--mm-per-px", "0.011"], ["--mm-per-px", "99"]]
)
def test_bad_input_gets_one_line(words, capsys):
    assert main(["bench", *words]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
