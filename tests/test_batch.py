import time

from edge.batch import in_order
from edge.errors import InputError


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
