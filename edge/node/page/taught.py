"""Taught recipes that were sent to the page. Each is kept as one ZIP file in the state folder, so a backup holds it.

No name in an archive is ever used as a path, and a recipe may name only files beside it or shipped ones.
"""

import contextlib
import hashlib
import io
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from edge.errors import InputError
from edge.files.saving import replacing
from edge.files.toml import parse_toml
from edge.recipe import Recipe, load_recipe

SUFFIX = ".recipe"
MAX_BYTES = 20_000_000  # packed, and unpacked too
MAX_FILES = 200
_PLAIN_NAME = re.compile(
    r"(?!\.)[^/\\:\x00-\x1f\x7f-\x9f]{1,63}"
)  # In any letters, that fits a file system's 255 bytes.
_ID = re.compile(r"[0-9a-f]{16}")
_ENTRY_MARK = b"PK\x01\x02"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError)


@contextlib.contextmanager
def uploaded_recipe(name: str, data: bytes) -> Iterator[Recipe]:
    """The recipe in an upload, whose files last as long as the context."""
    if not _PLAIN_NAME.fullmatch(name):
        raise InputError("give the file's name alone, with no folder, in up to 63 letters")
    files = _files_in(data)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        try:
            _write(files, folder)
            yield load_recipe(_main_recipe(folder, PurePosixPath(name).stem))
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from None


def keep(recipe: Recipe, state: Path) -> str:
    """Stores the files that an uploaded recipe uses, its own first. Returns its id."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in dict.fromkeys(recipe.files):
            if path.parent == recipe.folder:
                archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
    taught_id = hashlib.sha256(packed.getvalue()).hexdigest()[:16]
    with replacing(state / f"{taught_id}{SUFFIX}") as file:
        file.buffer.write(packed.getvalue())
    return taught_id


def kept_ids(state: Path) -> list[str]:
    """Newest first."""
    paths = sorted(state.glob(f"*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
    return [path.stem for path in paths if _ID.fullmatch(path.stem)]


def kept_file(state: Path, taught_id: str) -> Path:
    if not _ID.fullmatch(taught_id) or not (path := state / f"{taught_id}{SUFFIX}").is_file():
        raise InputError("that taught recipe is not on this node; send it again")
    return path


def load_kept(state: Path, taught_id: str) -> Recipe:
    """Unpacks what is missing or damaged. The node and the page may both do so at once."""
    files, folder = _files_in(kept_file(state, taught_id).read_bytes()), state / "taught" / taught_id
    if not files:
        raise InputError("that taught recipe is empty; send it again")
    if stale := {name: data for name, data in files.items() if not _holds(folder / name, data)}:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _write(stale, Path(scratch))
            for name in stale:
                Path(scratch, name).replace(folder / name)
    return load_recipe(folder / next(iter(files)))


def forget(state: Path, taught_id: str) -> None:
    kept_file(state, taught_id).unlink()
    shutil.rmtree(state / "taught" / taught_id, ignore_errors=True)


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).write_bytes(data)


def _files_in(data: bytes) -> dict[str, bytes]:
    """Those in the folder of the topmost recipe, by their bare names."""
    if data.count(_ENTRY_MARK) > MAX_FILES:  # Before the list of files is read, which takes far more memory.
        raise InputError(f"the ZIP file holds over {MAX_FILES} files")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {}
            for name, entry in _wanted_entries(archive.infolist()).items():
                with archive.open(entry) as file:
                    files[name] = file.read(entry.file_size + 1)  # A plain read would unpack all that is there.
            return files
    except InputError:
        raise
    except _DAMAGE:
        raise InputError("this is not a ZIP file, or it is damaged or has a password") from None


def _wanted_entries(entries: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    files = []
    for entry in entries:
        path, shown = PurePosixPath(entry.orig_filename.replace("\\", "/")), ascii(entry.orig_filename[:100])
        if path.is_absolute() or ".." in path.parts or ":" in str(path):
            raise InputError(f"the ZIP file holds {shown}, which would lie outside its folder")
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise InputError(f"the ZIP file holds {shown}, which is a link or a device")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack with no limit.
            raise InputError("the ZIP file is packed in an unusual way; use the method Deflate")
        if not entry.is_dir() and not path.name.startswith("."):  # A Mac adds hidden twins.
            files.append((path, entry))
    folders = sorted({path.parent for path, _ in files if path.suffix == ".toml"}, key=lambda path: len(path.parts))
    if not folders:
        raise InputError("the ZIP file holds no recipe; pack the folder that `sawline teach` made")
    if not all(folder.is_relative_to(folders[0]) for folder in folders):
        raise InputError("the ZIP file holds recipes in several folders; pack only one")
    wanted: dict[str, zipfile.ZipInfo] = {}
    for path, entry in files:
        if path.parent != folders[0]:
            continue
        if not _PLAIN_NAME.fullmatch(path.name) or wanted.setdefault(path.name, entry) is not entry:
            raise InputError(f"the ZIP file holds {path.name[:100]!a} twice, or that name is too long")
    if sum(entry.file_size for entry in wanted.values()) > MAX_BYTES:
        raise InputError(f"the ZIP file unpacks to more than the limit of {MAX_BYTES / 1e6:g} MB")
    return wanted


def _main_recipe(folder: Path, upload_stem: str) -> Path:
    """The one that no other extends. Every one is checked before any file that it names is opened."""
    recipes = {path: parse_toml(path) for path in sorted(folder.iterdir()) if path.suffix == ".toml"}
    for path, tables in recipes.items():
        parent = tables.get("extends", "")
        for name in _strings([parent, tables.get("detect")]):
            if name and not _PLAIN_NAME.fullmatch(name.removeprefix("shipped:")):
                raise InputError(f"{path}: it names {name[:100]!a}, and may name only a file in its own folder")
        if parent and (folder / str(parent)).exists() and folder / str(parent) not in recipes:
            raise InputError(f"{path}: extends: the name of a recipe must end in .toml")
    extended = [tables.get("extends") for tables in recipes.values()]
    tops = [path for path in recipes if path.name not in extended] or list(recipes)
    if len(tops) > 1 and not (tops := [path for path in tops if path.stem == upload_stem]):
        raise InputError("the ZIP file holds several recipes; give it the name of the one to use")
    return tops[0]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
