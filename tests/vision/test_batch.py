import os
import signal
import sys
import time

import pytest

from edge.errors import InputError
from edge.vision.batch import in_order


def test_results_keep_their_order_and_work_stays_only_a_little_ahead():
    begun = []

    def work(item):
        begun.append(item)
        time.sleep(0.002 * (item % 3))
        if item == 5:
            raise InputError("five")
        return item

    for place, result in enumerate(in_order(work, range(60), threads=3)):
        assert str(result) == ("five" if place == 5 else str(place))
        assert len(begun) <= place + 13
    assert sorted(begun) == list(range(60))


def test_a_long_list_goes_out_in_lots_only_when_its_results_are_small():
    def most_ahead(**options):
        begun = []
        results = in_order(begun.append, range(3000), threads=1, **options)
        return max(len(begun) - place for place, _ in enumerate(results))

    assert most_ahead() <= 5 < most_ahead(small_results=True) <= 5 * 16


@pytest.mark.skipif(sys.platform != "linux", reason="other systems use threads")
def test_a_long_list_is_shared_among_processes_and_keeps_its_order_and_errors():
    def work(item):
        if item == 70:
            raise InputError("seventy")
        return item, os.getpid()

    results = list(in_order(work, range(200), threads=2, small_results=True))
    assert str(results.pop(70)) == "seventy"
    assert [item for item, _ in results] == [n for n in range(200) if n != 70]
    assert os.getpid() not in {process for _, process in results[1:]}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems use threads")
def test_a_worker_that_is_killed_gives_a_plain_error():
    parent = os.getpid()

    def work(item):
        if item == 70 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(InputError, match="a worker was stopped"):
        list(in_order(work, range(200), threads=2, small_results=True))
