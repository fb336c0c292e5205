"""The one file that makes a node a sorting stage. See docs/reference/settings.md."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from edge.board import Face
from edge.errors import InputError
from edge.feed.settings import MqttSettings
from edge.files.toml import check, parse_toml
from edge.journal.settings import JournalSettings
from edge.machines.settings import MachineSettings
from edge.node.page.settings import PageSettings
from edge.reports.shifts import WHOLE_DAYS, Starts
from edge.scan.faces.settings import read_cameras
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.protocol.modbus.tcp import TcpSettings
from firmware_io.serial_link import PortSettings

if TYPE_CHECKING:
    from edge.recipe import Recipe

DEFAULT_SETTINGS = Path("/boot/firmware/sawline.toml")
SERVICE_STATE = "/var/lib/sawline"
_LEAST_DEADLINE_MM = 300

HandOverKind = Literal["none", "opposite_face", "end_face"]


class NodeSettings(MachineSettings, frozen=True, kw_only=True):
    stage: Annotated[str, Meta(min_length=1, max_length=32)]
    recipes: Annotated[tuple[str, ...], Meta(min_length=1, max_length=32)] = ("softwood",)
    orders: str = ""  # a CSV file
    view: Literal["face", "end"] = "face"
    hand_over: HandOverKind = "none"  # what another node must have seen of each board
    deadline_mm: Annotated[float, Meta(ge=_LEAST_DEADLINE_MM, le=200_000)] = 1500.0  # of belt, after the trailing end
    match_mm: Annotated[float, Meta(ge=10, le=1000)] = 100.0  # between an announced and a seen leading end
    zero: Literal["leading", "trailing"] = "leading"
    silence_s: Annotated[float, Meta(ge=0.1, le=3600)] = 2.0
    threads: Annotated[int, Meta(ge=1, le=64)] = 2
    state: str = ""  # a folder
    shifts: Starts = WHOLE_DAYS
    camera: CameraSettings  # the top's
    other_cameras: dict[Face, CameraSettings] = {}  # noqa: RUF012 - msgspec copies it
    belt: BeltSettings
    controller: PortSettings | None = None
    trimmer: PortSettings | None = None
    modbus_tcp: TcpSettings | None = None
    journal: JournalSettings = JournalSettings()
    page: PageSettings = PageSettings()
    mqtt: MqttSettings | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alone and (needs := self._needs_a_controller()):
            raise ValueError(f"{needs} needs a [controller] section that names its port, or [modbus_tcp]")
        if self.pusher and not self.alone:
            raise ValueError("[pusher] is for a node with no [controller] and no [modbus_tcp]")
        if self.controller and self.trimmer and self.controller.port == self.trimmer.port:
            raise ValueError("[trimmer] names the controller's port; leave the table out if they share it")
        if self.view == "end" and (self.camera.mode != "trigger" or self.hand_over != "none"):
            raise ValueError('view = "end" needs mode = "trigger" in [camera], and takes no hand_over')
        if self.view == "end" and self.orders:
            raise ValueError('view = "end" plans no cuts, and takes no orders')
        if self.other_cameras and (mistake := next(self._mistakes_in_cameras(), None)):
            raise ValueError(mistake)

    @property
    def cameras(self) -> dict[Face, CameraSettings]:
        return {Face.TOP: self.camera} | self.other_cameras

    @property
    def alone(self) -> bool:
        """With no controller, the node numbers the boards itself."""
        return not (self.controller or self.modbus_tcp)

    def _mistakes_in_cameras(self) -> Iterator[str]:
        last_mm = max(camera.offset_mm for camera in self.cameras.values())
        for face, camera in self.cameras.items():
            if camera.mode != "stitch":
                yield f'camera.{face}: several cameras need mode = "stitch"'
            if self.belt.photocell and self.belt.photocell_mm + camera.offset_mm < 0:
                yield f"camera.{face}: the photocell must come before every camera; check offset_mm and photocell_mm"
        if not self.alone and self.deadline_mm < last_mm + _LEAST_DEADLINE_MM:
            yield f"deadline_mm must be {last_mm + _LEAST_DEADLINE_MM:g} or more, since it counts from the top camera"
        if any(output and output.at_mm <= last_mm for output in (self.marker, *self.gates)):
            yield "a marker or gate must come after every camera; its at_mm counts from the top camera"

    def _needs_a_controller(self) -> str:
        uses = {
            "[trimmer]": self.trimmer,
            "hand_over": self.hand_over != "none",
            'view = "end"': self.view == "end",
            '[belt] source = "controller"': self.belt.source == "controller",
            'mode = "trigger" with no photocell': self.camera.mode == "trigger" and not self.belt.photocell,
        }
        return next((what for what, used in uses.items() if used), "")


def load_settings(path: Path) -> NodeSettings:
    """Paths in the file count from its own folder, and are made absolute."""
    tables, folder = parse_toml(path), path.absolute().parent
    if "other_cameras" in tables:
        raise InputError(f"{path}: unknown key `other_cameras`")
    others = read_cameras(tables, path)
    cameras = {"camera": others.pop(Face.TOP), "other_cameras": others} if others else {}
    settings = check(tables | cameras, NodeSettings, path)
    state = folder / (settings.state or os.environ.get("STATE_DIRECTORY") or f"{path.stem}-state")
    recipes = tuple(str(folder / name) if Path(name).stem != name else name for name in settings.recipes)
    orders = settings.orders and str(folder / settings.orders)
    pusher = settings.pusher and replace(settings.pusher, calibration=str(folder / settings.pusher.calibration))
    mqtt = settings.mqtt and settings.mqtt.from_folder(folder)
    return replace(settings, state=str(state), recipes=recipes, orders=orders, pusher=pusher, mqtt=mqtt)


def load_as_the_service(path: Path) -> NodeSettings:
    """For a command that is typed on a node, where systemd has not named the state folder."""
    if path.absolute() == DEFAULT_SETTINGS:
        os.environ.setdefault("STATE_DIRECTORY", SERVICE_STATE)
    return load_settings(path)


def fitted_to_saw(recipe: "Recipe", settings: NodeSettings) -> "Recipe":
    """A pusher's kerf and dead end hold for every recipe."""
    pusher = settings.pusher
    return recipe.with_saw("crosscut", kerf_mm=pusher.kerf_mm, dead_end_mm=pusher.dead_end_mm) if pusher else recipe


def load_recipes(settings: NodeSettings) -> list["Recipe"]:
    from edge.recipe import load_recipe  # It loads numba, which reading the settings need not wait for.

    recipes = [fitted_to_saw(load_recipe(name), settings) for name in settings.recipes]
    names = [recipe.name for recipe in recipes]
    if len(set(names)) < len(names):  # A node remembers its recipe by name, and the journal records it so.
        raise InputError(f"recipes: two have the same name: {', '.join(names)}")
    return recipes
