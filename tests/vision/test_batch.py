import time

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
        results = in_order(begun.append, range(3000), threads=2, **options)
        return max(len(begun) - place for place, _ in enumerate(results))

    assert most_ahead() <= 9 < most_ahead(small_results=True) <= 9 * 16
