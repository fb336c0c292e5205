"""What all detectors share: settings from a recipe that load into a function from evidence to marks."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from edge.vision.evidence import Evidence, Mark

Finder = Callable[[Evidence], list[Mark]]


class Detector(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="detector"):
    """A recipe's `[detect.KIND]` table. A subclass's tag is its name there."""

    def tables(self) -> tuple[str, ...]:
        """The files that these settings name."""
        return ()

    def load(self, kind: str, folder: Path) -> Finder:
        """Read the tables for a recipe in `folder`. The result keeps no state between boards."""
        raise NotImplementedError
