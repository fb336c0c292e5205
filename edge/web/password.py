"""The page's password. Only a salted hash is stored, in a file that no backup takes and only the service reads."""

import hashlib
import hmac
import os
import secrets
import unicodedata
from pathlib import Path

from edge.errors import InputError
from edge.files.saving import replacing

FILE_NAME = "page-password"
LEAST_LENGTH, MOST_LENGTH = 8, 200
_FORMAT = "1"


def set_password(state: Path, password: str) -> None:
    if not LEAST_LENGTH <= len(password) <= MOST_LENGTH:
        raise InputError(f"a password needs from {LEAST_LENGTH} to {MOST_LENGTH} characters")
    state.mkdir(parents=True, exist_ok=True)
    with replacing(state / FILE_NAME) as file:
        os.chmod(file.name, 0o600)  # noqa: PTH101 - It is an open file's name.
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            os.fchown(file.fileno(), state.stat().st_uid, state.stat().st_gid)
        file.write(_line(password, secrets.token_hex(16)))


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
