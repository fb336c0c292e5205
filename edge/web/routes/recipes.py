"""Choosing a recipe, and its prices."""

from msgspec import Struct
from msgspec.structs import asdict

from edge.cutting.products import Price
from edge.cutting.sizes import Amount
from edge.node.page.messages import Subject
from edge.node.page.saved_edits import RECIPE, PriceList, price_list, with_prices
from edge.recipe import Recipe
from edge.web.calls import Call, not_found, route
from edge.web.change_log import ask_node
from edge.web.preview import Setup, preview
from edge.web.status import recipe_heading


class _Choice(Struct):
    name: str


class _NewPrices(Struct, forbid_unknown_fields=True):
    grades: dict[str, Amount] = {}
    prices: tuple[Price, ...] | None = None
    version: str = ""


def named_recipe(call: Call) -> Recipe:
    if not (found := [recipe for recipe in call.site.node.view.recipes if recipe.name == call.path["name"]]):
        raise not_found("recipe")
    return found[0]


def _recipes(call: Call) -> object:
    view = call.site.node.view
    return {
        "recipes": [
            recipe_heading(view, index)
            | {"in_use": index == view.recipe, "taught_id": view.taught.get(recipe.name, "")}
            | {"price_per": recipe.price_per}
            | asdict(price_list(recipe))
            for index, recipe in enumerate(view.recipes)
        ]
    }


def _choose(call: Call) -> object:
    return ask_node(call, RECIPE, call.json(_Choice).name)


def _priced(recipe: Recipe, new: _NewPrices) -> Recipe:
    return with_prices(recipe, PriceList(grades=new.grades, prices=recipe.prices if new.prices is None else new.prices))


def _preview_prices(call: Call) -> object:
    recipe, orders = named_recipe(call), call.site.node.view.order_list
    return preview(call.site, Setup(recipe, orders), Setup(_priced(recipe, call.json(_NewPrices)), orders))


def _change_prices(call: Call) -> object:
    recipe, new = named_recipe(call), call.json(_NewPrices)
    prices = price_list(_priced(recipe, new))
    return ask_node(call, Subject("prices", recipe.name), prices, new.version or recipe.version)


ROUTES = (
    route("GET", "/recipes", _recipes),
    route("PUT", "/recipe", _choose),
    route("POST", "/recipes/{name}/prices/preview", _preview_prices),
    route("PUT", "/recipes/{name}/prices", _change_prices),
)
