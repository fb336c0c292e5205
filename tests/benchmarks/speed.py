"""sawline and YOLOv8n, in 8 and 32 bits, in turn on the same real frames, on one core; then sawline on two.

    python -m tests.benchmarks.speed VSB_FOLDER PEER_FOLDER/yolov8n-vsb.onnx

The peer's runner, yolo.py, and its 8-bit form lie beside its ONNX file.
"""

import argparse
import contextlib
import io
import runpy
import time
from pathlib import Path

import cv2
import numpy as np

from edge import Inspector
from edge.cli import main as sawline

SCALES = {"val": (0.2746, 0.6857), "native": (0.06, 0.15)}
ROUNDS = 5


def each_ms(inspect, frames):
    times = []
    for frame in frames:
        start = time.perf_counter()
        inspect(frame)
        times.append(1e3 * (time.perf_counter() - start))
    return times


def side_by_side(name, frames, scale, peer):
    inspector = Inspector(scale, threads=1)
    inspector.warm_up()
    ours, theirs = [], []
    for turn in range(ROUNDS):
        ours.append(each_ms(inspector.inspect, frames))
        theirs.append(each_ms(peer.inspect, frames[turn % max(len(frames) // 100, 1) :: max(len(frames) // 100, 1)]))
    ratios = [np.mean(b) / np.mean(a) for a, b in zip(ours, theirs, strict=True)]
    per_frame, peer_ms = np.median(ours, axis=0), np.median([np.mean(each) for each in theirs])
    reading = np.median([np.mean(each_ms(np.max, frames)) for _ in range(ROUNDS)])
    print(
        f"{name}, {len(frames)} frames: sawline {per_frame.mean():.3f} ms (slowest {per_frame.max():.2f}), "
        f"peer {peer_ms:.2f} ms: {np.median(ratios):.1f}x (rounds {min(ratios):.1f} to {max(ratios):.1f}); "
        f"reading the bytes once {reading:.3f} ms"
    )


def two_cores(name, folder, repeats, scale):
    """What `sawline inspect --json` does after its start-up: read each file, inspect it and print its line."""

    def seconds(threads):
        command = ["inspect", *[str(folder)] * repeats, "--mm-per-px={}x{}".format(*scale), f"--threads={threads}"]
        with contextlib.redirect_stdout(io.StringIO()) as lines:
            start = time.perf_counter()
            assert sawline([*command, "--json"]) == 0
        return time.perf_counter() - start, lines.getvalue()

    runs = [(seconds(1), seconds(2)) for _ in range(ROUNDS)]
    assert all(one[1] == two[1] for one, two in runs)
    gains = ", ".join(f"{one[0] / two[0]:.2f}" for one, two in runs)
    print(f"{name}, {runs[0][0][1].count(chr(10))} files, {runs[0][0][0]:.1f} s on one core: two give {gains}")


def bad_cases(frame, scale):
    cracked, rng = frame.copy(), np.random.default_rng(0)
    for x, y in rng.integers((50, 0), (560, 190), (150, 2)).tolist():
        cv2.line(cracked, (x, y), (x + 3, y + 40), (40, 55, 70), 2)
    noisy = np.clip(frame + rng.normal(0, 25, frame.shape), 0, 255).astype(np.uint8)
    inspector = Inspector(scale)
    for name, bgr in {"covered in cracks": cracked, "noisy": noisy}.items():
        print(f"{name}: {np.median(each_ms(inspector.inspect, [bgr] * 21)):.2f} ms")
    for count in (3, 30):
        board = np.vstack([frame] * count)
        print(f"{count} frames end to end: {np.median(each_ms(inspector.inspect, [board] * 21)):.2f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vsb", type=Path)
    parser.add_argument("peer", type=Path)
    parser.add_argument("--only", choices=("one-core", "two-cores"))
    args = parser.parse_args()
    if args.only != "two-cores":
        one_core(args)
    if args.only != "one-core":
        two_cores("val", args.vsb / "val/images", 1, SCALES["val"])
        two_cores("native", args.vsb / "native/images", 12, SCALES["native"])


def one_core(args):
    cv2.setNumThreads(1)
    runner = runpy.run_path(str(args.peer.with_name("yolo.py")))
    peers = {"8-bit": runner["YoloInt8"](), "32-bit": runner["Yolo"]()}
    sets = {split: [cv2.imread(str(p)) for p in sorted((args.vsb / split / "images").iterdir())] for split in SCALES}
    for split, frames in sets.items():
        for name, peer in peers.items():
            side_by_side(f"{split}, {name} peer", frames, SCALES[split], peer)
    bad_cases(sets["val"][0], SCALES["val"])


if __name__ == "__main__":
    main()
