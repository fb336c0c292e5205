"""Writes the list from which Raspberry Pi Imager 2 learns how to set a user and Wi-Fi in an image file.

usage: imager_list.py IMAGE INIT_FORMAT
"""

import datetime
import json
import sys
from pathlib import Path

DEVICES = {"Raspberry Pi 5": "pi5-64bit", "Raspberry Pi 4": "pi4-64bit"}

image, init_format = Path(sys.argv[1]), sys.argv[2]
devices = [
    {"name": name, "description": "", "icon": "", "tags": [tag], "matching_type": "exclusive"}
    for name, tag in DEVICES.items()
]
entry = {
    "name": "sawline",
    "description": "Raspberry Pi OS Lite with the sawline board scanner",
    "icon": "",
    "url": image.as_uri(),
    "release_date": datetime.date.today().isoformat(),
    "extract_size": image.stat().st_size,
    "image_download_size": image.stat().st_size,
    "devices": list(DEVICES.values()),
    "init_format": init_format,
}
image.with_suffix(".json").write_text(json.dumps({"imager": {"devices": devices}, "os_list": [entry]}, indent=2))
