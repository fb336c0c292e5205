"""Training samples for the cell network: crops of labelled wood as other mills, lamps and cameras would show it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge.compiled import kernel
from edge.kinds import ANY_DEFECT, ANY_KNOT, KINDS, KNOTS
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled
from edge.synthetic import surfaces
from edge.synthetic.brush import log_uniform, wood_colour
from edge.teach.network import variation
from edge.teach.network.pasting import cut_out, fitness_to_paste, paste
from edge.vision.evidence import CELL_PX, PIXEL_MM
from edge.vision.network.features import features_of
from edge.vision.outline.pictures import face_of

ANY_KNOT_AT = len(KNOTS)  # Training puts the kinds of knot first among the outputs, and their group next.
_SAME_AS = {"cracked_knot": "sound_knot"}
_LOOK_ALIKES = ("quartzity",)  # No grade limits it, so calling it pith would cost a grade.
_PASTE_ODDS = {"sound_knot": 5, "dead_knot": 4, "knot_hole": 0.4, "crack": 3, "resin": 1.5, "pith": 1.2}
_EMPHASIS = {"resin": 1.6}  # It has the most forms.
_SEE_THROUGH = ("blue_stain", "rot")  # Other defects show through these, and keep their labels.
# Shares of the crops:
_ON_DEFECT = 0.7  # placed on a defect; the rest fall anywhere
_STRETCHED, _ENLARGED, _ON_OTHER_BELT, _WITH_PASTED = 0.5, 0.08, 0.17, 0.3
_KEPT_TO_SHOW_AGAIN = 600  # pictures of each size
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
    def __init__(
        self, examples: Sequence[Labelled], outputs: Sequence[str], cubes: np.ndarray, paint: bool, variety: float
    ) -> None:
        """`variety` is how often wood is shown unlike its picture: 1 for a network that must suit any mill."""
        self.outputs, self.cubes, self.paint = tuple(outputs), cubes, paint
        self.variety = variety
        # A mill's own kind may be its crayon or its stamp, which must then not be painted on wood that counts as clear.
        self._with_marks = set(outputs) <= {*KINDS, ANY_KNOT, ANY_DEFECT}
        self.pictures = [self._prepared(example) for example in examples]
        self._shown: dict[tuple[tuple[int, int], int], list[tuple[np.ndarray, np.ndarray]]] = {}
        self.spots: list[_Spot] = []
        for index, picture in enumerate(self.pictures):
            for value in np.flatnonzero(cv2.calcHist([picture.mask], [0], None, [UNKNOWN - 1], [1, UNKNOWN])) + 1:
                stats = cv2.connectedComponentsWithStats((picture.mask == value).view(np.uint8))[2]
                self.spots += [_Spot(index, int(value), tuple(row[:4])) for row in stats[1:].tolist()]
        values = np.array([spot.value for spot in self.spots], int)
        counts = np.bincount(values)[values]
        # Rare kinds are drawn more often, though not so often that the network learns them by heart.
        kinds = [self.outputs[value - 1] for value in values]
        self._odds = np.cumsum(np.maximum(counts, 100) ** -0.6 * [_EMPHASIS.get(kind, 1) for kind in kinds])
        fitness = np.array([fitness_to_paste(kind, spot.box) for kind, spot in zip(kinds, self.spots, strict=True)])
        shares = fitness / np.maximum(np.bincount(values, fitness)[values], 1e-9)
        self._paste_odds = np.cumsum([_PASTE_ODDS.get(kind, 0) for kind in kinds] * shares)
        members = {ANY_KNOT: KNOTS, ANY_DEFECT: self.outputs}
        # For each kind, the outputs that it counts toward: its own, and those that stand for several kinds.
        self.counts_toward = np.array(
            [[kind == output or kind in members.get(output, ()) for output in outputs] for kind in outputs], np.float32
        )

    def _prepared(self, example: Labelled) -> _Picture:
        values = np.full(256, UNKNOWN, np.uint8)
        values[CLEAR] = 0
        for value, name in example.legend.items():
            if (kind := _SAME_AS.get(name, name)) in self.outputs:
                values[value] = 1 + self.outputs.index(kind)
            elif name in _LOOK_ALIKES:
                values[value] = 0
        face = np.ones(example.mask.shape, bool) if example.patch else face_of(example.bgr)
        return _Picture(example.bgr, cv2.LUT(example.mask, values), face)

    def batch(self, rng: Generator, count: int, size_px: tuple[int, int], parts: int = 1) -> tuple[np.ndarray, ...]:
        """Features, the share of each cell that each output covers, and the share that is labelled at all.

        The second half shows the first half again, turned end for end.
        """
        pictures = [self.picture(rng, size_px, parts) for _ in range(count // 2)]
        pictures += [_turned_twin(rng, bgr, mask) for bgr, mask in pictures]
        features, masks = [features_of(bgr, self.cubes) for bgr, _ in pictures], [mask for _, mask in pictures]
        shares = np.zeros((count, *features[0].shape[:2], len(self.outputs)), np.float32)
        known = np.ones(shares.shape[:3], np.float32)
        _count_cells(np.stack(masks), self.counts_toward, shares, known)
        return np.stack(features), shares, known

    def picture(self, rng: Generator, size_px: tuple[int, int], parts: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Pixels and mask of `parts` crops end to end, so that the network also meets long boards."""
        # Making a picture costs nearly as much as learning from it, so each serves again later, mirrored.
        shown = self._shown.setdefault((size_px, parts), [])
        if len(shown) >= _KEPT_TO_SHOW_AGAIN:
            (bgr, mask), axis = shown.pop(rng.integers(len(shown))), int(rng.integers(-1, 2))
            return cv2.flip(bgr, axis), cv2.flip(mask, axis)
        shown.append(self._new_picture(rng, size_px, parts))
        return shown[-1]

    def _new_picture(self, rng: Generator, size_px: tuple[int, int], parts: int) -> tuple[np.ndarray, np.ndarray]:
        bgr, mask, face = map(np.vstack, zip(*(self._crop(rng, size_px) for _ in range(parts)), strict=True))
        clear = face & (mask == 0)
        # With little clear wood in view, a stained board would be given the colour of a clear one.
        wood = wood_colour(bgr, clear) if np.count_nonzero(clear) > clear.size // 5 else None
        return variation.photographed(bgr, face, wood, rng, self.variety), mask

    def _crop(self, rng: Generator, size_px: tuple[int, int]) -> _Picture:
        painting = variation.choose_painting(rng) if self.paint else None
        at_edge = painting is not None and painting.kind == "wane"
        if self.spots and rng.random() < _ON_DEFECT:
            spot = self.spots[np.searchsorted(self._odds, rng.random() * self._odds[-1])]
            source, aim = self.pictures[spot.picture], np.add(spot.box[:2], rng.random(2) * spot.box[2:])
        else:
            source = self.pictures[rng.integers(len(self.pictures))]
            aim = rng.random(2) * source.mask.shape[::-1]
        if at_edge:
            aim[0] = rng.choice((0, source.mask.shape[1]))
        bgr, mask, face = _warped(rng, source, aim, size_px, self.variety)
        if rng.random() < (0.5 if at_edge else _ON_OTHER_BELT):
            face = surfaces.lay_on_belt(bgr, face, rng)
            mask *= face
        if not face.any():
            return _Picture(bgr, mask, face)
        pasting = bool(self.spots and self._paste_odds[-1]) and rng.random() < _WITH_PASTED * self.variety
        with_knot = pasting or (painting is not None and painting.kind == ANY_KNOT)
        variation.change_species(bgr, face & (mask == 0), rng, self.variety * (3 if with_knot else 1))
        drawn = False
        for _ in range(rng.integers(1, 3) * pasting):
            drawn |= self._paste(rng, bgr, mask, face)
        if painting and (painted := painting.paint(bgr, face, rng)).any():
            drawn = True
            if painting.kind in self.outputs:
                covered = painted & (mask == 0) if painting.kind in _SEE_THROUGH else painted
                mask[covered] = 1 + self.outputs.index(painting.kind)
        return _Picture(variation.marked(bgr, face, rng, drawn, self._with_marks), mask, face)

    def _paste(self, rng: Generator, bgr: np.ndarray, mask: np.ndarray, face: np.ndarray) -> bool:
        for _ in range(4):  # Many defects touch another, or an edge.
            spot = self.spots[np.searchsorted(self._paste_odds, rng.random() * self._paste_odds[-1])]
            source = self.pictures[spot.picture]
            if defect := cut_out(self.outputs[spot.value - 1], source.bgr, source.mask, source.face, spot.box):
                # Defects that are there already stay whole.
                free = face & (cv2.dilate(mask, np.ones((3, 5))) == 0)
                kind, pasted = paste(bgr, free, rng, defect)
                mask[pasted] = 1 + self.outputs.index(kind)
                return True
        return False


