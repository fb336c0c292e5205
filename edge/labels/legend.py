"""What the labels in a folder mean: the user's `--names`, and one mask value for each kind."""

import logging
import re
import unicodedata

from edge.errors import InputError
from edge.kinds import NAME_RULE, is_kind_name
from edge.labels.labelled import CLEAR, UNKNOWN

CLEAR_NAMES = ("clear", "sound", "good", "ok", "normal", "background")
UNKNOWN_NAMES = ("ignore", "unknown")
MASK_VALUE = re.compile(r"[0-9]{1,7}|#[0-9a-f]{6}")
_VSB_NAMES = {
    "live_knot": "sound_knot",
    "knot_with_crack": "cracked_knot",
    "knot_missing": "knot_hole",
    "marrow": "pith",
}

log = logging.getLogger(__name__)


def plain(label: str) -> str:
    """`Dead knot` is `dead_knot`, and `07` is `7`."""
    words = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", label).lower()).strip("_")
    return re.sub(r"^0+(?=\d+$)", "", words)


class Legend:
    def __init__(self, names: str = "") -> None:
        self.kinds: dict[int, str] = {}
        self.said: dict[str, str] = {}  # the user's kind for a label
        self.vsb = False
        self._values: dict[str, int] = {}
        self._overruled: dict[tuple[str, str], None] = {}
        for entry in filter(None, map(str.strip, names.split(","))):
            label, kind = map(plain, entry.rpartition("=")[::2])
            if entry.lower() == "vsb":
                self.vsb = True
            elif not label or not kind or "=" in label:
                raise InputError(f"--names: {entry!r} is not LABEL=KIND, as in 1=rot,dry_knot=dead_knot")
            elif not is_kind_name(kind):
                raise InputError(f"--names: in {entry!r}, the kind needs a name of {NAME_RULE}")
            elif self.said.setdefault(label, kind) != kind:
                raise InputError(f"--names: {label} is both {self.said[label]} and {kind}; keep one")

    def kind(self, label: str) -> str:
        label = plain(label)
        return self.said.get(label) or (_VSB_NAMES.get(label, label) if self.vsb else label)

    def value(self, label: str, source: object) -> int:
        if label not in self._values:
            if self.kind(label) and not is_kind_name(self.kind(label)):
                raise InputError(
                    f"{source}: the label {label!r} needs a name of {NAME_RULE}; "
                    f"give it one with --names '{label}=KIND'"
                )
            self._values[label] = self._value_of_kind(self.kind(label), source)
        return self._values[label]

    def numbered(self, number: str, listed: str | None, source: object) -> int:
        """For a class that a list of classes may name. The user's word for its number comes before the list's."""
        if listed and (number not in self.said or (listed.isdecimal() and plain(listed) in self.said)):
            return self.value(listed, source)
        if listed and self.kind(listed) != self.kind(number):
            self._overruled[number, listed] = None
        return self.value(number, source)

    def _value_of_kind(self, kind: str, source: object) -> int:
        if kind in CLEAR_NAMES or kind in UNKNOWN_NAMES:
            return CLEAR if kind in CLEAR_NAMES else UNKNOWN
        if not kind:
            raise InputError(f"{source}: a label is empty")
        if kind not in self.kinds.values():
            if len(self.kinds) == UNKNOWN - 1:
                raise InputError(f"{source}: more than {UNKNOWN - 1} different labels")
            self.kinds[len(self.kinds) + 1] = kind
        return next(value for value, name in self.kinds.items() if name == kind)

    def log_use(self, source: object) -> None:
        """Say where the user's word went against the files' own, and where it had no effect."""
        if overruled := [f"{number} is {self.kind(number)}, not {listed}" for number, listed in self._overruled]:
            log.info("%s: by --names, class %s", source, "; ".join(overruled))
        met = set(map(plain, self._values))
        if unused := [label for label in self.said if label not in met]:
            log.warning("%s: --names has %s, but no label here is called so", source, ", ".join(unused))
