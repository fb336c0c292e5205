"""Teaches the `rot` detector: its two cubes, the cue and window that find candidates, and the rules that weigh them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from edge.board import Defect
from edge.errors import InputError
from edge.labels.labelled import Labelled
from edge.labels.scoring import Tally, score_picture
from edge.recipe.detectors import RotSettings
from edge.teach.boost import boost
from edge.teach.cubes import FOLDS, teach_cube
from edge.teach.evidence import at_cells, evidence_of
from edge.teach.window import colours
from edge.vision.detectors.patches import find_patches
from edge.vision.detectors.rot.detector import rot_candidates, rot_votes, save_rules
from edge.vision.detectors.rot.measures import MEASURES, speckle
from edge.vision.evidence import CELL_PX, PIXEL_MM, Evidence
from edge.vision.ops.classifier import Classifier, Stump
from edge.vision.ops.cube import save_cube

GREYEST_PERCENT = 12  # of rot's cells. Nobody labels the grey stripes, and the thesis found them on about a tenth.
_WINDOWS_MM = ((8, 35), (5, 14))
_SPECKLE_PERCENTILES = (90, 93, 95, 97, 99)  # of sound wood
_TUNED_ON, _SHOWN = 100, 1000  # pictures
_ROT_SHARE, _SOUND_SHARE = 0.4, 0.95  # of a candidate, for it to be taught as rot or as sound
_MAX_RULES = 400
_MISS_COST = 20  # in false candidates, most of which the rules will turn down


def teach_rot(pictures: Sequence[Labelled], kind: str, folder: Path, *, bits: int = 6, seed: int = 0) -> RotSettings:
    """Teach on pictures at the working scale, and write the tables that the returned settings name into `folder`."""
    settings = RotSettings(
        density=0.6, brown_cube=f"{kind}-brown.cube", grey_cube=f"{kind}-grey.cube", rules=f"{kind}.rules"
    )
    brown, grey = teach_cubes(pictures, kind, bits, seed)
    showing, clear = ([p for p in pictures if (kind in p.kinds) == wanted] for wanted in (True, False))
    sample = [picture for some in (showing, clear) for picture in some[:: 2 * len(some) // _TUNED_ON + 1]]
    settings = _tuned(settings, sample, kind, brown, seed)
    shown = (each for picture in pictures for each in islice(_variants(picture), _SHOWN // len(pictures) + 1))
    rules = teach_rules(*measured(tqdm(shown, desc=kind, unit="picture", delay=1), kind, settings, brown, grey))
    save_tables(folder, settings, brown, grey, rules)
    return settings


def save_tables(folder: Path, settings: RotSettings, brown: np.ndarray, grey: np.ndarray, rules: Classifier) -> None:
    save_cube(folder / settings.brown_cube, brown)
    save_cube(folder / settings.grey_cube, grey)
    save_rules(folder / settings.rules, rules)


def teach_cubes(pictures: Sequence[Labelled], kind: str, bits: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The brown cube, for all of rot's colours, and the grey one, for the least warm of them.

    The thesis weighs sound wood five to one. That misses a fifth of the rot, and here later steps rule wood out.
    """
    own, other = colours(pictures, kind, seed)
    greyest = len(own) * GREYEST_PERCENT // 100
    if min(greyest, len(other)) < FOLDS:
        raise InputError(f"{kind}: its labels, or the clear wood, cover next to none of a board; check the scale")
    own = own[np.argsort((own[:, 2] + 1.0) / (own[:, 0] + 1.0), kind="stable")]
    not_grey = np.concatenate([other, own[greyest :: len(own) // len(other) + 1]])
    return (
        teach_cube(own, other, bits=bits, seed=seed, label=f"{kind}, brown"),
        teach_cube(own[:greyest], not_grey, bits=bits, seed=seed, label=f"{kind}, grey"),
    )


def measured(
    pictures: Iterable[Labelled], kind: str, settings: RotSettings, brown: np.ndarray, grey: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The candidates' measures, and whether each is rot. Those that are only partly rot teach nothing."""
    rows, answers = [], []
    for picture in pictures:
        evidence = evidence_of(picture.bgr)
        if candidates := list(rot_candidates(settings, evidence, rot_votes(settings, evidence, brown), grey)):
            own, sound = _cells_of(picture, kind, evidence)
            for patch, measures in candidates:
                is_rot = own[patch.cells][patch.inside].mean() >= _ROT_SHARE
                if is_rot or sound[patch.cells][patch.inside].mean() >= _SOUND_SHARE:
                    rows.append(measures)
                    answers.append(is_rot)
    return np.reshape(rows, (-1, len(MEASURES))), np.array(answers, bool)


def teach_rules(measures: np.ndarray, is_rot: np.ndarray) -> Classifier:
    """With no candidate of one class there is nothing to weigh, and every candidate is called rot."""
    rounds = min(is_rot.sum(), (~is_rot).sum(), _MAX_RULES)
    rules = boost(measures, is_rot, rounds=rounds, learner="stumps", rng=np.random.default_rng(0)) if rounds else None
    return rules if rules and rules.stumps else Classifier((Stump(MEASURES.index("area"), 0.0, -1.0),))


def _variants(picture: Labelled) -> Iterator[Labelled]:
    """Mirrored, and moved against the cells: the same rot measures a little differently each time."""
    for shift, down, over in product(range(CELL_PX), (1, -1), (1, -1)):
        bgr, mask = (plane[::down, ::over][shift:, shift:].copy() for plane in (picture.bgr, picture.mask))
        yield Labelled(bgr, mask, picture.legend)


def _cells_of(picture: Labelled, kind: str, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The face's cells that are rot, and those that surely are not."""
    own, unsure = (at_cells(pixels, evidence.face) for pixels in (picture.where(kind), picture.unsure(kind)))
    return own & (evidence.face > 0), ~own & ~unsure & (evidence.face > 0)


def _tuned(settings: RotSettings, pictures: Sequence[Labelled], kind: str, brown: np.ndarray, seed: int) -> RotSettings:
    """The settings whose candidates score best."""
    seen = [evidence_of(picture.bgr) for picture in pictures]
    cells = [_cells_of(picture, kind, evidence) for picture, evidence in zip(pictures, seen, strict=True)]
    speckles = [speckle(evidence.grey) for evidence in seen]
    levels = [0]
    if _held_out_error(speckles, cells, seed) < _held_out_error([evidence.colour for evidence in seen], cells, seed):
        on_sound = np.concatenate([plane[sound] for plane, (_, sound) in zip(speckles, cells, strict=True)])
        levels = sorted({max(round(level), 1) for level in np.percentile(on_sound, _SPECKLE_PERCENTILES)})
    tallies = {replace(settings, speckle=level, window_mm=mm): Tally() for level in levels for mm in _WINDOWS_MM}
    for picture, evidence in zip(pictures, seen, strict=True):
        layers = picture.layers()
        for each in tallies:
            patches = find_patches(rot_votes(each, evidence, brown), each.window_mm, each.density)
            found = [Defect(kind, (0, 0, 0, 0), 0, 1, patch.box) for patch in patches]
            tallies[each] += score_picture(found, layers, PIXEL_MM, [kind])[kind]
    return max(tallies, key=lambda each: _MISS_COST * tallies[each].found - tallies[each].false)


def _held_out_error(planes: Sequence[np.ndarray], cells: Sequence[tuple[np.ndarray, np.ndarray]], seed: int) -> float:
    """How often a cue is wrong on every other picture, when learnt from the rest.

    A cube can learn by heart the colours of a few rotten boards, so it must be judged on others.
    """
    rng = np.random.default_rng(seed)
    halves = []
    for half in (slice(0, None, 2), slice(1, None, 2)):
        pairs = list(zip(planes[half], cells[half], strict=True))
        classes = [[np.atleast_3d(plane)[masks[n]] for plane, masks in pairs] for n in (0, 1)]
        if not all(sum(map(len, parts)) for parts in classes):
            return 0.5
        halves.append(np.concatenate([rng.choice(np.concatenate(parts), 2000) for parts in classes]))
    is_rot = np.arange(4000) < 2000
    learnt = [boost(features, is_rot, rounds=30, learner="both", rng=rng) for features in halves]
    return float(
        np.mean([(rules.margin(other) > 0) != is_rot for rules, other in zip(learnt, halves[::-1], strict=True)])
    )
