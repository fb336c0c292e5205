import time


def eventually(check, seconds=10):
    """Wait for another thread."""
    deadline_s = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.005)
    return found
