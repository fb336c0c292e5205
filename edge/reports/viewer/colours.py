"""The colours of defect kinds and of grades. A name that has none gets one from its letters."""

import zlib

from edge.kinds import kind_named

_GRADES = {"A": "#1a7f4b", "B": "#1f6fb5", "C": "#a8650a", "D": "#7a5c99", "reject": "#686358"}


def kind_colour(kind: str) -> str:
    """Bright, to be seen on wood."""
    return kind_named(kind).colour or _from_letters(kind, lightness=65)


def grade_colour(grade: str) -> str:
    """Dark, to carry white text."""
    return _GRADES.get(grade) or _from_letters(grade, lightness=28)


def _from_letters(name: str, lightness: int) -> str:
    return f"hsl({zlib.crc32(name.encode(errors='replace')) % 360} 75% {lightness}%)"
