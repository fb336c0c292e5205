// A table of fields, whose rows can be added and removed.
import { fill, html } from "/viewer/dom.js";
import { table } from "../parts.js";

/** `inputsOf(row)` gives the row's `cells`, and `read`, which gives what they now hold. A new row starts from `{}`. */
export function rowEditor(headings, given, inputsOf) {
  const element = html("div.row-editor");
  let rows;

  function show(newRows) {
    rows = newRows;
    const remove = (row) => html("button", { type: "button", "aria-label": "Remove the row", onclick: () => show(rows.filter((other) => other !== row)) }, "✕");
    fill(element, rows.length > 0 && table([...headings, ""], rows.map((row) => [...row.cells, remove(row)])));
  }

  show(given.map(inputsOf));
  return {
    element,
    read: () => rows.map((row) => row.read()),
    replace: (others) => show(others.map(inputsOf)),
    add() {
      show([...rows, inputsOf({})]);
      rows.at(-1).cells[0].focus();
    },
  };
}
