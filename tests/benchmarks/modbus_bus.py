"""How many boards a minute one Modbus bus with even parity carries for three nodes.

    python -m tests.benchmarks.modbus_bus

The clock is simulated and bytes take their real time, so the figures do not depend on this machine.
"""

import tempfile
from pathlib import Path

from edge.simulator.virtual_node import SPEED_MM_S
from tests.support.bus_layouts import BUS, HANDING_OVER
from tests.support.lines import run_line, short_boards

BOARDS = 100


def boards_a_minute(layout):
    lengths_mm = [len(given.faces[0]) * given.mm_per_px[1] for given in short_boards()]
    return 60 * SPEED_MM_S / (sum(lengths_mm) / len(lengths_mm) + layout.gap_mm)


def main():
    print("  baud  hand-over  boards a minute  not cut  unconfirmed  wrong")
    layouts = [BUS._replace(gap_mm=gap_mm) for gap_mm in (100, 300)]
    layouts += [HANDING_OVER._replace(gap_mm=gap_mm) for gap_mm in (3000, 5000)]
    for layout in [*layouts, HANDING_OVER._replace(baud=115_200, gap_mm=1000)]:
        with tempfile.TemporaryDirectory() as folder:
            run = run_line(layout, BOARDS, Path(folder))
        unconfirmed = sum(any(record.delivery == "unconfirmed" for record in each.records) for each in run.outcomes)
        counts = f"{len(run.lost()):9}{unconfirmed:13}{sum(each.wrong for each in run.outcomes):7}"
        print(f"{layout.baud:6}  {layout.hand_over!s:9}{boards_a_minute(layout):17.0f}{counts}", flush=True)


if __name__ == "__main__":
    main()
