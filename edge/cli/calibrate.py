"""`sawline calibrate`: see docs/guides/commissioning.md for the steps."""

import argparse
import contextlib
from pathlib import Path

import cv2
import msgspec
from msgspec.structs import replace

from edge.board import Face
from edge.cli import options
from edge.commission.calibrate import target
from edge.commission.calibrate.camera import CalibrationPictures, NamedPicture, calibrate, describe
from edge.commission.calibrate.offsets import OffsetGauge
from edge.commission.calibrate.pusher import TOLERANCE, PusherSetUp, set_up_real_pusher
from edge.commission.calibrate.travel import MAX_ERROR_MM, TravelGauge
from edge.commission.watch import NO_BELT, watch
from edge.errors import InputError
from edge.files.saving import check_target, replacing
from edge.images import list_images, read_image
from edge.machines.saw_station import open_pusher
from edge.node.settings import DEFAULT_SETTINGS, NodeSettings, load_settings
from edge.scan.belt import make_belt
from edge.scan.faces.scanner import belt_at
from edge.scan.optics.calibration import Calibration
from edge.scan.optics.correction import load_optics
from edge.scan.sensors import Sensors
from edge.scan.settings import CameraSettings

_BOARD_WAIT_S = 120
_SETTLING_S = 0.5  # A USB camera's first frames may still have its old exposure.
_MIN_BOARD_MM = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")

    def step(name: str, action: object, summary: str, settings: bool = True) -> argparse.ArgumentParser:
        added = steps.add_parser(name, help=summary, description=summary)
        added.set_defaults(step=action)
        if settings:
            added.add_argument(
                "--settings", type=Path, metavar="FILE", help=f"the node's (default: {DEFAULT_SETTINGS})"
            )
        return added

    step("target", _target, "write the target, to print", settings=False).add_argument(
        "file", type=Path, metavar="FILE.svg"
    )
    snap = step("snap", _snap, "take one picture with the node's camera")
    snap.add_argument("file", type=Path, metavar="FILE.png")

    camera = step("camera", _camera, "find scale, skew, lens, flat field and white balance from pictures")
    camera.add_argument(
        "--moved",
        type=Path,
        nargs=2,
        required=True,
        metavar=("BEFORE", "AFTER"),
        help="the target on the belt, before and after running it forward a little",
    )
    many = {"type": Path, "nargs": "+", "metavar": "PATH"}
    camera.add_argument("--elsewhere", **many, default=[], help="the target on the belt at the sides of a wide view")  # type: ignore[arg-type]
    camera.add_argument("--raised", **many, required=True, help="the target on a thick board")  # type: ignore[arg-type]
    camera.add_argument("--raised-mm", type=options.number, required=True, metavar="MM", help="that board's thickness")
    camera.add_argument("--white", **many, required=True, help="white paper; together the pictures cover the view")  # type: ignore[arg-type]
    camera.add_argument(
        "--tag", type=Path, metavar="PATH", help="the empty belt with the reference tag fixed beside it"
    )
    camera.add_argument(
        "--square-mm",
        type=options.number,
        default=target.SQUARE_MM,
        metavar="MM",
        help="a square as printed (default: %(default)g)",
    )
    camera.add_argument(
        "--out", type=Path, metavar="FILE.json", help="default: the settings' calibration, or calibration.json"
    )

    step(
        "pusher", _pusher, "find a pusher's units and its distance from the blade, by moves that you measure"
    ).add_argument("--virtual", action="store_true", help="practise on the simulator's pusher; nothing is written")

    passing_steps = (
        step("belt", _belt, "find the belt's travel for a count, or its speed, as one board passes"),
        step("latency", _latency, "find how late the camera stamps its frames, as one board starts from rest"),
    )
    for one_camera in (snap, camera, *passing_steps):
        one_camera.add_argument(
            "--face", type=Face, choices=list(Face), default=Face.TOP, help="whose camera (default: %(default)s)"
        )
    step("offsets", _offsets, "find each camera's place along the belt, as one board passes them all")
    for passing in passing_steps:
        passing.add_argument(
            "--length-mm", type=options.number, required=True, metavar="MM", help="the board's, with square ends"
        )
        passing.add_argument("--thickness-mm", type=options.number, metavar="MM", help="default: the settings'")


