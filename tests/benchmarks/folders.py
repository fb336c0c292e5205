"""`sawline inspect` by threads and by number of files: `python -m tests.benchmarks.folders FOLDER SCALE`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edge.images import list_images

ROUNDS = 3


def run(pictures, *options):
    """The least seconds and megabytes that the command takes, start-up included."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for i, picture in enumerate(pictures):
            Path(folder, f"{i}{picture.suffix}").symlink_to(picture.resolve())
        for _ in range(ROUNDS):
            command = [sys.executable, "-m", "edge", "inspect", ".", "--mm-per-px", sys.argv[2], *options]
            began_s = time.perf_counter()
            with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            results.append((time.perf_counter() - began_s, usage.ru_maxrss / 1000))
    return min(results)


def main():
    pictures = list_images([Path(sys.argv[1])])
    tenth = pictures[: max(len(pictures) // 10, 1)]
    print(f"{'files':>6} {'options':32}{'s':>7}{'MB':>6}")
    for some, *options in (
        (pictures[:1], "--threads=1", "--json"),
        (tenth, "--threads=1", "--json"),
        (pictures, "--threads=1", "--json"),
        (pictures, "--threads=2", "--json"),
        (pictures, "--threads=2", "--report=r.html"),
    ):
        seconds, megabytes = run(some, *options)
        print(f"{len(some):6} {' '.join(options):32}{seconds:7.2f}{megabytes:6.0f}", flush=True)


if __name__ == "__main__":
    main()
