import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.teach.boost import boost, cross_validate
from edge.vision.ops.classifier import Bubble, Classifier, Stump


def ball(count, seed):
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    return points, np.linalg.norm(points, axis=1) < 0.9


def error(classifier, features, truth):
    return np.mean((classifier.margin(features) > 0) != truth)


@pytest.mark.parametrize(("learner", "most"), [("stumps", 0.08), ("bubbles", 0.04), ("both", 0.04)])
def test_learns_a_ball_from_samples(learner, most):
    classifier = boost(*ball(3000, 0), rounds=200, learner=learner, rng=np.random.default_rng(0))
    assert error(classifier, *ball(3000, 1)) < most
    assert not {"stumps": classifier.bubbles, "bubbles": classifier.stumps, "both": ()}[learner]


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_the_first_stump_is_the_best_of_all(seed, count):
    rng = np.random.default_rng(seed)
    features, truth = rng.integers(0, 6, (count, 3)), rng.random(count) < 0.5
    errors = [np.mean((column < threshold) != truth) for column in features.T for threshold in range(7)]
    classifier = boost(features, truth, rounds=1, learner="stumps", rng=rng)
    assert error(classifier, features, truth) == pytest.approx(min(min(errors), 1 - max(errors)))


def test_a_heavier_class_moves_the_boundary_as_bayes_says():
    rng = np.random.default_rng(0)
    truth = np.arange(40_000) % 2 == 0
    features = rng.normal(np.where(truth, 1.0, -1.0))[:, None]
    for ratio in (1, 5):
        classifier = boost(features, truth, np.where(truth, 1, ratio), rounds=1, learner="stumps", rng=rng)
        assert classifier.stumps[0].threshold == pytest.approx(np.log(ratio) / 2, abs=0.12)


def test_cross_validation_rates_on_unseen_samples():
    rng = np.random.default_rng(0)
    noise, truth = rng.random((300, 3)), np.arange(300) % 2 == 0
    classifier, rating = cross_validate(noise, truth, np.ones(300), folds=3, rounds=300, learner="both", rng=rng)
    assert error(classifier, noise, truth) < 0.25 < 0.35 < rating


def test_margin_is_the_weighted_sum_of_the_rules():
    points = np.random.default_rng(0).random((2500, 2))
    classifier = Classifier((Stump(1, 0.5, -1.0),), (Bubble((0.2, 0.3), 0.4, 3.0),))
    plain = np.where(points[:, 1] < 0.5, -1, 1) + np.where(np.hypot(*(points - (0.2, 0.3)).T) < 0.4, 3, -3)
    assert np.array_equal(classifier.margin(points), plain / 4)