def run(args: argparse.Namespace) -> int:
    args.step(args)
    return 0


def _settings_for(args: argparse.Namespace) -> NodeSettings:
    """As if the node had only the camera of `--face`."""
    settings = load_settings(path := args.settings or DEFAULT_SETTINGS)
    if not (camera := settings.cameras.get(args.face)):
        raise InputError(f"{path}: has no section {_section(args.face)}")
    return replace(settings, camera=camera, other_cameras={}, belt=belt_at(args.face, camera, settings.belt))


def _section(face: Face) -> str:
    return "[camera]" if face is Face.TOP else f"[camera.{face}]"


def _target(args: argparse.Namespace) -> None:
    check_target(args.file, ".svg")
    args.file.write_text(target.page_svg(), encoding="utf-8")
    print(f"Wrote {args.file}. Open it in a browser and print it at 100%.")


def _snap(args: argparse.Namespace) -> None:
    check_target(args.file, ".png")
    with contextlib.closing(Sensors(_settings_for(args).camera, NO_BELT)) as sensors:
        sensed = list(watch(sensors, _SETTLING_S))
    frames = [frame for each in sensed for frame in each.frames]
    if not frames:
        raise InputError(f"camera: {sensed[-1].camera_fault or 'no frame came'}")
    args.file.write_bytes(cv2.imencode(".png", frames[-1].pixels)[1].tobytes())
    blue, green, red = cv2.blur(frames[-1].pixels, (15, 15)).max(axis=(0, 1))
    print(f"Wrote {args.file}. Brightest: red {red}, green {green}, blue {blue}.")


def _camera(args: argparse.Namespace) -> None:
    if args.out:
        check_target(args.out, ".json")
    # Pictures can be worked on at a laptop, which has no settings.
    on_node = args.settings or DEFAULT_SETTINGS.exists()
    camera = _settings_for(args).camera if on_node else CameraSettings()

    def read(path: Path) -> NamedPicture:
        return NamedPicture(str(path), read_image(path))

    elsewhere, raised, white = (list(map(read, list_images(p))) for p in (args.elsewhere, args.raised, args.white))
    moved, tag = (read(args.moved[0]), read(args.moved[1])), args.tag and read(args.tag)
    raised_mm = -args.raised_mm if args.face is Face.BOTTOM else args.raised_mm  # That takes it away from its camera.
    found = calibrate(CalibrationPictures(moved, elsewhere, raised, raised_mm, white, tag, args.square_mm), camera)
    out = args.out or Path(camera.calibration or f"calibration{'' if args.face is Face.TOP else f'-{args.face}'}.json")
    try:  # What is written must load again.
        data = msgspec.json.encode(msgspec.json.decode(msgspec.json.encode(found), type=Calibration))
    except msgspec.ValidationError as error:
        raise InputError(f"the result is out of range ({error}); check --square-mm") from None
    with replacing(out) as file:
        file.write(data.decode())
    print(describe(found))
    print(
        f"Wrote {out}."
        + ("" if str(out) == camera.calibration else f" Name it as `calibration` under {_section(args.face)}.")
    )


def _belt(args: argparse.Namespace) -> None:
    settings = _settings_for(args)
    if settings.belt.source == "controller":
        raise InputError('[belt] source = "controller" sends millimetres, so there is nothing to measure')
    found = _pass_board(args, settings).scale(args.length_mm)
    key = "mm_per_count" if settings.belt.source == "encoder" else "speed_mm_s"
    if key == "mm_per_count" and (old := settings.belt.mm_per_count):
        short_mm = args.length_mm * (1 - old / found.mm_per_count)
        print(f"With the settings' mm_per_count, this board measured {args.length_mm - short_mm:.0f} mm.")
        if short_mm > MAX_ERROR_MM:
            print("If that value came from a slower run, the encoder loses counts: use fewer pulses a turn.")
    print(f"Error left: {found.error_mm:.1f} mm over the board. Put this line under [belt]:")
    print(f"{key} = {found.mm_per_count:.6g}")


