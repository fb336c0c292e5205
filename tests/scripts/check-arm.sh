#!/bin/bash
# Cuts real boards here and on an emulated Pi 4 with numpy 1.24 and OpenCV 4.11, and compares the two:
# the same grades, and cuts within 2 mm. FOLDER is for arm-root.sh. It takes some minutes.
set -euo pipefail
(($# >= 2)) || { echo "usage: check-arm.sh FOLDER BOARD.jpg... [OPTIONS FOR sawline simulate]" >&2 && exit 2; }
folder=$1
shift
"$(dirname "$0")/arm-root.sh" "$folder"
"$folder/python" -c 'import cv2, numpy, platform; print(platform.machine(), numpy.__version__, cv2.__version__)'
python3 -m edge simulate "$@" --json >"$folder/here.jsonl"
"$folder/python" -m edge simulate "$@" --json >"$folder/arm.jsonl"

python3 - "$folder/here.jsonl" "$folder/arm.jsonl" <<'PYTHON'
import json
import sys

here, arm = ([json.loads(line) for line in open(name)] for name in sys.argv[1:])
assert here
for ours, theirs in zip(here, arm, strict=True):
    grades = [[piece["grade"] for piece in board["pieces"]] for board in (ours, theirs)]
    print(ours["source"], grades, ours["cuts_mm"], theirs["cuts_mm"], "same defects:", ours["defects"] == theirs["defects"])
    assert ours["status"] == theirs["status"] == "ok" and grades[0] == grades[1]
    assert all(abs(a - b) <= 2 for a, b in zip(ours["cuts_mm"], theirs["cuts_mm"], strict=True))
print("the same on both")
PYTHON
