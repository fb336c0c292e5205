"""What has been changed on the page. It lies over the mill's own files, which the service may not write.

The later edit wins: each of the page's remembers what it covers, and ends when someone edits that.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from edge.cutting.mistakes import mistakes
from edge.cutting.products import Order, Price
from edge.cutting.sizes import Amount
from edge.errors import InputError
from edge.files.saving import replacing
from edge.files.shipped import TABLES
from edge.files.toml import Table, parse_toml
from edge.node.page.messages import PageEdit, PageEdits, Subject
from edge.node.page.taught import load_kept
from edge.node.settings import NodeSettings, fitted_to_saw
from edge.recipe import Recipe

FILE_NAME = "page-edits.json"
RECIPE, ORDERS, BATCH = Subject("recipe"), Subject("orders"), Subject("batch")


class PriceList(Table, frozen=True, kw_only=True):
    grades: dict[str, Amount]
    prices: tuple[Price, ...]


class _File(msgspec.Struct, frozen=True):
    format: Literal[1]
    edits: list[tuple[Subject, PageEdit]]


class FromFiles(NamedTuple):
    recipes: tuple[Recipe, ...]
    orders: tuple[Order, ...]
    digests: tuple[str, ...]  # of each recipe's own files


class InForce(NamedTuple):
    recipes: tuple[Recipe, ...]
    orders: tuple[Order, ...]
    edits: PageEdits  # those that still hold


def read_edits(state: Path) -> PageEdits:
    try:
        return dict(msgspec.json.decode((state / FILE_NAME).read_bytes(), type=_File).edits)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise unreadable(state, error) from None


def unreadable(state: Path, cause: object) -> InputError:
    return InputError(
        f"{state / FILE_NAME} cannot be read ({cause}), so the recipe, prices and orders from the page are not known; "
        "delete it, start the node, and make those changes again before you cut"
    )


def save_edits(state: Path, edits: PageEdits) -> None:
    with replacing(state / FILE_NAME) as file:
        file.write(msgspec.json.encode(_File(1, list(edits.items()))).decode())


def lay_over(files: FromFiles, edits: PageEdits, settings: NodeSettings) -> InForce:
    held: dict[Subject, PageEdit] = {}

    def value_of(subject: Subject, covered: object) -> Any:
        edit = edits.get(subject)
        if edit and edit.covers in (None, covers := digest(covered)):
            held[subject] = PageEdit(edit.value, covers)
            return edit.value
        return None

    recipes = []
    for recipe, own_files in zip(files.recipes, files.digests, strict=True):
        if taught_id := value_of(Subject("taught", recipe.name), own_files):
            recipe = taught_in_place_of(recipe, taught_id, settings)
        if prices := value_of(Subject("prices", recipe.name), _own_prices(recipe)):
            recipe = with_prices(recipe, msgspec.convert(prices, PriceList))
        recipes.append(recipe)
    value_of(RECIPE, [recipe.name for recipe in recipes])
    value_of(BATCH, None)
    orders = value_of(ORDERS, files.orders)
    return InForce(tuple(recipes), files.orders if orders is None else msgspec.convert(orders, tuple[Order, ...]), held)


def as_it_would_load(recipe: Recipe, taught_id: str, edits: PageEdits, settings: NodeSettings) -> Recipe:
    """A taught recipe, with the page's prices if those would still hold."""
    taught, edit = taught_in_place_of(recipe, taught_id, settings), edits.get(Subject("prices", recipe.name))
    holds = edit and edit.covers == digest(_own_prices(taught))
    return with_prices(taught, msgspec.convert(edit.value, PriceList)) if edit and holds else taught


def _own_prices(recipe: Recipe) -> object:
    return recipe.price_per, price_list(recipe)


def price_list(recipe: Recipe) -> PriceList:
    return PriceList(grades=recipe.grades, prices=recipe.prices)


def with_prices(recipe: Recipe, new: PriceList) -> Recipe:
    if unknown := new.grades.keys() - recipe.grades.keys():
        raise InputError(f"there is no grade {min(unknown)[:60]!r}; the grades are {', '.join(recipe.grades)}")
    new = replace(new, grades=recipe.grades | new.grades)
    if new == price_list(recipe):
        return recipe
    changed: dict[str, Any] = asdict(new) | {"version": digest((recipe.version, new))}
    try:
        priced = Recipe(**asdict(recipe) | changed)
    except ValueError as error:
        raise InputError(error) from None
    if mistake := next(mistakes(priced), None):
        raise InputError(mistake)
    return priced


def taught_in_place_of(recipe: Recipe, taught_id: str, settings: NodeSettings) -> Recipe:
    """It takes the old one's name, by which the controller and the saved state know it."""
    taught = fitted_to_saw(load_kept(Path(settings.state), taught_id), settings)
    if settings.gates or not settings.alone:
        fixed = {"grades": list(taught.grades) == list(recipe.grades), "bins": taught.bins == recipe.bins}
        if different := [what for what, same in (fixed | {"[saw]": taught.saw == recipe.saw}).items() if not same]:
            raise InputError(
                f"the line's machines rely on the {' and '.join(different)} of {recipe.name}, and {taught.name} has "
                f"others; teach it with --recipe {recipe.files[0].name}"
            )
    return replace(taught, name=recipe.name)


def own_files_digests(recipes: Sequence[Recipe]) -> tuple[str, ...]:
    """They follow neither comments nor shipped tables, so an upgrade does not end an edit."""

    def contents(path: Path) -> object:
        return parse_toml(path) if path.suffix == ".toml" else hashlib.sha256(path.read_bytes()).hexdigest()

    shipped = TABLES.resolve()
    own = ([path for path in recipe.files if not path.resolve().is_relative_to(shipped)] for recipe in recipes)
    return tuple(digest([contents(path) for path in paths]) for paths in own)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:8]
