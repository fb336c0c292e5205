"""The `[journal]` table of a node's settings."""

from typing import Annotated

from msgspec import Meta

from edge.files.toml import Table


class JournalSettings(Table, frozen=True, kw_only=True):
    limit_mb: Annotated[float, Meta(ge=1, le=10_000_000)] = 2000
    working_pictures: bool = True