def _turned_twin(rng: Generator, bgr: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """It is also moved by a part of a cell, since where the cells' borders fall must not matter."""
    down, right = rng.integers(CELL_PX, size=2)
    window = np.s_[down : down + len(mask), right : right + mask.shape[1]]
    bgr, mask = (
        cv2.flip(cv2.copyMakeBorder(plane, 1, 2, 1, 2, cv2.BORDER_REFLECT)[window], -1) for plane in (bgr, mask)
    )
    return variation.seen_again(bgr, rng), mask


def _warped(rng: Generator, source: _Picture, aim: np.ndarray, size_px: tuple[int, int], variety: float) -> _Picture:
    """A crop that holds the point `aim`, mirrored at random, and sometimes stretched, turned or enlarged."""
    turn, between, draw = np.diag(rng.choice((-1.0, 1.0), 2)), cv2.INTER_NEAREST, rng.random() / variety
    if draw < _STRETCHED:
        between = cv2.INTER_LINEAR
        angle = rng.normal(0, 0.035 if rng.random() < 0.85 else 0.15)
        turn = np.array([[1, -angle * _ASPECT], [angle / _ASPECT, 1]]) @ turn * np.exp(rng.normal(0, (0.13, 0.16)))
    if draw < _ENLARGED:
        turn /= log_uniform(rng, 1.3, 3.6)
    half, full = np.array(size_px) / 2, np.array(source.mask.shape[::-1])
    reach = np.minimum(np.abs(turn.diagonal()) * half, full / 2)
    middle = np.clip(aim + rng.uniform(-0.85, 0.85, 2) * reach, reach, full - reach) + rng.uniform(-4, 4, 2)
    warp = np.column_stack([turn, np.rint(middle - turn @ half)])
    nearest = cv2.INTER_NEAREST
    bgr, mask, face = (
        cv2.warpAffine(plane, warp, size_px, flags=how | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)
        for plane, how in ((source.bgr, between), (source.mask, nearest), (source.face.view(np.uint8), nearest))
    )
    return _Picture(bgr, mask, face.view(bool))


@kernel
def _count_cells(masks: np.ndarray, counts_toward: np.ndarray, shares: np.ndarray, known: np.ndarray) -> None:
    for n in range(len(masks)):
        for y in range(masks.shape[1]):
            for x in range(masks.shape[2]):
                value = masks[n, y, x]
                if value == UNKNOWN:
                    known[n, y // CELL_PX, x // CELL_PX] -= 1 / CELL_PX**2
                elif value:
                    for output in range(shares.shape[3]):
                        shares[n, y // CELL_PX, x // CELL_PX, output] += counts_toward[value - 1, output] / CELL_PX**2
