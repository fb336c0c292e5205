import numpy as np
import pytest

from edge.scan.checks.frames import FrameClock

PERIOD_NS = 16_666_667


@pytest.mark.parametrize("true_period_ns", [PERIOD_NS, 16_683_350, 16_300_000])
def test_jitter_is_taken_out_and_lost_frames_are_counted_from_the_stamps(true_period_ns):
    random, clock = np.random.default_rng(0), FrameClock(PERIOD_NS)
    numbers = np.delete(np.arange(2000), [100, 500, 501, 502, 1500])
    true_ns = 10**15 + numbers * true_period_ns
    times_ns, lost = np.array([clock.steady(int(t) + round(random.normal(0, 1e6))) for t in true_ns]).T
    assert lost.sum() == 5
    assert np.std((times_ns - true_ns)[60:]) < 400_000


def test_a_camera_that_restarts_out_of_step_is_followed_at_once():
    clock = FrameClock(PERIOD_NS)
    for number in range(100):
        clock.steady(number * PERIOD_NS)
    stamp_ns = round(102.45 * PERIOD_NS)
    assert clock.steady(stamp_ns) == (stamp_ns, 2)
