"""Makes a node from a backup. All of it is checked, and then unpacked, before anything takes a file's place."""

import contextlib
import itertools
import os
import shutil
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from edge.backup.contents import MANIFEST, SETTINGS, STATE, Manifest, state_files
from edge.backup.named_files import with_string_changed
from edge.errors import InputError
from edge.files.toml import MAX_TOML_BYTES
from edge.node.saved_state import skip_boot_counts, sole_use_of
from edge.node.settings import DEFAULT_SETTINGS, SERVICE_STATE

MAX_FILES = 1000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError)


class Restoration(NamedTuple):
    backup: Path
    stage: str
    settings_path: Path
    settings_text: str
    state: Path
    places: dict[str, Path]  # by the name in the backup

    def in_the_way(self) -> list[Path]:
        """Another node's state counts too, even where the backup has no file of that name."""
        logs = [Path(f"{path}{suffix}") for path in state_files(self.state) for suffix in ("-wal", "-shm")]
        return sorted({path for path in (*self.places.values(), *state_files(self.state), *logs) if path.exists()})


def plan_restoration(backup: Path, folder: Path | None) -> Restoration:
    """Reads the whole backup, and changes nothing. With no `folder`, the files go where the service has them."""
    try:
        with zipfile.ZipFile(backup) as archive:
            manifest = _checked_manifest(archive)
            text = _read_small(archive, f"{SETTINGS}/{manifest.settings}").decode("utf-8-sig")
            state_name = str(tomllib.loads(text).get("state", ""))
    except InputError as error:
        raise InputError(f"{backup}: {error}") from None
    except _DAMAGE:
        raise InputError(f"{backup}: not a whole backup; it is cut off or damaged. Nothing was changed") from None
    settings_path = folder.absolute() / manifest.settings if folder else DEFAULT_SETTINGS
    state = settings_path.parent / (state_name or (f"{settings_path.stem}-state" if folder else SERVICE_STATE))
    if folder and not state.resolve().is_relative_to(folder.resolve()):  # It may be that of a node on this machine.
        state = settings_path.with_name(f"{settings_path.stem}-state")
        text = with_string_changed(text, state_name, state.name, backup, key="state")
    roots = {SETTINGS: settings_path.parent, STATE: state}
    places = {name: roots[name.partition("/")[0]] / name.partition("/")[2] for name in manifest.files}
    places[f"{SETTINGS}/{manifest.settings}"] = settings_path
    return Restoration(backup, manifest.stage, settings_path, text, state, places)


def restore(plan: Restoration) -> list[Path]:
    """Returns the folders that now hold the files which were in the way."""
    with _made_folders(plan), sole_use_of(plan.state), zipfile.ZipFile(plan.backup) as archive:
        partials = {path: path.with_name(f"{path.name}.partial") for path in plan.places.values()}
        try:
            for name, path in plan.places.items():
                with archive.open(name) as source, partials[path].open("wb") as file:
                    if path == plan.settings_path:
                        file.write(plan.settings_text.encode())
                    else:
                        shutil.copyfileobj(source, file)
                    file.flush()
                    os.fsync(file.fileno())
            kept = _set_aside(plan.in_the_way())
            # The settings come last, so that after a power cut no node runs on half of the rest.
            for path in sorted(partials, key=lambda path: path == plan.settings_path):
                partials[path].replace(path)
        finally:
            for partial in partials.values():
                partial.unlink(missing_ok=True)
        skip_boot_counts(plan.state)
        _give_to_folder_owner(plan.state)
    return kept


def _checked_manifest(archive: zipfile.ZipFile) -> Manifest:
    data = _read_small(archive, MANIFEST)
    if (found := msgspec.json.decode(data, type=dict).get("format")) != 1:
        raise InputError(f"has format {found}, and this sawline reads format 1")
    manifest = msgspec.json.decode(data, type=Manifest)
    names = set(manifest.files)
    if len(names) > MAX_FILES:
        raise InputError(f"holds over {MAX_FILES} files")
    for name in names:
        root, *parts = name.split("/")
        plain = parts and all(part not in ("", ".", "..") and not set(part) & set("\\:\0") for part in parts)
        if not plain or root not in (SETTINGS, STATE) or (root == STATE and len(parts) > 1):
            raise InputError(f"holds a file named {name!r}, which would lie outside the node's folders")
        if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:  # So it unpacks to no more than its own size.
            raise InputError("was packed again by another program; use the file that `sawline backup` wrote")
    whole = names == set(archive.namelist()) - {MANIFEST} and f"{SETTINGS}/{manifest.settings}" in names
    if not whole or PurePosixPath(manifest.settings).name != manifest.settings or archive.testzip():
        raise zipfile.BadZipFile
    return manifest


def _read_small(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_TOML_BYTES:
        raise zipfile.BadZipFile
    return archive.read(name)


@contextlib.contextmanager
def _made_folders(plan: Restoration) -> Iterator[None]:
    """If the restoration fails, those that were made for it go again."""
    needed = {folder for path in (*plan.places.values(), plan.state / "any") for folder in path.parents}
    made = sorted(folder for folder in needed if not folder.exists())
    try:
        for folder in made:
            folder.mkdir()
        yield
    except BaseException:
        for folder in reversed(made):
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def _set_aside(paths: list[Path]) -> list[Path]:
    kept: dict[Path, Path] = {}
    for path in paths:
        if path.parent not in kept:
            names = (path.with_name(f"before-restore-{number}") for number in itertools.count(1))
            kept[path.parent] = next(name for name in names if not name.exists())
            kept[path.parent].mkdir()
        path.rename(kept[path.parent] / path.name)
    return list(kept.values())


def _give_to_folder_owner(state: Path) -> None:
    """The service must be able to write what root has restored. If root owns the folder, systemd hands it over."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        owner = state.stat()
        for path in state_files(state):
            os.chown(path, owner.st_uid, owner.st_gid)
            path.chmod(0o640)
