"""Every fault on a node with four cameras: `python -m tests.benchmarks.four_camera_faults [BOARDS] [SEED]`.

The boards are rendered, 400 to 560 mm long and 60 x 32 mm across. There are four runs, and in each of them another
camera is also unplugged for 6 m of belt. It exits with 1 if any promise was broken.
"""

import logging
import sys
import time
from collections import Counter

from edge.board import Face
from tests.support.four_cameras import BROKEN_PROMISES, LAYOUT, soak


def main(count=1000, seed=1):
    totals = Counter()
    for run, face in enumerate(Face):
        layout = LAYOUT._replace(protocol=("ascii", "modbus")[run % 2])
        # With fewer faults, more boards are clear of them, and so must be cut.
        totals.update(soak(int(count) // 4, 4 * int(seed) + run, (1 / 3, 1 / 8)[run // 2], layout, unplugged=face))
    print(*(f"{name:24}{number:6}" for name, number in sorted(totals.items())), sep="\n")
    print(f"{'CPU s':24}{time.process_time():6.0f}")
    return any(totals[promise] for promise in BROKEN_PROMISES)


if __name__ == "__main__":
    logging.disable()
    sys.exit(main(*sys.argv[1:]))