def _latency(args: argparse.Namespace) -> None:
    settings = _settings_for(args)
    if settings.belt.source != "encoder" or not settings.belt.mm_per_count:
        raise InputError("this needs an encoder and its mm_per_count under [belt]; run `sawline calibrate belt` first")
    settings = replace(settings, camera=replace(settings.camera, latency_ms=0.0))
    found = _pass_board(args, settings).latency(args.length_mm, settings.belt.mm_per_count)
    print(f"Error left: {found.error_mm:.1f} mm over the board. Put this line under {_section(args.face)}:")
    print(f"latency_ms = {max(found.ms, 0):.1f}")


def _pusher(args: argparse.Namespace) -> None:
    settings = load_settings(path := args.settings or DEFAULT_SETTINGS)
    if not (pusher := settings.pusher):
        raise InputError(f"{path}: has no [pusher] section")
    try:
        if args.virtual:
            from edge.simulator.shop.by_hand import SetUpByHand

            virtual = SetUpByHand(pusher)
            machine = open_pusher(pusher, virtual.table.wire.open, TOLERANCE)
            found = PusherSetUp(pusher, machine, virtual.look, virtual.say, virtual.ask).run()
        else:
            found = set_up_real_pusher(settings, pusher)
    except EOFError:
        raise InputError("no length was typed; nothing was written") from None
    units = "mm" if abs(found.mm_per_unit) == 1 else "inches"
    print(f"It counts in {units}, and takes boards up to {found.home_mm:.0f} mm.")
    if not args.virtual:
        with replacing(Path(pusher.calibration)) as file:
            file.write(msgspec.json.encode(found).decode())
        print(f"Wrote {pusher.calibration}.")


def _offsets(args: argparse.Namespace) -> None:
    settings = load_settings(path := args.settings or DEFAULT_SETTINGS)
    if not settings.other_cameras:
        raise InputError(f"{path}: has only one camera, so there is nothing to measure")
    if settings.belt.source == "controller":
        raise InputError('this cannot hear the controller; run the belt at a known speed, with source = "speed"')
    gauge, prompt = OffsetGauge(settings.cameras, settings.belt), "Run one board past all cameras now."
    with contextlib.closing(Sensors(settings.camera, settings.belt, others=settings.other_cameras)) as sensors:
        for sensed in watch(sensors, _BOARD_WAIT_S):
            gauge.look(sensed)
            if sensed.frames and prompt:
                print(prompt, flush=True)
                prompt = ""
            if gauge.done:
                break
    for face, offset_mm in gauge.offsets_mm().items():
        print(f"Put this line under {_section(face)}:\noffset_mm = {offset_mm:.0f}")


def _pass_board(args: argparse.Namespace, settings: NodeSettings) -> TravelGauge:
    """Watch one board pass the camera."""
    if args.length_mm < _MIN_BOARD_MM:
        raise InputError(f"--length-mm: use a board of {_MIN_BOARD_MM} mm or more; the longest that you have is best")
    unscaled = replace(settings.belt, mm_per_count=1.0, speed_mm_s=1.0, photocell="")  # in counts, or in seconds
    gauge = TravelGauge(
        load_optics(settings.camera), (args.face is Face.TOP and args.thickness_mm) or unscaled.thickness_mm
    )
    belt, prompt = make_belt(unscaled), "Run the board past the camera now."
    with contextlib.closing(Sensors(settings.camera, unscaled)) as sensors:
        for sensed in watch(sensors, _BOARD_WAIT_S):
            for reading in sensed.positions:
                belt.add(*reading)
            for frame in sensed.frames:
                gauge.look(frame.pixels, belt.guess(frame.time_ns), belt.speed_mm_s(frame.time_ns))
            if sensed.frames and prompt:
                print(prompt, flush=True)
                prompt = ""
            if gauge.done:
                break
            if fault := sensed.camera_fault or sensed.belt_fault:
                raise InputError(fault)
    return gauge
