"""Training samples for the cell network: crops of labelled wood as other lamps, cameras and belts would show it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator

from edge.compiled import kernel
from edge.kinds import ANY_KNOT, KNOTS
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled
from edge.synthetic import defects
from edge.synthetic.brush import log_uniform
from edge.synthetic.paint import PAINTERS
from edge.vision.evidence import CELL_PX, PIXEL_MM
from edge.vision.network.features import features_of
from edge.vision.outline.pictures import face_of

# How often each painter is used. Water stain and dirt are no outputs, so they teach what to leave alone.
# A few drawn knots and cracks keep the network from taking whatever looks drawn for dirt.
_PAINTED = {
    **{"blue_stain": 0.06, "rot": 0.02, "insect_hole": 0.02, "wane": 0.02, "water_stain": 0.02, "dirt": 0.03},
    **{"sound_knot": 0.006, "dead_knot": 0.01, "crack": 0.008},
}
PAINTED_KINDS = ("blue_stain", "rot", "insect_hole", "wane")
ANY_KNOT_AT = len(KNOTS)  # Training puts the kinds of knot first among the outputs, and their group next.
_SAME_AS = {"cracked_knot": "sound_knot"}
_LOOK_ALIKES = ("quartzity",)  # No grade limits it, so calling it pith would cost a grade.
_PASTED = ("crack", "resin", "dead_knot", "knot_hole")
_ON_DEFECT = 0.7  # share of crops placed on a defect; the rest fall anywhere
_TINT_OF_DETAIL = (-0.3, 0.0, 0.15)  # how far the blue, green and red of softwood lie from its grey
_ASPECT = PIXEL_MM[1] / PIXEL_MM[0]


class _Picture(NamedTuple):
    bgr: np.ndarray
    mask: np.ndarray  # 0 for clear wood, UNKNOWN, or 1 + the index of an output
    face: np.ndarray


class _Spot(NamedTuple):
    picture: int
    value: int
    box: tuple[int, int, int, int]  # x, y, width, height


class Samples:
    def __init__(self, examples: Sequence[Labelled], outputs: Sequence[str], cubes: np.ndarray, paint: bool) -> None:
        self.outputs, self.cubes, self.paint = tuple(outputs), cubes, paint
        self.distortion = 1.0  # how often pasting, stretching and another lens are used, as a share of the usual
        self.pictures = [self._prepared(example) for example in examples]
        self.spots: list[_Spot] = []
        for index, picture in enumerate(self.pictures):
            for value in np.flatnonzero(np.bincount(picture.mask.ravel())[1:UNKNOWN]) + 1:
                stats = cv2.connectedComponentsWithStats((picture.mask == value).view(np.uint8))[2]
                self.spots += [_Spot(index, int(value), tuple(row[:4])) for row in stats[1:].tolist()]
        values = np.array([spot.value for spot in self.spots], int)
        # Rare kinds are drawn more often, though not so often that the network learns them by heart.
        self._odds = np.cumsum(np.maximum(np.bincount(values)[values], 100) ** -0.6)
        self._pasted = [n for n, spot in enumerate(self.spots) if self.outputs[spot.value - 1] in _PASTED]

    def _prepared(self, example: Labelled) -> _Picture:
        values = np.full(256, UNKNOWN, np.uint8)
        values[CLEAR] = 0
        for value, name in example.legend.items():
            if (kind := _SAME_AS.get(name, name)) in self.outputs:
                values[value] = 1 + self.outputs.index(kind)
            elif name in _LOOK_ALIKES:
                values[value] = 0
        face = np.ones(example.mask.shape, bool) if example.patch else face_of(example.bgr)
        return _Picture(example.bgr, values[example.mask], face)

    def batch(self, rng: Generator, count: int, size_px: tuple[int, int], parts: int = 1) -> tuple[np.ndarray, ...]:
        """Features, the share of each cell that each output covers, and the share that is labelled at all."""
        features, masks = [], []
        for _ in range(count):
            bgr, mask = self.picture(rng, size_px, parts)
            features.append(features_of(bgr, self.cubes))
            masks.append(mask)
        shares = np.zeros((count, *features[0].shape[:2], len(self.outputs)), np.float32)
        known = np.ones(shares.shape[:3], np.float32)
        _count_cells(np.stack(masks), shares, known)
        if ANY_KNOT in self.outputs:
            for kind in KNOTS:
                shares[..., self.outputs.index(ANY_KNOT)] += shares[..., self.outputs.index(kind)]
        return np.stack(features), shares, known

    def picture(self, rng: Generator, size_px: tuple[int, int], parts: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Pixels and mask of `parts` crops end to end, so that the network also meets long boards."""
        bgr, mask = map(np.vstack, zip(*(self._crop(rng, size_px) for _ in range(parts)), strict=True))
        return _rephotographed(rng, bgr, self.distortion), mask

    def _crop(self, rng: Generator, size_px: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        if self.spots and rng.random() < _ON_DEFECT:
            spot = self.spots[np.searchsorted(self._odds, rng.random() * self._odds[-1])]
            bgr, mask, face = self.pictures[spot.picture]
            aim = np.add(spot.box[:2], rng.random(2) * spot.box[2:])
        else:
            bgr, mask, face = self.pictures[rng.integers(len(self.pictures))]
            aim = rng.random(2) * mask.shape[::-1]
        bgr, mask = bgr.copy(), mask.copy()
        if face.any() and not face.all() and rng.random() < 0.15:
            face = _on_another_belt(rng, bgr, mask, face)
        if self._pasted and rng.random() < 0.25 * self.distortion:
            self._paste(rng, bgr, mask, face, aim + rng.uniform(-0.3, 0.3, 2) * size_px)
        draw = rng.random() if self.paint and face.any() else 1.0
        for name, share in _PAINTED.items():
            if 0 <= draw < share and (painted := _paint(name, bgr, face, rng)).any():
                if name in self.outputs:
                    covers = (mask == 0) if name in ("blue_stain", "rot") else True
                    mask[painted & covers] = 1 + self.outputs.index(name)
                # The labelled frames may be JPEGs, and paint must not stand out by being crisper than they are.
                bgr = simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(bgr, 85, "BGR", "420"), "BGR")
                aim = np.array(np.unravel_index(rng.choice(np.flatnonzero(painted)), mask.shape)[::-1])
            draw -= share
        return _warped(rng, bgr, mask, aim, size_px, stretched=rng.random() < 0.55 * self.distortion)

    def _paste(self, rng: Generator, bgr: np.ndarray, mask: np.ndarray, face: np.ndarray, at: np.ndarray) -> None:
        """Lay a real defect of another board on this one, as a ratio to the wood around it."""
        spot = self.spots[self._pasted[rng.integers(len(self._pasted))]]
        source, (x, y, width, height) = self.pictures[spot.picture], spot.box
        cut = np.s_[max(y - 6, 0) : y + height + 6, max(x - 10, 0) : x + width + 10]
        patch, inside = source.bgr[cut].astype(np.float32), source.mask[cut] == spot.value
        left, top = int(at[0]) - inside.shape[1] // 2, int(at[1]) - len(inside) // 2
        top = min(max(top, 0), len(mask) - len(inside))
        place = np.s_[top : top + len(inside), left : left + inside.shape[1]]
        if min(left, top) < 0 or mask[place].shape != inside.shape or inside.all() or mask[place].any():
            return
        if face[place].all() and source.face[cut].all() and not source.mask[cut][~inside].any():
            blend = cv2.blur(cv2.dilate(inside.view(np.uint8), np.ones((5, 9))).astype(np.float32), (9, 5))[..., None]
            tone = np.mean(bgr[place], (0, 1)) / np.maximum(patch[~inside].mean(0), 1)
            bgr[place] = np.clip(bgr[place] * (1 - blend) + patch * tone * blend, 0, 255)
            mask[place][inside] = spot.value


