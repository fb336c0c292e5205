"""Makes a camera's calibration from pictures, and refuses pictures or results that are poor."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import BoxPx
from edge.commission.calibrate.lens import TargetView, fit_lens, rough_pose
from edge.commission.calibrate.target import SQUARE_MM, find_corners, find_tag
from edge.errors import InputError
from edge.scan.optics.calibration import CLIPPED_LEVEL, FLAT_CELLS, MAX_GAIN, VERSION, Calibration, TagAppearance
from edge.scan.optics.drift import MAX_TAG_LEVEL, measure_tag
from edge.scan.settings import CameraSettings
from edge.turning import box_in_picture, upright

MAX_ERROR_MM, MAX_RMS_MM = 1.0, 0.25
_MIN_CORNERS = 12
_MIN_MOVE_MM = 40
_MIN_RAISE_MM = 20
_DISTANCES_MM = (100, 5000)
_MIN_COVER = 0.7  # of the view's width; beyond the target the distortion is not known
_MAX_SKEW_DEGREES = 10
_MIN_WHITE_LEVEL = 150
_MAX_CLIPPED_SHARE = 0.01
_MAX_UNEVENNESS = 0.12  # the second difference of the logarithm of the light, from cell to cell
_TAG_SIDE_SHARE = 0.3  # of the view's width, at either side: where the tag may be


class NamedPicture(NamedTuple):
    name: str
    bgr: np.ndarray


class CalibrationPictures(NamedTuple):
    moved: tuple[NamedPicture, NamedPicture]  # the target on the belt, before and after a short run forward
    elsewhere: Sequence[NamedPicture]  # on the belt, anywhere
    raised: Sequence[NamedPicture]
    raised_mm: float  # towards the camera
    white: Sequence[NamedPicture]
    tag: NamedPicture | None = None
    square_mm: float = SQUARE_MM


def calibrate(pictures: CalibrationPictures, camera: CameraSettings) -> Calibration:
    flat, first = [*pictures.moved, *pictures.elsewhere], pictures.moved[0]
    for name, bgr in (*flat, *pictures.raised, *pictures.white, *filter(None, [pictures.tag])):
        if bgr.shape != first.bgr.shape:
            raise InputError(f"{name}: not the same size as {first.name}; take all with the node's own settings")
    height, width, _ = upright(first.bgr, camera.travel).shape
    tag_px, tag_side_px = _place_tag(pictures.tag, camera) if pictures.tag else (None, (0, 0))
    left, right = map(max, camera.ignore_px, tag_side_px)
    if left + right > width * 3 / 4:
        raise InputError("[camera] ignore_px and the tag leave less than a quarter of the view")
    if abs(pictures.raised_mm) < _MIN_RAISE_MM:
        raise InputError(f"raise the target by at least {_MIN_RAISE_MM} mm; best by the thickest board")

    views = [_view(picture, 0.0, pictures, camera) for picture in flat]
    views += [_view(picture, pictures.raised_mm, pictures, camera) for picture in pictures.raised]
    _check_move(views[0], views[1], pictures, camera)
    cover = np.ptp(np.concatenate([view.px[:, 0] for view in views])) / (width - left - right)
    if cover < _MIN_COVER:
        raise InputError(f"the target covers {cover:.0%} of the view's width; add pictures of it at both sides")
    lens, errors_px = fit_lens(views, (width, height), _distance_mm(views[0], views[-1], pictures))
    across_mm, along_mm = (round(lens.translation_mm[2] / focal_px, 5) for focal_px in lens.focal_px)
    errors_mm = [np.hypot(*(each * (across_mm, along_mm)).T) for each in errors_px]
    worst_mm, rms_mm = max(each.max() for each in errors_mm), np.sqrt((np.concatenate(errors_mm) ** 2).mean())
    if worst_mm > MAX_ERROR_MM or rms_mm > MAX_RMS_MM:
        name = [*flat, *pictures.raised][int(np.argmax([each.mean() for each in errors_mm]))].name
        raise InputError(
            f"{name}: up to {worst_mm:.2f} mm of error is left, {rms_mm:.2f} mm rms, and the limits are "
            f"{MAX_ERROR_MM:g} and {MAX_RMS_MM:g}; glue the target to something flat, focus, "
            "and let only the belt move it"
        )
    return Calibration(
        version=VERSION,
        travel=camera.travel,
        size_px=(first.bgr.shape[1], first.bgr.shape[0]),
        lens=lens,
        mm_per_px=(across_mm, along_mm),
        error_mm=round(float(worst_mm), 3),
        tag_px=tag_px,
        tag=_measure_tag(pictures.tag, tag_px) if pictures.tag and tag_px else None,
        tag_side_px=tag_side_px,
        gains=flat_field(pictures.white, camera, left, right),
    )


def describe(calibration: Calibration) -> str:
    lens = calibration.lens
    gains, (width, height) = calibration.gain_cells(), calibration.size_px
    blue, green, red = gains.reshape(-1, 3).min(axis=0)
    corner_radius2 = ((np.array([width, height]) / 2 / lens.focal_px) ** 2).sum()
    distortion = corner_radius2 * (lens.distortion[0] + corner_radius2 * lens.distortion[1])
    distance_mm = lens.translation_mm[2]
    skew, tilt = np.degrees([lens.rotation[2], np.hypot(*lens.rotation[:2])])
    return "\n".join(
        [
            "scale          {:.4f} x {:.4f} mm a pixel, across and along".format(*calibration.mm_per_px),
            f"height         {distance_mm:.0f} mm; 50 mm of thickness enlarges by {50 / (distance_mm - 50):.1%}",
            f"skew           {skew:.2f} degrees; tilt {tilt:.1f}",
            f"distortion     {distortion:.1%} in the corners",
            f"flat field     the darkest part gets {gains[:, :, 1].max() / green:.2f} times the gain of the brightest",
            f"white balance  red x {red / green:.3f}, blue x {blue / green:.3f}",
            "drift alarms   " + ("lamp, focus, dust" if calibration.tag else "dust only; lamp and focus need --tag"),
            f"error left     {calibration.error_mm:.2f} mm at the worst corner of the target",
        ]
    )


def _view(picture: NamedPicture, height_mm: float, pictures: CalibrationPictures, camera: CameraSettings) -> TargetView:
    corners = find_corners(upright(picture.bgr, camera.travel))
    if len(corners.px) < _MIN_CORNERS or np.ptp(corners.squares, axis=0).min() < 2:
        raise InputError(
            f"{picture.name}: too little of the target is clear ({len(corners.px)} corners); "
            "bring more of it into view, focus, and avoid glare"
        )
    return TargetView(corners.squares * pictures.square_mm, corners.px, height_mm)


def _check_move(before: TargetView, after: TargetView, pictures: CalibrationPictures, camera: CameraSettings) -> None:
    (turn, shift), (later_turn, later_shift) = rough_pose(before), rough_pose(after)
    middle = np.concatenate([before.target_mm, after.target_mm]).mean(axis=0) @ (1, 1j)
    move_mm = ((later_turn - turn) * middle + later_shift - shift) / abs(turn)
    name = pictures.moved[1].name
    if abs(move_mm) < _MIN_MOVE_MM:
        raise InputError(f"{name}: the target moved {abs(move_mm):.0f} mm; run the belt {_MIN_MOVE_MM} mm or more")
    degrees = abs(np.degrees(np.angle(move_mm * 1j)))  # Going forward is going up an upright picture.
    if degrees > _MAX_SKEW_DEGREES:
        raise InputError(
            f'{name}: the target moved {degrees:.0f} degrees off what travel = "{camera.travel}" means; '
            "check that setting, the order of the two pictures, and that the camera is square to the belt"
        )


def _distance_mm(flat: TargetView, raised: TargetView, pictures: CalibrationPictures) -> float:
    """A first guess at the camera's height, from how much larger the raised target looks."""
    shrink = 1 - abs(rough_pose(flat)[0]) / abs(rough_pose(raised)[0])
    if not 1 / _DISTANCES_MM[1] < shrink / pictures.raised_mm < 1 / _DISTANCES_MM[0]:
        raise InputError(
            f"{pictures.raised[-1].name}: the target does not look raised by {abs(pictures.raised_mm):g} mm"
        )
    return pictures.raised_mm / shrink


