"""A video of a board on the virtual conveyor, for a real node to play."""

import itertools

import cv2

from edge.scan.settings import BeltSettings, CameraSettings
from edge.simulator.conveyor import Conveyor

RUN_OUT_MM = 1000


def film(bgr, mm_per_px, path, lead_in_s=1.0):
    """Write an AVI file of a board that reaches the camera after about `lead_in_s`; give a node's settings for it."""
    conveyor = Conveyor(mm_per_px, view_mm=2 * round(160 / mm_per_px[1]) * mm_per_px[1])
    conveyor.lay(bgr, gap_mm=lead_in_s * conveyor.speed_mm_s)
    rate, writer = conveyor.camera.frames_per_s, cv2.VideoWriter()
    for now_ns in itertools.count(0, conveyor.camera.period_ns):
        for pixels, _ in conveyor.poll(now_ns).frames:
            if not writer.isOpened():
                writer.open(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"HFYU"), rate, pixels.shape[1::-1])
            writer.write(pixels)
        if conveyor.position_mm > conveyor.end_mm + RUN_OUT_MM:
            break
    writer.release()
    camera = CameraSettings(source=str(path), frames_per_s=rate, mm_per_px=mm_per_px)
    return camera, BeltSettings(source="speed", speed_mm_s=conveyor.speed_mm_s)
