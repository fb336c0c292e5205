"""The page's password. Only a salted hash is stored, in a file that no backup takes and only the service reads."""

import hashlib
import hmac
import ipaddress
import os
import secrets
import tempfile
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from edge.errors import InputError

FILE_NAME = "page-password"
LEAST_LENGTH, MOST_LENGTH = 8, 200
_FORMAT = "1"


def is_needed(address: str, names: Sequence[str]) -> bool:
    """Whether a page that listens at `address` can be reached from elsewhere. On loopback, `names` mean a proxy."""
    try:
        return bool(names) or not ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address != "localhost"


def set_password(state: Path, password: str) -> None:
    if not LEAST_LENGTH <= len(password) <= MOST_LENGTH:
        raise InputError(f"a password needs from {LEAST_LENGTH} to {MOST_LENGTH} characters")
    state.mkdir(parents=True, exist_ok=True)
    # Root may run this in the service's folder, so the file is a new one that no link can have taken the place of.
    handle, partial = tempfile.mkstemp(".partial", FILE_NAME, state)
    with os.fdopen(handle, "w", encoding="ascii") as file:
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            os.fchown(handle, state.stat().st_uid, state.stat().st_gid)
        file.write(_line(password, secrets.token_hex(16)))
        file.flush()
        os.fsync(handle)
    Path(partial).replace(state / FILE_NAME)


def stored_hash(state: Path) -> str | None:
    """None if no password is set. A file that cannot be read matches no password."""
    try:
        return (state / FILE_NAME).read_text("ascii")
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError):
        return ""


def matches(password: str, stored: str) -> bool:
    words = stored.split()
    return len(words) == 3 and hmac.compare_digest(_line(password, words[1]), stored)


def _line(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")  # Keyboards differ in how they give å.
    return f"{_FORMAT} {salt} {hashlib.scrypt(typed, salt=salt.encode(), n=2**14, r=8, p=5).hex()}\n"
