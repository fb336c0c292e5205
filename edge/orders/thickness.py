"""Where all boards have one stated thickness, or none: whether a recipe and the orders can work with that."""

from collections.abc import Sequence

from edge.cutting.products import Order
from edge.cutting.rules import Rules
from edge.cutting.sizes import Section
from edge.errors import InputError


def check_thickness(thickness_mm: float | None, key: str, recipes: Sequence[Rules], orders: Sequence[Order]) -> None:
    """`key` is the option or setting that gives it."""
    for rules in recipes:
        if thickness_mm and not rules.sizes.include(Section(0, thickness_mm)):
            listed = ", ".join(f"{mm:g}" for mm in rules.sizes.thickness_mm)
            raise InputError(f"{key} {thickness_mm:g} is none of the recipe's sizes: {listed}")
        if not thickness_mm and rules.needs_thickness():
            raise InputError(f"the recipe has prices, limits or bins that depend on thickness: give {key}")
    if not thickness_mm and (needing := [order.name for order in orders if order.thickness_mm]):
        raise InputError(f"order {needing[0]!r} is for one thickness: give {key}")
