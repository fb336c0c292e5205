"""Stored frames, played once at a camera's pace."""

import itertools
import time
from collections.abc import Iterator

import cv2
import numpy as np

from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame, Frame


class Recording:
    """`pictures` gives None for a frame that cannot be read, which keeps its place in time."""

    notes = ()

    def __init__(self, settings: CaptureSettings, pictures: Iterator[np.ndarray | None], start_ns: int) -> None:
        self._settings, self._pictures, self._due_ns = settings, pictures, start_ns

    def read(self) -> Frame:
        try:
            pixels = next(self._pictures)
        except StopIteration:
            raise CameraError(f"{self._settings.source} has ended") from None
        time_ns, self._due_ns = self._due_ns, self._due_ns + self._settings.period_ns
        time.sleep(max(time_ns - time.monotonic_ns(), 0) / 1e9)
        if pixels is None:
            raise DamagedFrame(f"{self._settings.source} holds pictures that cannot be read")
        return Frame(pixels, time_ns)

    def close(self) -> None:
        pass


def video_frames(path: str) -> Iterator[np.ndarray]:
    video = cv2.VideoCapture(path, cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise CameraError(f"{path}: not a video that can be read")
    return (pixels for _, pixels in itertools.takewhile(lambda read: read[0], iter(video.read, None)))
