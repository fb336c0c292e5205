"""A line that cuts to orders through every fault, in a process that is killed again and again.

`python -m tests.support.killed_line FOLDER SEED` is that process. It prints what happens as it happens.
"""

import json
import logging
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from edge.node.boards.tracked_board import State
from edge.simulator.faults import FAULTS, FaultInjector
from edge.simulator.line import Layout, Line
from tests.support.lines import blanks, short_boards
from tests.support.order_counts import read_counts

SHARES = {100: 0.3, 140: 0.25, 210: 0.2, 330: 0.1, 450: 0.03, 60: 50}  # for each length, pieces ordered a board


class Trial(NamedTuple):
    """Pieces by length."""

    ordered: Counter
    counted: Counter  # in the node's file
    acknowledged: Counter  # in the results on the wire
    unconfirmed_but_cut: Counter
    boards: int
    wrong: int


def run_killed(folder, boards, kills):
    """The counts are checked after each kill, and not only at the end."""
    ordered = Counter({mm: round(share * boards) for mm, share in SHARES.items()})
    rows = [f"o{mm},CLEAR,{mm},{quantity},{1 + (mm == 60)}" for mm, quantity in ordered.items()]
    (folder / "orders.csv").write_text("\n".join(["order,grade,length_mm,quantity,priority", *rows]))
    rng, heard, done, wrong = random.Random(1), {"acknowledged": Counter(), "unconfirmed": Counter()}, 0, 0
    for life in range(1, kills + 1):
        command = [sys.executable, "-m", __name__, str(folder), str(life)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                for line in process.stdout:
                    event, value = json.loads(line)
                    if event == "board":
                        done, wrong = done + 1, wrong + value
                    else:
                        heard[event].update(value)
                    if done >= boards * life / kills and process.poll() is None:
                        time.sleep(rng.uniform(0, 0.1))
                        process.kill()
                        process.wait()
            finally:
                process.kill()
        counted = Counter({key.length_mm: made for key, made in read_counts(folder).items()})
        assert process.returncode == -9 and counted == heard["acknowledged"]
    return Trial(ordered, counted, heard["acknowledged"], heard["unconfirmed"], done, wrong)


def _say(event, value):
    print(json.dumps([event, value]), flush=True)


def _note(board):
    if board.state is State.CLOSED and board.delivery == "acknowledged":
        _say("acknowledged", [piece.end_mm - piece.start_mm for piece in board.result.pieces])


def _run_line(folder, seed):
    logging.disable()
    pool, rng = short_boards(), random.Random(seed)
    orders_only = replace(blanks(), grades={"CLEAR": 0})
    line = Line(Layout(orders=str(folder / "orders.csv")), orders_only, folder, seed)
    line.nodes[0].listeners.append(_note)
    for outcome in line.run(iter(lambda: rng.choice(pool), None), FaultInjector(list(FAULTS), seed)):
        (record,) = outcome.records
        if record.trimmer_cuts_mm and record.delivery != "acknowledged":
            _say("unconfirmed", [piece.nominal_length_mm for piece in record.pieces])
        _say("board", outcome.wrong or outcome.doubled)


if __name__ == "__main__":
    _run_line(Path(sys.argv[1]), int(sys.argv[2]))