def _paint(name: str, bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    if name in PAINTERS:
        return PAINTERS[name](bgr, face, rng)
    y, x = divmod(int(rng.choice(np.flatnonzero(face))), face.shape[1])
    if name == "crack":
        window, drawn = defects.crack(bgr, face, rng, x, y, log_uniform(rng, 40, 400))
    else:
        window, drawn = defects.knot(bgr, face, rng, defects.Knot(name, x, y, log_uniform(rng, 3, 24)))
    mask = np.zeros(face.shape, np.uint8)
    mask[window] = drawn
    # People outline a crack about a millimetre wide of it.
    return (cv2.dilate(mask, np.ones((1, 7))) if name == "crack" else mask).view(bool) & face


def _on_another_belt(rng: Generator, bgr: np.ndarray, mask: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Change the belt's shade, and sometimes rip the board narrower or cut it short. Returns the new face."""
    face = face.copy()
    if rng.random() < 0.4:
        rip = int(rng.uniform(0.1, 0.45) * face.shape[1])
        face[:, slice(rip) if rng.random() < 0.5 else slice(-rip - 1, None)] = False
    if rng.random() < 0.2:
        face[: int(rng.uniform(0.05, 0.4) * len(face))] = False
    shade = rng.uniform(15, 170) * rng.uniform((0.95, 0.9, 0.7), (1.25, 1.15, 1.0))
    belt = np.clip(shade + rng.normal(0, rng.uniform(0, 5), (len(face), 16, 1)), 0, 255).astype(np.uint8)
    cv2.copyTo(cv2.resize(belt, face.shape[::-1]), (~face).view(np.uint8), bgr)
    mask *= face
    return face


def _warped(
    rng: Generator, bgr: np.ndarray, mask: np.ndarray, aim: np.ndarray, size_px: tuple[int, int], stretched: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A crop that holds the point `aim`, mirrored at random, and if asked stretched and turned a little."""
    turn = np.diag(rng.choice((-1.0, 1.0), 2))
    between = cv2.INTER_NEAREST
    if stretched:
        between = cv2.INTER_LINEAR
        angle = rng.normal(0, 0.035)
        turn = np.array([[1, -angle * _ASPECT], [angle / _ASPECT, 1]]) @ turn * np.exp(rng.normal(0, (0.13, 0.16)))
    half, full = np.array(size_px) / 2, np.array(mask.shape[::-1])
    reach = np.minimum(np.abs(turn.diagonal()) * half, full / 2)
    middle = np.clip(aim + rng.uniform(-0.85, 0.85, 2) * reach, reach, full - reach) + rng.uniform(-4, 4, 2)
    warp = np.column_stack([turn, np.rint(middle - turn @ half)])
    bgr, mask = (
        cv2.warpAffine(plane, warp, size_px, flags=how | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)
        for plane, how in ((bgr, between), (mask, cv2.INTER_NEAREST))
    )
    return bgr, mask


def _with_crisp_colour(bgr: np.ndarray, strength: float) -> np.ndarray:
    """JPEG smears colour, and a camera's own frames do not: give fine detail the tint of wood again."""
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    detail = cv2.subtract(grey, cv2.GaussianBlur(grey, (7, 7), 1.6), dtype=cv2.CV_16S)
    tints = cv2.merge([(detail * (strength * share)).astype(np.int16) for share in _TINT_OF_DETAIL])
    return cv2.add(bgr, tints, dtype=cv2.CV_8U)


def _rephotographed(rng: Generator, bgr: np.ndarray, distortion: float) -> np.ndarray:
    size, camera = bgr.shape[1::-1], rng.random() / distortion
    if rng.random() < 0.45:
        bgr = _with_crisp_colour(bgr, rng.uniform(0.6, 1.8))
    if camera < 0.12:
        coarse = (round(size[0] / rng.uniform(1.2, 2.2)), round(size[1] / rng.uniform(1, 1.3)))
        bgr = cv2.resize(cv2.resize(bgr, coarse, interpolation=cv2.INTER_AREA), size)
    elif camera < 0.3:
        sharpen = rng.uniform(0.2, 1.0)
        bgr = cv2.addWeighted(bgr, 1 + sharpen, cv2.GaussianBlur(bgr, (3, 3), 0), -sharpen, 0)
    if rng.random() < 0.15:
        strength = int(rng.integers(3, 10))
        bgr = cv2.addWeighted(bgr, 1, rng.integers(0, strength, bgr.shape, np.uint8), 1, (1 - strength) / 2)
    gains = np.exp(rng.normal(0, 0.1)) * (rng.uniform(0.78, 1.22, 3) if rng.random() < 0.55 else np.ones(3))
    curve = 170 * (np.arange(256) / 170) ** np.exp(rng.normal(0, 0.1))
    return cv2.LUT(bgr, np.clip(curve[:, None, None] * gains + 0.5, 0, 255).astype(np.uint8))


@kernel
def _count_cells(masks: np.ndarray, shares: np.ndarray, known: np.ndarray) -> None:
    for n in range(len(masks)):
        for y in range(masks.shape[1]):
            for x in range(masks.shape[2]):
                value = masks[n, y, x]
                if value == UNKNOWN:
                    known[n, y // CELL_PX, x // CELL_PX] -= 1 / CELL_PX**2
                elif value:
                    shares[n, y // CELL_PX, x // CELL_PX, value - 1] += 1 / CELL_PX**2
