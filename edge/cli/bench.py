"""`sawline bench`: the time of each step on this machine, and the fastest belt that it can follow."""

import argparse
import timeit
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import MAX_VIEW_MM, Scale
from edge.cli import options
from edge.commission.timing import ENDED, correction_seconds, part_seconds, step_seconds
from edge.cores import usable_cores
from edge.cutting.optimiser import plan
from edge.errors import InputError
from edge.images import read_image
from edge.node.settings import DEFAULT_SETTINGS, load_recipes, load_settings
from edge.recipe import Recipe, load_recipe
from edge.scan.faces.scanner import belt_at
from edge.scan.optics.correction import load_optics
from edge.synthetic.softwood import BELT_PX, render_board
from edge.turning import upright
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector

_LENGTH_MM, _WIDTH_MM, _EDGE_MM = 4500, 150, 75
_BOARD_SHARE = 0.88  # of the view's width
_MIN_VIEW_MM, _MAX_PIXELS = 50, 300e6
_BUSY_SHARE = 0.5  # of a core: the rest is for catching up, and for a hot day


class _Timed(NamedTuple):
    fastest_m_s: float
    core_s_a_metre: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("picture", nargs="?", type=Path, help="a board to time (default: a rendered one)")
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help=f"a node's settings, for its camera and recipes (default: {DEFAULT_SETTINGS}, if it exists)",
    )
    options.add_picture_options(parser)


def run(args: argparse.Namespace) -> int:
    cv2.setNumThreads(1)
    scaled = args.picture or args.mm_per_px or args.board_width_mm
    if args.settings and scaled:
        raise InputError("--settings gives the camera and its scale, so it takes no picture and no scale")
    if args.settings or (not scaled and DEFAULT_SETTINGS.exists()):
        _bench_node(args.settings or DEFAULT_SETTINGS)
    elif args.picture:
        bgr = read_image(args.picture)
        _bench(load_recipe(args.recipe), upright(bgr, args.travel), options.scale_of(args, bgr, args.picture))
    else:
        scale, recipe = args.mm_per_px or PIXEL_MM, load_recipe(args.recipe)
        Inspector(scale, recipe=recipe)  # It refuses a scale that no board should be rendered at.
        _bench(recipe, _rendered(scale, round((args.board_width_mm or _WIDTH_MM) / _BOARD_SHARE / scale[0])), scale)
    return 0


def _rendered(scale: Scale, width_px: int, widest_mm: float = MAX_VIEW_MM) -> np.ndarray:
    """A board that fills a view so wide, as the widest that a node meets does."""
    view_mm = width_px * scale[0]
    if not _MIN_VIEW_MM <= view_mm <= MAX_VIEW_MM or width_px * _LENGTH_MM / scale[1] > _MAX_PIXELS:
        raise InputError(f"cannot render a view of {view_mm:.0f} mm at {scale[0]:g}x{scale[1]:g} mm a pixel")
    filling_mm = view_mm - 2 * BELT_PX[0] * PIXEL_MM[0]
    bgr = render_board(2, length_mm=_LENGTH_MM, width_mm=min(filling_mm, widest_mm)).bgr
    more_belt_px = round(max(filling_mm - widest_mm, 0) / PIXEL_MM[0] / 2)
    bgr = cv2.copyMakeBorder(bgr, 0, 0, more_belt_px, more_belt_px, cv2.BORDER_REPLICATE)
    return cv2.resize(bgr, (width_px, round(len(bgr) * PIXEL_MM[1] / scale[1])))


def _bench_node(path: Path) -> None:
    settings = load_settings(path)
    for recipe in load_recipes(settings):
        timed = []
        for face, camera in settings.cameras.items():
            optics, frame = load_optics(camera), np.zeros((*camera.view_px[::-1], 3), np.uint8)
            thickness_mm = belt_at(face, camera, settings.belt).thickness_mm
            correcting_s, width_px = correction_seconds(optics, frame, thickness_mm, _LENGTH_MM)
            view_mm = optics.height(frame, thickness_mm) * optics.mm_per_px[1]
            camera_limits = {
                "frame rate (each point in two frames)": view_mm * camera.frames_per_s / 2000,
                f"exposure ({PIXEL_MM[1]:.1f} mm of blur)": 1000 * PIXEL_MM[1] / camera.exposure_us,
            }
            if settings.other_cameras:
                print(f"The {face} camera")
            board = _rendered(optics.mm_per_px, width_px, _EDGE_MM if face.is_edge else MAX_VIEW_MM)
            timed.append(_bench(recipe, board, optics.mm_per_px, correcting_s, camera_limits))
        if settings.other_cameras:
            cores, core_s_a_metre = usable_cores(), sum(each.core_s_a_metre for each in timed)
            fastest = min(_BUSY_SHARE * cores / core_s_a_metre, *(each.fastest_m_s for each in timed))
            print(f"Fastest belt with all {len(timed)} cameras on {cores} cores: {_speed_text(fastest)}")


def _speed_text(m_s: float) -> str:
    return f"{m_s:.1f} m/s ({60 * m_s:.0f} m/min)"


def _bench(
    recipe: Recipe, board: np.ndarray, scale: Scale, correcting_s: float = 0, limits: dict[str, float] | None = None
) -> _Timed:
    inspector, length_m = Inspector(scale, recipe=recipe), len(board) * scale[1] / 1000
    inspector.warm_up()
    found = inspector.inspect(board)
    planning_s = min(timeit.repeat(lambda: plan(found.defects, found.length_mm, found.width_mm, recipe), number=1))
    steps = step_seconds(inspector, board)
    parts = {"lens and light": correcting_s} if correcting_s else {}
    parts |= part_seconds(inspector, board) | {"planning the cuts": planning_s}
    total_s = sum(steps.values()) + correcting_s + planning_s
    print(f"{recipe.name}: {length_m:.2f} m, {board.shape[1]} pixels across, {len(found.defects)} defects, one core")
    rows = parts | {"in all": total_s, "of that, after the board's end": steps[ENDED] + planning_s}
    print(*(f"  {name:40}{1000 * seconds:9.2f} ms" for name, seconds in rows.items()), sep="\n")
    speeds = {"processor (half of one core)": _BUSY_SHARE * length_m / total_s} | (limits or {})
    print(*(f"  {name:40}{speed:9.1f} m/s" for name, speed in speeds.items()), sep="\n")
    print(f"Fastest belt: {_speed_text(min(speeds.values()))}")
    return _Timed(min(speeds.values()), total_s / length_m)
