"""The HTML templates, and how a page is saved. Every value is escaped, and no page needs another file."""

import base64
import functools
import zlib
from pathlib import Path
from typing import Any

import jinja2

from edge.files.saving import replacing
from edge.journal.picture import PagePicture
from edge.kinds import KINDS
from edge.reports.words import clock_time, explain, face_name, spaced

_KIND_COLOURS = {name: kind.colour for name, kind in KINDS.items()}
_GRADE_COLOURS = {"A": "#1a7f4b", "B": "#1f6fb5", "C": "#a8650a", "D": "#7a5c99", "reject": "#686358"}


def _colour(known: dict[str, str], lightness: int, name: str) -> str:
    return known.get(name) or f"hsl({zlib.crc32(name.encode()) % 360} 75% {lightness}%)"


@functools.cache
def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["PagePicture"] = PagePicture
    environment.filters.update(
        spaced=spaced,
        clock_time=clock_time,
        explain=explain,
        face_name=face_name,
        kind_colour=functools.partial(_colour, _KIND_COLOURS, 65),
        grade_colour=functools.partial(_colour, _GRADE_COLOURS, 28),
        data_url=lambda jpeg: "data:image/jpeg;base64," + base64.b64encode(jpeg).decode(),
        figure=lambda number, places=0: f"{number:,.{places}f}".replace(",", "\N{NARROW NO-BREAK SPACE}"),
        short=lambda number: f"{round(number, 2):g}",
    )
    return environment


def write_page(path: Path, name: str, **values: Any) -> None:
    with replacing(path) as file:
        file.writelines(template(name).generate(**values))
