"""The one file that makes a node a sorting stage. See docs/reference/settings.md."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from edge.errors import InputError
from edge.files.toml import read_toml
from edge.journal.settings import JournalSettings
from edge.machines.settings import MachineSettings
from edge.scan.settings import BeltSettings, CameraSettings
from edge.web.settings import PageSettings
from firmware_io.protocol.modbus.tcp import TcpSettings
from firmware_io.serial_link import PortSettings

if TYPE_CHECKING:
    from edge.recipe import Recipe

DEFAULT_SETTINGS = Path("/boot/firmware/sawline.toml")
SERVICE_STATE = "/var/lib/sawline"

HandOverKind = Literal["none", "opposite_face", "end_face"]


class NodeSettings(MachineSettings, frozen=True, kw_only=True):
    stage: Annotated[str, Meta(min_length=1, max_length=32)]
    recipes: Annotated[tuple[str, ...], Meta(min_length=1, max_length=32)] = ("softwood",)
    orders: str = ""  # a CSV file
    view: Literal["face", "end"] = "face"
    hand_over: HandOverKind = "none"  # what another node must have seen of each board
    deadline_mm: Annotated[float, Meta(ge=300, le=200_000)] = 1500.0  # of belt, after the trailing end
    match_mm: Annotated[float, Meta(ge=10, le=1000)] = 100.0  # between an announced and a seen leading end
    zero: Literal["leading", "trailing"] = "leading"
    silence_s: Annotated[float, Meta(ge=0.1, le=3600)] = 2.0
    threads: Annotated[int, Meta(ge=1, le=64)] = 2
    state: str = ""  # a folder
    camera: CameraSettings
    belt: BeltSettings
    controller: PortSettings | None = None
    trimmer: PortSettings | None = None
    modbus_tcp: TcpSettings | None = None
    journal: JournalSettings = JournalSettings()
    page: PageSettings = PageSettings()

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

    @property
    def alone(self) -> bool:
        """With no controller, the node numbers the boards itself."""
        return not (self.controller or self.modbus_tcp)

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
    settings = read_toml(path, NodeSettings)
    folder, camera = path.absolute().parent, settings.camera
    if camera.calibration:
        camera = replace(camera, calibration=str(folder / camera.calibration))
    if not camera.is_csi:
        camera = replace(camera, source=str(folder / camera.source))
    state = folder / (settings.state or os.environ.get("STATE_DIRECTORY") or f"{path.stem}-state")
    recipes = tuple(str(folder / name) if Path(name).stem != name else name for name in settings.recipes)
    orders = settings.orders and str(folder / settings.orders)
    pusher = settings.pusher and replace(settings.pusher, calibration=str(folder / settings.pusher.calibration))
    return replace(settings, camera=camera, state=str(state), recipes=recipes, orders=orders, pusher=pusher)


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
