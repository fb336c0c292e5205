// The editor of one recipe's prices: one for each grade, and others for some sizes.
import { html } from "/viewer/dom.js";
import { form, numberInput } from "../numbers.js";
import { button, choice, gradeChip, soft } from "../parts.js";
import { previewThenChange } from "../preview.js";
import { rowEditor } from "./row-editor.js";

const UNITS = { m: "a metre", m3: "a cubic metre", piece: "a piece" };
const RANGES = { width_mm: "Width", thickness_mm: "Thickness", length_mm: "Length" };
const NO_LIMIT_MM = 20000; // the longest board

function sizePriceInputs(row, recipe) {
  const unitGiven = Object.keys(UNITS).find((unit) => row[`per_${unit}`] != null) ?? recipe.price_per;
  const grade = choice(
    Object.keys(recipe.grades).map((name) => [name, name]),
    row.grade,
    { "aria-label": "Grade" },
  );
  const ranges = Object.entries(RANGES).map(([key, name]) => {
    const [least, most] = row[key] ?? [];
    return [
      key,
      numberInput(`${name} from`, least || null),
      numberInput(`${name} to`, most < NO_LIMIT_MM ? most : null),
    ];
  });
  const price = numberInput("Price", row[`per_${unitGiven}`], { needed: true });
  const unit = choice(Object.entries(UNITS), unitGiven, { "aria-label": "Unit" });
  return {
    cells: [grade, ...ranges.map(([, from, to]) => html("span.range", {}, from, "to", to)), price, unit],
    read() {
      const given = ranges.filter(([, from, to]) => from.number != null || to.number != null);
      const sizes = given.map(([key, from, to]) => [key, [from.number ?? 0, to.number ?? NO_LIMIT_MM]]);
      return { grade: grade.value, ...Object.fromEntries(sizes), [`per_${unit.value}`]: price.number };
    },
  };
}

export function priceEditor(recipe, locked) {
  const grades = Object.entries(recipe.grades).map(([grade, price]) => [
    grade,
    numberInput(`Price of ${grade}`, price, { needed: true }),
  ]);
  const headings = ["Grade", ...Object.values(RANGES).map((name) => `${name}, mm`), "Price", "For"];
  const rows = rowEditor(headings, recipe.prices, (row) => sizePriceInputs(row, recipe));
  const submit = () =>
    previewThenChange(
      `recipes/${encodeURIComponent(recipe.name)}/prices`,
      {
        grades: Object.fromEntries(grades.map(([grade, input]) => [grade, input.number])),
        prices: rows.read(),
        version: recipe.version,
      },
      "Use these prices",
    );
  return form(
    submit,
    html(
      "fieldset",
      { disabled: Boolean(locked) },
      html(
        "div.prices",
        {},
        grades.map(([grade, input]) => html("label", {}, gradeChip(grade), input, soft(UNITS[recipe.price_per]))),
      ),
      rows.element,
      locked
        ? html("p.notice", {}, locked)
        : html(
            "footer",
            {},
            html("span.actions", {}, button("Add a price for some sizes", rows.add)),
            html("button.primary", {}, "Preview"),
          ),
    ),
  );
}
