"""Taught recipes: sending one, trying it, loading it and going back."""

import contextlib
from typing import Any

from msgspec import Struct

from edge.cutting.rules import Rules
from edge.errors import InputError
from edge.node.page import taught
from edge.node.page.messages import Change, NotNow, Subject
from edge.node.page.saved_edits import as_it_would_load
from edge.recipe import Recipe
from edge.web import change_log
from edge.web.calls import Call, route
from edge.web.preview import Setup, preview
from edge.web.routes.recipes import named_recipe
from edge.web.site import Site

MOST_KEPT = 20


class _Which(Struct):
    id: str


def _described(site: Site, taught_id: str) -> dict[str, Any]:
    recipe, time_s = taught.load_kept(site.state, taught_id), taught.kept_file(site.state, taught_id).stat().st_mtime
    names = {"grades": list(recipe.grades), "kinds": list(recipe.detect)}
    return {"id": taught_id, "name": recipe.name, "time_s": time_s, **names}


def _kept(call: Call) -> object:
    described = []
    for taught_id in taught.kept_ids(call.site.state):
        with contextlib.suppress(InputError):  # A damaged one must not hide the rest.
            described.append(_described(call.site, taught_id))
    return {"taught": described}


def _upload(call: Call) -> object:
    site = call.site
    with site.planning, taught.uploaded_recipe(call.query.get("name", "recipe.zip"), call.body) as recipe:
        _try_out(recipe)
        known, taught_id = taught.kept_ids(site.state), taught.keep(recipe, site.state)
        if taught_id not in known:
            change_log.write(call, Subject("upload", taught_id), f"Sent the taught recipe {recipe.name}.", False, True)
        for old in taught.kept_ids(site.state)[MOST_KEPT:]:
            if old not in (taught_id, *site.node.view.taught.values()):
                taught.forget(site.state, old)
        return _described(site, taught_id)


def _try_out(recipe: Recipe) -> None:
    """Here, so that tables which could crash a process never reach the node's."""
    from edge.vision.evidence import PIXEL_MM  # These load numba, which most pages never need.
    from edge.vision.inspector import Inspector

    Inspector(PIXEL_MM, 1, recipe).warm_up()


def undo_upload(call: Call, change: Change) -> object:
    site, taught_id = call.site, change.subject.name
    if taught_id in site.node.view.taught.values():
        raise NotNow("That taught recipe is loaded. Go back from it first.")
    taught.forget(site.state, taught_id)
    return change_log.write(call, change.subject, "Removed a taught recipe that had been sent.", True, False, change.id)


def _preview(call: Call) -> object:
    from edge.reports.reinspection import Reinspector

    site, recipe = call.site, named_recipe(call)
    view = site.node.view
    new, orders = as_it_would_load(recipe, call.json(_Which).id, view.from_page, site.settings), view.order_list
    tried = preview(site, Setup(recipe, orders), Setup(new, orders), Reinspector(site.state, new).record_of)
    return tried | {"note": f"{_other_rules(recipe, new)} {tried['note']}".strip()}


def _other_rules(old: Rules, new: Rules) -> str:
    """Teaching changes only detectors, so other rules often mean that it started from the wrong recipe."""
    keys = ", ".join(key for key in Rules.__struct_fields__ if getattr(old, key) != getattr(new, key))
    return keys and f"This recipe also has other rules for cutting: {keys}. Load it only if you want those too."


def _load(call: Call) -> object:
    return change_log.ask_node(call, Subject("taught", named_recipe(call).name), call.json(_Which).id or None)


ROUTES = (
    route("GET", "/taught", _kept),
    route("POST", "/taught", _upload, body_type="application/zip", max_bytes=taught.MAX_BYTES),
    route("POST", "/recipes/{name}/taught/preview", _preview),
    route("PUT", "/recipes/{name}/taught", _load),
)