def _place_tag(picture: NamedPicture, camera: CameraSettings) -> tuple[BoxPx, tuple[int, int]]:
    """Its box in the frame, and the columns at each side that it and its paper take."""
    turned = upright(picture.bgr, camera.travel)
    height, width, _ = turned.shape
    box = find_tag(turned)
    if box is None:
        raise InputError(f"{picture.name}: no reference tag in view")
    paper_px = (box[2] - box[0]) // 3
    from_left, from_right = box[2] + paper_px, width - box[0] + paper_px
    if min(from_left, from_right) > _TAG_SIDE_SHARE * width:
        raise InputError(f"{picture.name}: the tag is in the boards' way; fix it at the left or right of the view")
    side_px = (from_left, 0) if from_left < from_right else (0, from_right)
    return box_in_picture(box, (width, height), camera.travel), side_px


def _measure_tag(picture: NamedPicture, box_px: BoxPx) -> TagAppearance:
    tag = measure_tag(picture.bgr, box_px)
    if max(tag.white) > MAX_TAG_LEVEL:
        raise InputError(
            f"{picture.name}: the tag's white is {max(tag.white):.0f}, and over {MAX_TAG_LEVEL} a brighter lamp would "
            "not be noticed; lower exposure_us or gain, and take all pictures again"
        )
    return tag


def flat_field(
    white: Sequence[NamedPicture], camera: CameraSettings, left: int, right: int
) -> tuple[tuple[float, float, float], ...]:
    """Gains that make every cell as grey and as bright as the brightest. A small sheet may take several pictures."""
    each = []
    for name, bgr in white:
        turned = upright(bgr, camera.travel)
        used = turned[:, left : turned.shape[1] - right]
        if (used.max(axis=2) > CLIPPED_LEVEL).mean() > _MAX_CLIPPED_SHARE:
            raise InputError(
                f"{name}: the white is overexposed; lower exposure_us or gain, and take all pictures again"
            )
        filled = cv2.copyMakeBorder(used, 0, 0, left, right, cv2.BORDER_REPLICATE).astype(np.float32)
        each.append(cv2.resize(filled, (FLAT_CELLS, FLAT_CELLS), interpolation=cv2.INTER_AREA))
    cells, name = np.max(each, axis=0), white[-1].name
    peak = cells[:, :, 1].max()
    if peak < _MIN_WHITE_LEVEL:
        raise InputError(f"{name}: the white reaches only {peak:.0f} of 255; add light or gain until it is about 230")
    # Light falls off smoothly. The edge of a sheet, a shadow or a stain does not.
    steps = np.log(np.maximum(cells[:, :, 1], 1))
    if cells.min() < peak / MAX_GAIN or max(np.abs(np.diff(steps, 2, axis)).max() for axis in (0, 1)) > _MAX_UNEVENNESS:
        raise InputError(
            f"{name}: the white is uneven; cover the whole view with clean paper, in several pictures if need be"
        )
    return tuple(map(tuple, (peak / cells).reshape(-1, 3).astype(float).round(3).tolist()))
