"""The `[page]` table of a node's settings."""

from typing import Annotated

from msgspec import Meta

from edge.files.toml import Table


class PageSettings(Table, frozen=True, kw_only=True):
    enabled: bool = True
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    names: tuple[str, ...] = ()  # host names that it may be opened by, beside those that only a local network has
    choose_recipe: bool = False  # on a node whose controller leaves that to people
