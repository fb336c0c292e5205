"""The HTML templates, and how a page is saved. Every value is escaped, and no page needs another file."""

import base64
import functools
from pathlib import Path
from typing import Any

import jinja2

from edge.files.saving import replacing
from edge.reports.verdict import fate_name, verdict
from edge.reports.viewer import board_view, viewer_assets
from edge.reports.viewer.colours import grade_colour, kind_colour
from edge.reports.words import clock_time, explain_waste, spaced


def data_url(jpeg: bytes | None) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode() if jpeg else ""


def _figure(number: float, places: int = 0) -> str:
    return f"{number:z,.{places}f}".replace(",", "\N{NARROW NO-BREAK SPACE}")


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
    environment.globals.update(board_view=board_view, viewer_assets=viewer_assets)
    environment.filters.update(
        spaced=spaced,
        clock_time=clock_time,
        explain_waste=explain_waste,
        fate_name=fate_name,
        verdict=verdict,
        kind_colour=kind_colour,
        grade_colour=grade_colour,
        data_url=data_url,
        figure=_figure,
        short=lambda number: f"{round(number, 2):g}",
    )
    return environment


def write_page(path: Path, name: str, **values: Any) -> None:
    with replacing(path) as file:
        file.writelines(template(name).generate(**values))
