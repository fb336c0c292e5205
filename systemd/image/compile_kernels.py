"""Compiles every kernel that a node with a shipped recipe needs. The maker of card images runs it under qemu."""

import logging

from edge.cutting import optimiser
from edge.files.shipped import TABLES
from edge.vision.inspector import Inspector

logging.disable(logging.WARNING)
for recipe in sorted(TABLES.glob("recipes/*.toml")):
    Inspector(0.4, recipe=recipe).warm_up()
optimiser.warm_up()
