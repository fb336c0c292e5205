"""AdaBoost (Jabo, Table 2) on any feature vectors, with decision stumps (Table 3) and Bubbles (Table 4).

Weights are signed by class throughout. A rule's `lead` is then the sum of the weights on its inner side less
those on its outer side, which is 1 - 2 x its error, and is negative for a rule that should vote the other way.
"""

import math
from typing import Literal

import numpy as np

from edge.compiled import kernel
from edge.vision.ops.classifier import Bubble, Classifier, Stump

Learner = Literal["stumps", "bubbles", "both"]

BUBBLES_A_ROUND = 16
RADIUS_STEPS = 512
MAX_LEAD = 1 - 1e-6  # keeps the weight of a flawless rule finite


def boost(
    features: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    rounds: int,
    learner: Learner,
    rng: np.random.Generator,
) -> Classifier:
    """Learn to tell the positive rows of `features` from the rest. With "both", each round takes the better rule."""
    columns = np.ascontiguousarray(features.T, np.float32)
    order = np.argsort(columns, axis=1, kind="stable").astype(np.uint32)
    ranked = np.take_along_axis(columns, order, axis=1)
    low, high = ranked[:, 0], ranked[:, -1]
    radius_step = np.float32((math.dist(low, high) or 1.0) / (RADIUS_STEPS - 1))
    signed = np.where(is_positive, 1.0, -1.0) * (1.0 if weights is None else weights)

    stumps, bubbles = [], []
    for _ in range(rounds):
        signed /= np.abs(signed).sum()
        stump_lead = bubble_lead = 0.0
        if learner != "bubbles":
            stump_lead, feature, threshold = _best_stump(ranked, order, signed)
        if learner != "stumps":
            centres = rng.uniform(low, high, (BUBBLES_A_ROUND, len(low))).astype(np.float32)
            bubble_lead, best, radius = _best_bubble(columns, centres, radius_step, signed)
        lead = max(stump_lead, bubble_lead, key=abs)
        if lead == 0:
            break
        weight = math.atanh(max(-MAX_LEAD, min(lead, MAX_LEAD)))  # eq. 13
        if lead == stump_lead:
            stumps.append(Stump(feature, threshold, weight))
            inside = columns[feature] < threshold
        else:
            bubbles.append(Bubble(tuple(centres[best].tolist()), radius, weight))
            inside = np.square(columns - centres[best, :, None]).sum(axis=0) < radius * radius
        if abs(lead) >= MAX_LEAD:
            break
        signed *= np.where(inside == is_positive, math.exp(-weight), math.exp(weight))  # eq. 10
    return Classifier(tuple(stumps), tuple(bubbles))


def cross_validate(
    features: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    *,
    folds: int,
    rounds: int,
    learner: Learner,
    rng: np.random.Generator,
) -> tuple[Classifier, float]:
    """Boost with each fold left out in turn (3.2.3.4). Gives the one that did best on its fold, and that error."""
    fold_of = np.empty(len(features), int)
    for members in (is_positive, ~is_positive):
        fold_of[members] = rng.permutation(members.sum()) % folds
    rated = []
    for fold in range(folds):
        out = fold_of == fold
        classifier = boost(features[~out], is_positive[~out], weights[~out], rounds=rounds, learner=learner, rng=rng)
        wrong = (classifier.margin(features[out]) > 0) != is_positive[out]
        rated.append((classifier, float(np.average(wrong, weights=weights[out]))))
    return min(rated, key=lambda pair: pair[1])


@kernel
def _best_stump(ranked: np.ndarray, order: np.ndarray, signed: np.ndarray) -> tuple[float, int, float]:
    """Lead, feature and threshold. Sorted values let one sweep try every threshold, so none needs refining."""
    total = signed.sum()
    best = (-total, 0, np.float64(ranked[0, 0]))  # nothing lies below it: a plain vote for the heavier class
    for feature in range(len(ranked)):
        values, samples, below = ranked[feature], order[feature], 0.0
        for i in range(len(values) - 1):
            below += signed[samples[i]]
            if values[i] < values[i + 1] and abs(2 * below - total) > abs(best[0]):
                middle = np.float32(0.5) * (values[i] + values[i + 1])
                best = (2 * below - total, feature, np.float64(middle if middle > values[i] else values[i + 1]))
    return best


@kernel
def _best_bubble(
    columns: np.ndarray, centres: np.ndarray, step: np.float32, signed: np.ndarray
) -> tuple[float, int, float]:
    """Lead, centre and radius. A histogram of distances tries every radius in one pass."""
    total = signed.sum()
    best = (0.0, 0, 0.0)
    squares, shell_of = np.empty(len(signed), np.float32), np.empty(len(signed), np.uint16)
    for centre in range(len(centres)):
        squares[:] = 0
        for feature in range(len(columns)):
            values, middle = columns[feature], centres[centre, feature]
            for i in range(len(signed)):
                squares[i] += (values[i] - middle) * (values[i] - middle)
        for i in range(len(signed)):
            shell_of[i] = np.minimum(np.int32(np.sqrt(squares[i]) / step), RADIUS_STEPS - 1)
        shells = np.zeros(RADIUS_STEPS)
        for i in range(len(signed)):
            shells[shell_of[i]] += signed[i]
        inside = 0.0
        for shell in range(RADIUS_STEPS):
            inside += shells[shell]
            if abs(2 * inside - total) > abs(best[0]):
                best = (2 * inside - total, centre, (shell + 1) * np.float64(step))
    return best
