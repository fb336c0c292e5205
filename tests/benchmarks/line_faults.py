"""Many boards with every fault: `python -m tests.benchmarks.line_faults RESULTS.jsonl [FIRST_SEED] [SEEDS]`.

Each seed is a run of 500 short rendered boards. Seeds that are already in the file are not run again.
It exits with 1 if any promise was broken.
"""

import json
import logging
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from tests.support.soak import BROKEN_PROMISES, LAYOUTS, soak

BOARDS = 500
LAYOUT_BY_SEED = [list(LAYOUTS)[index] for index in (0, 1, 2, 3, 0, 1, 0, 1, 0, 1)]
SHARES_STRUCK = 1 / 3, 1 / 10  # With the second, more boards are clear of faults, and so must be cut.
COLUMNS = "boards", "struck", "cut", "clear of faults", "passed", "recorded", *BROKEN_PROMISES, "CPU s"


def main(path, first_seed=1000, count=40):
    path, seeds = Path(path), range(int(first_seed), int(first_seed) + int(count))
    path.touch()
    runs = {run["seed"]: run for run in map(json.loads, path.read_text().splitlines())}
    for seed in (seed for seed in seeds if seed not in runs):
        cycle, place = divmod(seed, len(LAYOUT_BY_SEED))
        name, began_s = LAYOUT_BY_SEED[place], time.process_time()
        counts = soak(LAYOUTS[name], BOARDS, seed, SHARES_STRUCK[cycle % 2])
        runs[seed] = {"seed": seed, "layout": name, **counts, "CPU s": round(time.process_time() - began_s)}
        with path.open("a") as file:
            print(json.dumps(runs[seed]), file=file)
    totals = defaultdict(Counter)
    for run in (runs[seed] for seed in seeds):
        totals[run["layout"]].update({column: run[column] for column in COLUMNS})
    totals["all"] = sum(totals.values(), Counter())
    print(f"{'':20}", *(f"{column:>7}" for column in COLUMNS), sep="  ")
    for name, total in totals.items():
        print(f"{name:20}", *(f"{total[column]:{max(len(column), 7)}}" for column in COLUMNS), sep="  ")
    return any(totals["all"][promise] for promise in BROKEN_PROMISES)


if __name__ == "__main__":
    logging.disable()
    sys.exit(main(*sys.argv[1:]))
