"""The settings of the journal and the live page, and what a node tells that page."""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta

from edge.files.toml import Table


class JournalSettings(Table, frozen=True, kw_only=True):
    limit_mb: Annotated[float, Meta(ge=1, le=10_000_000)] = 2000


class PageSettings(Table, frozen=True, kw_only=True):
    enabled: bool = True
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080


class NodeView(NamedTuple):
    name: str
    state: str
    recipe: str
    alarms: Sequence[str]
    counters: Mapping[str, int | float | str]
