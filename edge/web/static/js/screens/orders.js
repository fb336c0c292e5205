// The orders and how far they have come, the editor of their list, and the batch's name.
import { fill, html } from "/viewer/dom.js";
import { read } from "../api.js";
import { change, permitted } from "../changing.js";
import { tell } from "../dialogs.js";
import { form, numberInput } from "../numbers.js";
import { button, choice, empty, fileButton, panel } from "../parts.js";
import { previewThenChange } from "../preview.js";
import { orderRow } from "../rows.js";
import { redrawn } from "../updates.js";
import { rowEditor } from "./row-editor.js";

const NUMBERS = {
  length_mm: ["Length, mm", { needed: true, whole: true }],
  quantity: ["Quantity", { needed: true, whole: true }],
  width_mm: ["Width, mm"],
  thickness_mm: ["Thickness, mm"],
  priority: ["Priority", { whole: true }],
  price: ["Price each"],
  bin: ["Bin", { whole: true }],
};

function orderInputs(row, grades) {
  const name = html("input.words", { value: row.order, "aria-label": "Order", required: true, maxlength: 60 });
  const grade = choice(
    [...new Set([...grades, row.grade ?? grades[0]])].map((each) => [each, each]),
    row.grade,
    { "aria-label": "Grade" },
  );
  const numbers = Object.entries(NUMBERS).map(([key, [label, rules]]) => [key, numberInput(label, row[key], rules)]);
  return {
    cells: [name, grade, ...numbers.map(([, input]) => input)],
    read: () => ({
      order: name.value.trim(),
      grade: grade.value,
      ...Object.fromEntries(numbers.map(([key, input]) => [key, input.number])),
    }),
  };
}

function listEditor({ orders, version }, grades, done) {
  const rows = rowEditor(["Order", "Grade", ...Object.values(NUMBERS).map(([label]) => label)], orders, (row) =>
    orderInputs(row, grades),
  );
  async function takeFile(file) {
    const list = await permitted("Reading the list…", "POST", "orders/read", file, "text/csv");
    if (list) rows.replace(list.orders);
  }
  async function submit() {
    if (await previewThenChange("orders", { orders: rows.read(), version }, "Use these orders")) done();
  }
  return form(
    submit,
    rows.element,
    html(
      "footer",
      {},
      html(
        "span.actions",
        {},
        button("Add a row", rows.add),
        fileButton("Replace from a CSV file…", ".csv,.txt,.tsv,text/csv", takeFile),
      ),
      button("Cancel", done),
      html("button.primary", {}, "Preview"),
    ),
  );
}

function batchForm(name) {
  const input = html("input.words", { value: name, "aria-label": "Batch", maxlength: 60, placeholder: "No batch" });
  return form(
    () => change("PUT", "batch", { name: input.value.trim() }),
    html("p.soft", {}, "New boards are recorded under this name, so that you can find and sum them later."),
    html("div.actions", {}, input, html("button", {}, "Set the batch")),
  );
}

export function ordersScreen() {
  const [actions, progress, editor, batch] = [
    html("span.actions"),
    html("div.live.order-list"),
    html("div"),
    html("div"),
  ];

  function showEditor(content) {
    fill(editor, content);
    progress.hidden = actions.hidden = Boolean(content);
  }

  async function edit() {
    try {
      const [list, { recipes }] = await Promise.all([read("orders"), read("recipes")]);
      const { grades } = recipes.find((recipe) => recipe.in_use) ?? recipes[0];
      showEditor(listEditor(list, Object.keys(grades), () => showEditor(null)));
    } catch (refusal) {
      await tell("Not possible now", refusal.message);
    }
  }

  const showActions = redrawn(actions, (locked) =>
    locked ? html("span.notice", {}, locked) : button("Change the orders", edit),
  );
  const showProgress = redrawn(progress, (rows) =>
    rows.length ? rows.map(orderRow) : empty("There are no orders. Boards are cut for their value."),
  );
  const showBatch = redrawn(batch, batchForm);
  return {
    element: [panel("Orders", actions, progress, editor), panel("Batch", null, batch)],
    update(status) {
      showActions(status.locked.orders);
      showProgress(status.orders);
      showBatch(status.batch);
    },
  };
}
