"""The one check of the format number that every stored file carries."""

from pathlib import Path

from edge.errors import InputError


def check_version(path: Path, what: str, found: int, newest: int) -> None:
    """Every earlier format stays readable, so only one from a later release is refused."""
    if not 1 <= found <= newest:
        raise InputError(f"{path}: {what} format {found}, and this sawline reads up to format {newest}; update sawline")
