import re
from pathlib import Path

from edge.board import Status
from edge.node.boards.status_codes import STATUS_CODES, Withheld
from edge.node.settings import load_settings
from edge.scan.events import Unseen
from edge.scan.sensors import check_belt
from firmware_io.commands import Alarm
from firmware_io.pins import ENCODER_OVERLAY

DOCS = Path(__file__).parents[2] / "docs"
COMMISSIONING = (DOCS / "guides/commissioning.md").read_text(encoding="utf-8")
TROUBLESHOOTING = (DOCS / "reference/troubleshooting.md").read_text(encoding="utf-8")


def test_the_example_settings_load(tmp_path):
    tables = "".join(re.findall(r"```toml\n(.*?)```", COMMISSIONING, re.DOTALL))
    (tmp_path / "node.toml").write_text(f'format = 1\nstage = "dry"\ncontroller.port = "loop://"\n{tables}')
    settings = load_settings(tmp_path / "node.toml")
    check_belt(settings.camera, settings.belt)
    assert settings.page.host == "0.0.0.0"
    assert ENCODER_OVERLAY in COMMISSIONING


def test_every_status_with_its_number_and_every_alarm_has_an_entry():
    wanted = [f"`{s}` ({STATUS_CODES[s]})" if s in STATUS_CODES else f"`{s}` |" for s in (*Status, *Unseen, *Withheld)]
    wanted += [f"`{alarm.name.lower()}`" for alarm in Alarm]
    assert [entry for entry in wanted if entry not in TROUBLESHOOTING] == []
