"""Time searches and figures on a journal of 100,000 boards: `python -m tests.benchmarks.search [FOLDER]`.

A journal in FOLDER is made once and used again.
"""

import functools
import statistics
import sys
import tempfile
import time
from pathlib import Path

from edge.journal.store import FILE_NAME
from edge.reports.search import Query, figures, find_boards, search_choices
from tests.support.journals import SIX_O_CLOCK, board, write_journal

BOARDS, HOUR_S = 100_000, 3600


def main():
    with tempfile.TemporaryDirectory() as scratch:
        journal = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (journal / FILE_NAME).exists():
            write_journal(journal, (board(n, every_s=1, batch=f"lot {n // 2000}") for n in range(BOARDS)))
        shift = Query(since_s=SIX_O_CLOCK + 16 * HOUR_S, until_s=SIX_O_CLOCK + 24 * HOUR_S)
        jobs = {
            "the newest boards": (find_boards, Query()),
            "by id": (find_boards, Query(board_id=17)),
            "by time": (find_boards, shift),
            "by time, all": (find_boards, Query(since_s=1, until_s=2 * SIX_O_CLOCK)),
            "by grade": (find_boards, Query(grade="B")),
            "by defect": (find_boards, Query(defect="crack")),
            "by reason": (find_boards, Query(reason="glare")),
            "by four things that no board has together": (
                find_boards,
                Query(since_s=1, until_s=2 * SIX_O_CLOCK, grade="B", reason="glare"),
            ),
            "figures of a shift": (figures, shift),
            "figures of a batch": (figures, Query(batch="lot 7")),
            "figures of one shift with all boards": (figures, Query(since_s=1, until_s=2 * SIX_O_CLOCK)),
            "the choices": (search_choices,),
        }
        for name, (function, *query) in jobs.items():
            call, times_ms = functools.partial(function, journal, *query), []
            for _ in range(5):
                start_s, answer = time.thread_time(), call()
                times_ms.append(1000 * (time.thread_time() - start_s))
            boards = getattr(answer, "count", getattr(answer, "boards", ""))
            print(f"{name:44}{boards:>8} boards {statistics.median(times_ms):5.0f} ms, at most {max(times_ms):.0f}")


if __name__ == "__main__":
    main()
