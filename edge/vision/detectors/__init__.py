"""The detectors that a recipe can name."""

from edge.vision.detectors.base import Detector

AnyDetector = Detector
