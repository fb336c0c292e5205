"""Who may make changes.

A token travels in a header and not in a cookie, so a browser never adds it to another site's request.
"""

import hashlib
import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException

from edge.web import password

TOKEN_S = 12 * 3600
MAX_TOKENS = 200
GUESSING_S = 300  # Wrong passwords are counted over this time,
GUESSES_BY_ONE, GUESSES_BY_ALL = 5, 50  # and there may be this many.
_NOT_SET = "No password has been set, so nothing can be changed here. On the node, run: sudo sawline password"

log = logging.getLogger(__name__)


class Access:
    def __init__(self, state: Path, needs_password: bool, clock_s: Callable[[], float] = time.monotonic) -> None:
        """Once a password is set, it is needed whatever `needs_password` says."""
        self._state, self._needs_password, self._clock_s = state, needs_password, clock_s
        self._lock = threading.Lock()  # One password is tried at a time, so that guesses cannot outrun their count.
        self._tokens: dict[bytes, tuple[float, str]] = {}  # by digest: when each ends, and the hash that it was for
        self._wrong: deque[tuple[float, str]] = deque(maxlen=GUESSES_BY_ALL)  # when, and who

    def describe(self, token: str) -> dict[str, object]:
        stored = password.stored_hash(self._state)
        signed_in = self._holds(token, stored)
        refusal = self._refusal(stored, signed_in)
        return {
            "needs_password": stored is not None,
            "signed_in": signed_in,
            "may_change": not refusal,
            "why_not": refusal.detail if refusal else "",
        }

    def require(self, token: str) -> None:
        stored = password.stored_hash(self._state)
        if refusal := self._refusal(stored, self._holds(token, stored)):
            raise refusal

    def sign_in(self, who: str, typed: str) -> str:
        if (stored := password.stored_hash(self._state)) is None:
            raise HTTPException(HTTPStatus.FORBIDDEN, _NOT_SET if self._needs_password else "No password is needed.")
        with self._lock:
            recent = [other for at_s, other in self._wrong if self._clock_s() - at_s < GUESSING_S]
            if recent.count(who) >= GUESSES_BY_ONE or len(recent) >= GUESSES_BY_ALL:
                words = f"Too many wrong passwords were tried. Wait {GUESSING_S // 60} minutes."
                raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, words, {"Retry-After": str(GUESSING_S)})
            if not password.matches(typed, stored):
                self._wrong.append((self._clock_s(), who))
                log.warning("a wrong password for the page came from %s", who)
                raise HTTPException(HTTPStatus.UNAUTHORIZED, "That is not the password.")
            token = secrets.token_urlsafe(32)
            self._tokens[_digest(token)] = self._clock_s() + TOKEN_S, stored
            if len(self._tokens) > MAX_TOKENS:
                del self._tokens[next(iter(self._tokens))]
        return token

    def sign_out(self, token: str) -> None:
        with self._lock:
            self._tokens.pop(_digest(token), None)

    def _holds(self, token: str, stored: str | None) -> bool:
        ends_s, its_hash = self._tokens.get(_digest(token), (None, ""))
        return ends_s is not None and self._clock_s() < ends_s and its_hash == stored

    def _refusal(self, stored: str | None, signed_in: bool) -> HTTPException | None:
        if stored is None:
            return HTTPException(HTTPStatus.FORBIDDEN, _NOT_SET) if self._needs_password else None
        words = "Give the password to make changes."
        return None if signed_in else HTTPException(HTTPStatus.UNAUTHORIZED, words, {"WWW-Authenticate": "Bearer"})


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
