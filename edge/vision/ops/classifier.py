"""A boosted classifier: the weighted sum of weak rules (Jabo, eq. 5)."""

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edge.compiled import kernel

_BLOCK = 1024  # samples that stay in the first-level cache while every rule reads them


class Stump(Struct, frozen=True, array_like=True):
    """Votes `weight` where a feature is below the threshold, and its negative elsewhere."""

    feature: Annotated[int, Meta(ge=0)]
    threshold: float
    weight: float


class Bubble(Struct, frozen=True, array_like=True):
    """Votes `weight` inside a sphere, and its negative outside."""

    centre: tuple[float, ...]
    radius: float
    weight: float


class Classifier(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    stumps: tuple[Stump, ...] = ()
    bubbles: tuple[Bubble, ...] = ()

    def margin(self, features: np.ndarray) -> np.ndarray:
        """For each row of `features`, from -1 (all rules say no) to 1 (all say yes)."""
        stumps, bubbles, total_weight, fewest_features = self._packed
        if features.shape[1] < fewest_features or (self.bubbles and features.shape[1] != bubbles.shape[1] - 2):
            raise ValueError(f"the rules do not fit {features.shape[1]} features")
        sums = np.zeros(len(features), np.float32)
        _add_votes(np.ascontiguousarray(features.T, np.float32), stumps, bubbles, sums)
        return sums / total_weight

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, float, int]:
        stumps = np.array([(s.feature, s.threshold, s.weight) for s in self.stumps], np.float32).reshape(-1, 3)
        bubbles = np.array([(*b.centre, b.radius, b.weight) for b in self.bubbles] or np.empty((0, 0)), np.float32)
        total_weight = sum(abs(rule.weight) for rule in self.stumps + self.bubbles) or 1.0
        return stumps, bubbles, total_weight, max((stump.feature + 1 for stump in self.stumps), default=0)


@kernel
def _add_votes(columns: np.ndarray, stumps: np.ndarray, bubbles: np.ndarray, out: np.ndarray) -> None:
    squares = np.empty(_BLOCK, np.float32)
    for start in range(0, len(out), _BLOCK):
        sums = out[start : start + _BLOCK]
        for rule in range(len(stumps)):
            values, threshold, weight = columns[int(stumps[rule, 0]), start:], stumps[rule, 1], stumps[rule, 2]
            for i in range(len(sums)):
                sums[i] += weight if values[i] < threshold else -weight
        for rule in range(len(bubbles)):
            squares[:] = 0
            for feature in range(len(columns)):
                values, centre = columns[feature, start:], bubbles[rule, feature]
                for i in range(len(sums)):
                    squares[i] += (values[i] - centre) * (values[i] - centre)
            limit, weight = bubbles[rule, -2] * bubbles[rule, -2], bubbles[rule, -1]
            for i in range(len(sums)):
                sums[i] += weight if squares[i] < limit else -weight
