"""The `[mqtt]` table of a node's settings."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from edge.files.toml import Table

_TLS_PORT, _PLAIN_PORT = 8883, 1883


class MqttSettings(Table, frozen=True, kw_only=True):
    host: str
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    tls: bool = True
    ca_file: str = ""  # who may vouch for the broker, in the place of the system's authorities
    user: Annotated[str, Meta(max_length=200)] = ""
    password_file: str = ""  # Settings are copied, backed up and shown to others, so the password is never in them.
    topic: Annotated[str, Meta(max_length=200)] = ""
    wait_for_subscriber: bool = True

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]{1,253}|[\da-fA-F.]*:[\da-fA-F]*:[\da-fA-F:.]*", self.host):
            raise ValueError("host is the broker's name or address alone, with no mqtt://, user or port")
        if self.password_file and not self.user:
            raise ValueError("password_file needs a user")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if re.search(r"[+#]|^\$|/$", self.topic) or not self.topic.isprintable():
            raise ValueError("topic may not hold + or #, begin with $, or end with /")

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (_TLS_PORT if self.tls else _PLAIN_PORT)

    def topic_of(self, stage: str) -> str:
        return self.topic or "sawline/" + re.sub(r"[^\w. -]", "_", stage)

    def from_folder(self, folder: Path) -> "MqttSettings":
        named = {key: str(folder / name) for key in ("ca_file", "password_file") if (name := getattr(self, key))}
        return replace(self, **named)
