// Choosing the recipe, changing its prices, and loading a taught recipe in its place.
import { html, spaced } from "/viewer/dom.js";
import { read } from "../api.js";
import { change, changesMade, permitted } from "../changing.js";
import { confirmed } from "../dialogs.js";
import { node } from "../node.js";
import { button, empty, fileButton, panel, pill, soft, timeText } from "../parts.js";
import { previewThenChange } from "../preview.js";
import { redrawn, reloaded } from "../updates.js";
import { priceEditor } from "./prices.js";

const notice = (text) => text && html("p.notice", {}, text);

async function use({ name }) {
  if (
    await confirmed(`Use ${name}?`, "Boards that are on their way keep the recipe that they started under.", "Use it")
  )
    await change("PUT", "recipe", { name });
}

function recipeCards(recipes, shown, locked) {
  const card = (recipe) =>
    html(
      "div.recipe",
      { role: "group", "aria-label": recipe.name, "aria-current": recipe.name === shown && "true" },
      html(
        "a",
        { href: `#/recipe?${new URLSearchParams({ name: recipe.name })}` },
        html("b", {}, recipe.name),
        soft(recipe.taught ? `Taught: ${recipe.taught}` : `Grades ${Object.keys(recipe.grades).join(", ")}`),
      ),
      recipe.in_use ? pill("In use", "good") : !locked && button("Use", () => use(recipe)),
    );
  return [html("div.recipes", {}, recipes.map(card)), notice(locked)];
}

function taughtList(recipe, taught, locked, uploaded) {
  const path = `recipes/${encodeURIComponent(recipe.name)}/taught`;
  async function goBack() {
    if (
      await confirmed("Go back?", `${recipe.name} will use its own file again. The taught recipe is kept.`, "Go back")
    )
      await change("PUT", path, { id: "" });
  }
  async function upload(file) {
    if (
      await permitted(
        "Checking the file…",
        "POST",
        `taught?${new URLSearchParams({ name: file.name })}`,
        file,
        "application/zip",
      )
    )
      uploaded();
  }
  const line = ({ id, name, time_s, kinds }) =>
    html(
      "li",
      {},
      soft(timeText(time_s, false)),
      html("span", {}, html("b", {}, name), " ", html("small.soft", {}, `finds ${kinds.map(spaced).join(", ")}`)),
      id === recipe.taught_id
        ? pill("Loaded", "good")
        : !locked && button("Try it", () => previewThenChange(path, { id }, "Load it")),
    );
  return [
    taught.length
      ? html("ul.log", {}, taught.map(line))
      : empty(
          "Make a ZIP file of the folder that sawline teach wrote, and upload it here. You can try it before you load it.",
        ),
    notice(locked) ||
      html(
        "footer",
        {},
        html("span.actions", {}, fileButton("Upload a taught recipe…", ".zip,application/zip", upload)),
        recipe.taught && button(`Go back to ${recipe.name} as it was`, goBack),
      ),
  ];
}

export function recipeScreen(_, query) {
  const [cards, prices, teaching] = [html("div"), html("div"), html("div")];
  let uploads = 0;
  const showCards = redrawn(cards, (...facts) => panel("Recipes", null, recipeCards(...facts)));
  const showPrices = redrawn(prices, (recipe, locked) =>
    panel(`Prices of ${recipe.name}`, null, priceEditor(recipe, locked)),
  );
  const showTeaching = redrawn(teaching, (...facts) =>
    panel(
      "Taught recipes",
      null,
      taughtList(...facts, () => (uploads += 1)),
    ),
  );
  const load = reloaded(cards, async (locked) => {
    const [{ recipes }, { taught }] = await Promise.all([read("recipes"), read("taught")]);
    const recipe =
      recipes.find(({ name }) => name === query.name) ?? recipes.find(({ in_use }) => in_use) ?? recipes[0];
    showCards(recipes, recipe.name, locked.recipe);
    showPrices(recipe, locked.prices, node.colours);
    showTeaching(recipe, taught, locked.taught);
  });
  return {
    element: [cards, prices, teaching],
    update: (status) => load(status.locked, status.recipe, node.colours, changesMade, uploads),
  };
}
