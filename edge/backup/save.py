"""Makes a backup. The node may be running."""

import os
import tempfile
import zipfile
from pathlib import Path

import msgspec

from edge.backup.contents import MANIFEST, SETTINGS, STATE, Manifest, state_files
from edge.backup.named_files import named_files
from edge.journal.store import copy_journal
from edge.node.settings import load_as_the_service


def save_backup(settings_path: Path, target: Path) -> Manifest:
    """`target` appears only when it is whole."""
    settings = load_as_the_service(settings_path)
    files = named_files(settings_path, [Path(settings.pusher.calibration)] if settings.pusher else [])
    with tempfile.TemporaryDirectory(".partial", target.name, target.parent) as scratch:
        partial, snapshot = Path(scratch, "backup"), Path(scratch, "journal")
        with partial.open("wb") as file:
            # Not compressed: nearly all of it is JPEG pictures.
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                for place, data in sorted(files.items()):
                    archive.writestr(zipfile.ZipInfo(f"{SETTINGS}/{place}"), data)
                for path in state_files(Path(settings.state)):
                    if path.suffix == ".sqlite":
                        copy_journal(path, snapshot)
                    archive.write(snapshot if path.suffix == ".sqlite" else path, f"{STATE}/{path.name}")
                manifest = Manifest(stage=settings.stage, settings=settings_path.name, files=tuple(archive.namelist()))
                archive.writestr(zipfile.ZipInfo(MANIFEST), msgspec.json.encode(manifest))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    return manifest
