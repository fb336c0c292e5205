"""The detectors that a recipe can name."""

from edge.vision.detectors.cells import Cells
from edge.vision.detectors.line import Line
from edge.vision.detectors.rot.detector import Rot
from edge.vision.detectors.sapwood.detector import Sapwood
from edge.vision.detectors.window import Window

AnyDetector = Cells | Line | Rot | Sapwood | Window
